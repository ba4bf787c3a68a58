/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads one cgroup's size and counters. One that has not run costs one small read. */

#include "sense/affinity.h"
#include "sense/fd_cache.h"
#include "sense/proc_file.h"
#include "sense/tree.h"

/* How old a figure may get that seldom changes: an idle cgroup's size, the CPUs that it may use. */
#define STALE_USEC SEC(2)

typedef struct Reading {
        Tree *tree;
        FdCache *fd_cache;
        ProcessTimes *process_times;
        ProcFile *host_pressure;
        const Host *host;
        const Probes *probes; /* NULL without them */
        int root_fd;          /* of the file system */
        bool root_is_host;
        bool has_swap;
        bool has_numa;
        Sampling sampling;
        unsigned n_possible_cpus;
        uint64_t now_usec;
        uint64_t last_full_usec; /* when the last full frame began; 0 before the first */
} Reading;

/* Write-back moves such a cgroup's figures while its tasks sleep, and after they have exited. */
static inline bool cgroup_has_backlog(const Cgroup *cgroup) {
        return cgroup->memory.dirty_bytes >= MIB(1);
}

void counters_read(const Reading *reading, Slot slot);
