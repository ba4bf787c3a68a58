/* SPDX-License-Identifier: MIT */
#pragma once

/* The names of pods and containers, from files that only their runtimes write. This reads the disk. */

#include "common/model/runtime_layout.h"

typedef struct ContainerName {
        char name[POD_NAME_MAX]; /* empty: not found */
        char pod[POD_NAME_MAX];  /* of a pod or a detached container */
        char label[CONFIG_NAME_MAX];
        Restart restart;
        char *description; /* as patterns_select() takes it, and to be freed */
} ContainerName;

/* `root` goes before the files' absolute paths: "" for this host. */
ContainerName container_name_read(const char *root, const RuntimeLayout *layout);

/* For tools that have a path and no tree. */
Names names_read_for_path(const char *path);
