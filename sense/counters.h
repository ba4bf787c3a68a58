/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads one cgroup's size and counters. One that has not run costs one small read. */

#include "sense/fd_cache.h"
#include "sense/tree.h"

/* How old a figure may get that seldom changes: an idle cgroup's size, the CPUs that it may use. */
#define STALE_USEC SEC(2)

typedef struct Reading {
        Tree *tree;
        FdCache *fd_cache;
        const Host *host;
        const Probes *probes; /* NULL without them */
        bool root_is_host;
        bool has_swap;
        Sampling sampling;
        uint64_t now_usec;
} Reading;

void counters_read(const Reading *reading, Slot slot);
