/* SPDX-License-Identifier: MIT */
#include "config/arena.h"

#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
        struct Allocation *older;
        max_align_t bytes[];
} Allocation;

void *arena_alloc(Arena *arena, size_t size) {
        Allocation *allocation = calloc(1, sizeof(*allocation) + size);

        if (!allocation) {
                arena->exhausted = true;
                return NULL;
        }
        allocation->older = arena->newest;
        arena->newest = allocation;
        return allocation->bytes;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
        void *copy = arena_alloc(arena, size);

        return copy ? memcpy(copy, bytes, size) : NULL;
}

char *arena_strdup(Arena *arena, const char *text) {
        return arena_copy(arena, text, strlen(text) + 1);
}

void arena_deinit(Arena *arena) {
        while (arena->newest) {
                Allocation *allocation = arena->newest;

                arena->newest = allocation->older;
                free(allocation);
        }
}
