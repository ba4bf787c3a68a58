/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* Shared by the probes and their loader. */

#include <linux/types.h>

enum {
        PROBE_MEMSTALL,
        PROBE_IOWAIT,
        PROBE_COUNT,
};

/* A tally includes the stalls still in progress, and is one word so that it changes atomically. Its low
 * bits count the open stalls. The rest is a sum of microseconds from which each stall's start is taken and
 * to which its end is added, so that the total at any time is sum + open * now. */
#define TALLY_OPEN_BITS 16

struct cgroup_stalls {
        __u64 tallies[PROBE_COUNT];
};

struct task_stalls {
        __u64 total_usec[PROBE_COUNT];
        __u64 since_usec[PROBE_COUNT]; /* 0: not stalled now */
        __u64 cgroup_id[PROBE_COUNT];  /* where the stall began: a task can be moved while it sleeps */
};
