/* SPDX-License-Identifier: MIT */
#pragma once

/* Advice for a container or a pod, in the terms of its runtime and not systemd's. */

#include "tools/reliefctl/output.h"

typedef enum Terms {
        TERMS_SYSTEMD,
        TERMS_FLAGS, /* of docker, podman or nerdctl */
        TERMS_POD,
        TERMS_COUNT,
} Terms;

Terms terms_of(const char *path);

/* The text, with each of systemd's settings replaced by the runtime's own. Valid until the end of the block.
 */
#define IN_TERMS_OF(path, text) in_terms_of(path, text, (char[2048]){ 0 }, 2048)
const char *in_terms_of(const char *path, const char *text, char *buffer, size_t size);

/* "docker" or "podman", if that can change the limits of this container by its name; else NULL. */
const char *runtime_program(const char *path, const Names *names);
