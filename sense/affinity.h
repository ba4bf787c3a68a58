/* SPDX-License-Identifier: MIT */
#pragma once

/* The CPUs that a cgroup's work may run on. A process that only sleeps, such as a pod's pause process or the
 * shell that started a job, does not count: it is seldom pinned along with the work. */

#include <sys/types.h>

#include "sense/fd_cache.h"

#define PROCESS_TIMES_MAX 1024

typedef struct ProcessTime {
        pid_t pid;
        uint64_t cpu_usec;
} ProcessTime;

/* Each process's CPU time when it was last looked at, indexed by a hash of its number. Starts as zeroes. */
typedef struct ProcessTimes {
        ProcessTime entries[PROCESS_TIMES_MAX];
} ProcessTimes;

/* Of the processes in this very cgroup, or in a subtree that is too deep to be followed, that have run since
 * the last look. Returns false, and leaves `ret`, if there are none. CPUs from CPUS_MAX on are left out. */
bool affinity_read(ProcessTimes *times, Folder *folder, bool stands_for_subtree, CpuSet *ret);
