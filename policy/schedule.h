/* SPDX-License-Identifier: MIT */
#pragma once

/* When to sample next, and how much. */

#include "policy/context.h"

typedef struct Schedule {
        bool expects_full; /* the next full sample is one of a run */
        uint64_t own_cpu_usec;
        uint64_t cost_usec; /* of CPU time, between the last two full samples of this run */
        uint64_t counted_usec;
        uint64_t sized_headroom_bytes; /* when sizes were last sampled */
        HeadroomMarks sizing_marks;
        uint64_t fast_until_usec;
        uint64_t most_free_bytes; /* these three: since memory was last seen to be taken */
        uint64_t most_headroom_bytes;
        uint64_t least_dirty_bytes;
        uint64_t cpu_stall_usec;
        uint64_t cpu_stall_seen_usec;
} Schedule;

/* Whether a rule for a disk or the CPUs is just waking, with rates that are mostly of the calm before. A
 * budget from those would be too small. */
bool schedule_needs_fresh_rates(const Context *context, const Schedule *schedule);

/* `prevention_usec` is when prevention needs a full frame. */
void schedule_next(const Context *context, Schedule *schedule, uint64_t prevention_usec);
