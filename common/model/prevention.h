/* SPDX-License-Identifier: MIT */
#pragma once

/* What prevention has claimed and learnt, for those who report it or keep it. */

#include "common/model/decisions.h"

typedef struct StandingClaim {
        Claim claim;
        uint64_t cgroup_id;
        Reason state;     /* OK, or why it is not in force */
        bool is_answered; /* so the state is known */
        bool is_news;     /* in this frame: it is new, or its state is */
        uint64_t retry_usec;

        uint64_t needed_usec; /* of memory.high: when it last made batch work swap */

        /* Of io.cost. */
        Limit disk_capacity;
        bool is_lifted; /* it is to hold nobody back */
} StandingClaim;

typedef struct Standing {
        unsigned count;
        StandingClaim table[STANDING_CLAIMS_MAX];
} Standing;

#define FOREACH_STANDING(claim, standing)                                                                    \
        for (__typeof__((standing)->table[0]) *(claim) = (standing)->table;                                  \
             (claim) < (standing)->table + (standing)->count; (claim)++)

static inline bool standing_is_in_force(const StandingClaim *claim) {
        return claim && claim->is_answered && claim->state == REASON_OK;
}

/* What a disk did when it was last saturated. A figure that never ran out is 0. */
typedef struct DiskCapacity {
        Device device;
        Limit rates;
} DiskCapacity;

static inline bool disk_capacity_is_known(const DiskCapacity *capacity) {
        const Limit *rates = &capacity->rates;

        return rates->amount + rates->operations + rates->write_amount + rates->write_operations > 0;
}

typedef struct WorkingSetSize {
        Slot slot;
        uint64_t bytes; /* 0: not measured since reliefd started */
        uint64_t given_back_bytes;
        bool cannot_be_measured; /* memory.reclaim has failed for it */
} WorkingSetSize;

static inline uint64_t round_up_to_mib(uint64_t bytes) {
        return (bytes + MIB(1) - 1) / MIB(1) * MIB(1);
}

/* The protection for a workload of this size: a tenth more, for it to grow into. */
static inline uint64_t suggested_low_bytes(uint64_t bytes) {
        return round_up_to_mib(bytes + bytes / 10);
}

/* Its limit: half as much again, so that a peak costs it none of its working set. */
static inline uint64_t suggested_high_bytes(uint64_t bytes) {
        return round_up_to_mib(bytes + bytes / 2);
}
