/* SPDX-License-Identifier: MIT */
#pragma once

/* The loader of the stall probes, and their totals. Totals include the stalls still in progress. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Probes Probes;

typedef struct StallTotals {
        uint64_t memstall_usec;
        uint64_t iowait_usec;
} StallTotals;

/* They stay attached until the process ends. */
int probes_load(Probes **ret);

/* Of the tasks in this very cgroup, not its subtree. They start again if its entry was evicted. */
StallTotals probes_read_cgroup(const Probes *probes, uint64_t cgroup_id);

typedef void (*TaskVisitor)(pid_t tid, StallTotals totals, void *userdata);
void probes_each_task(const Probes *probes, TaskVisitor visit, void *userdata);
