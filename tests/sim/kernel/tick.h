/* SPDX-License-Identifier: MIT */
#pragma once

/* What the parts of the modelled kernel share during one tick. */

#include "tests/sim/machine.h"

/* What one workload gets. */
typedef struct Share {
        double counters[COUNTER_COUNT];
        double waiting_share; /* for memory or the disk, in the tick before */
        double held_share;    /* of its pace, lost to a throttle */
        double journal_wait_share;
        double grown_bytes;
} Share;

/* One rate under nested limits. Fill in `use` and `limit`, then call tick_apply_limits(). */
typedef struct Budget {
        double use;   /* its own; afterwards, what its subtree asks of its limit */
        double limit; /* for the subtree; 0: none */
        double allowed_share;
} Budget;

typedef struct Tick {
        Machine *machine;
        double seconds;
        double usec;
        Share shares[MACHINE_SLOTS];
        Budget budgets[MACHINE_SLOTS];
} Tick;

void tick_apply_limits(Tick *tick);

static inline Share *share_of(Tick *tick, const Workload *workload) {
        return &tick->shares[machine_slot(tick->machine, workload)];
}

/* The stricter of two limits, where 0 is none. */
static inline double stricter(double a, double b) {
        return a > 0 && b > 0 ? lesser(a, b) : greater(a, b);
}

static inline double workload_pace(const Workload *workload) {
        return workload->frozen
                       ? 0
                       : (1 - workload->blocked_share) / (double)BIT(min_u64(workload->n_signals, 63));
}

static inline void workload_stall(Workload *workload, Resource resource, double share) {
        workload->stall_share[resource] = greater(workload->stall_share[resource], lesser(share, 1));
}
