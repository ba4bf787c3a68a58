/* SPDX-License-Identifier: MIT */
#pragma once

/* Storage for cgroup paths that come and go. It takes address space once, and pages as they are used. */

#include <stddef.h>

typedef struct PathPool {
        char *space;
        size_t used_bytes;
        char *vacant[4]; /* lists, by size: 64 bytes, 128, 256 and 512 */
} PathPool;

int path_pool_init(PathPool *pool);
void path_pool_deinit(PathPool *pool);

/* The path must be shorter than CGROUP_PATH_MAX. There is room for CGROUPS_MAX of them. */
const char *path_pool_add(PathPool *pool, const char *path);
void path_pool_remove(PathPool *pool, const char *path);
