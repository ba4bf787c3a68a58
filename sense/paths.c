/* SPDX-License-Identifier: MIT */
#include "sense/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/model/frame.h"

#define SMALLEST_BYTES ((size_t)64)

_Static_assert(SMALLEST_BYTES << 3 == CGROUP_PATH_MAX, "the largest size holds any path");

int path_pool_init(PathPool *pool) {
        /* Each size may in its time have been needed by every cgroup. */
        *pool = (PathPool){ .space = calloc(CGROUPS_MAX, 2 * CGROUP_PATH_MAX) };
        return pool->space ? 0 : -ENOMEM;
}

void path_pool_deinit(PathPool *pool) {
        free(pool->space);
}

static unsigned size_class(const char *path) {
        unsigned size = 0;

        for (size_t length = strlen(path); length >= SMALLEST_BYTES << size;)
                size++;
        return size;
}

const char *path_pool_add(PathPool *pool, const char *path) {
        unsigned size = size_class(path);
        char *entry = pool->vacant[size];

        if (entry) {
                memcpy(&pool->vacant[size], entry, sizeof(pool->vacant[size]));
        } else {
                entry = pool->space + pool->used_bytes;
                pool->used_bytes += SMALLEST_BYTES << size;
        }
        return memcpy(entry, path, strlen(path) + 1);
}

void path_pool_remove(PathPool *pool, const char *path) {
        char **list = &pool->vacant[size_class(path)];

        memcpy((char *)path, list, sizeof(*list));
        *list = (char *)path;
}
