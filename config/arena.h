/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Allocations that are freed together. A zeroed arena is empty. */
typedef struct Arena {
        struct Allocation *newest;
        bool exhausted; /* some call returned NULL: callers just skip their work, and the owner reports it */
} Arena;

/* Zeroed. */
void *arena_alloc(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *bytes, size_t size);
char *arena_strdup(Arena *arena, const char *text);
void arena_deinit(Arena *arena);
