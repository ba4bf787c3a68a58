/* SPDX-License-Identifier: MIT */
#pragma once

/* io.cost for each disk whose capacity is known. It lets less through than the disk can do, so that
 * requests queue in the kernel, where weights count, and not in the disk. That limit binds all work, so it is
 * lifted whenever it protects nobody. */

#include "policy/prevention/read_limit.h"
#include "policy/prevention/saturation.h"
#include "policy/prevention/standing.h"
#include "policy/prevention/subtrees.h"

typedef struct DiskLimit {
        Device device;
        DiskModel model;
        bool is_in_force;
        double share; /* of the capacity, which is let through */
        ReadLimit reads;

        Saturation saturation;
        ModelUse use;        /* in its present run */
        DiskWork mark;       /* the totals when the share was last reviewed */
        uint64_t stall_usec; /* since then, of the protected workload that waits most */
        uint64_t seen_usec;
        uint64_t protected_used_usec;
        bool batch_is_busy;
        bool batch_has_backlog;
        uint64_t batch_since_usec;
        uint64_t batch_used_usec;
        uint64_t full_usec;       /* when it last did as much as a limit would allow, */
        uint64_t full_since_usec; /* and since when */
        uint64_t rests_until_usec;
        unsigned n_relapses; /* rises of the share, in a row, that saturated it */
} DiskLimit;

typedef struct DiskLimits {
        uint64_t n_lessons;
        unsigned count;
        DiskLimit table[DISK_MODELS_MAX];
} DiskLimits;

#define FOREACH_DISK_LIMIT(limit, limits)                                                                    \
        for (__typeof__((limits)->table[0]) *(limit) = (limits)->table;                                      \
             (limit) < (limits)->table + (limits)->count; (limit)++)

/* With a full frame. Returns how soon it needs the next. */
uint64_t disk_claims_follow(DiskLimits *limits, const Context *context, const Subtrees *subtrees);

/* Returns whether any disk has a claim. */
bool disk_claims_list(Listing *listing, DiskLimits *limits, const Subtrees *subtrees);

/* Unless the disk has been measured since. */
void disk_claims_recall(DiskLimits *limits, const DiskCapacity *capacity);
