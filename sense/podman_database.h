/* SPDX-License-Identifier: MIT */
#pragma once

/* Podman keeps a container's labels, image and restart policy in a database. This reads the disk. */

#include <jansson.h>

/* A runtime's JSON may hold NULs, and numbers that need all of 64 bits. */
#define RUNTIME_JSON_FLAGS (JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL)

/* The container's configuration, or NULL. `root` goes before the database's absolute path. */
json_t *podman_database_read(const char *root, const char *id);
