/* SPDX-License-Identifier: MIT */
#pragma once

/* Tells a change that a cgroup's counters can have made from one that they cannot. Kernels have added 2^32 ns
 * to a stall, and a counter starts again when its controller is taken away and given back. */

#include "common/model/frame.h"

typedef enum CounterChange {
        COUNTERS_UNCHANGED,
        COUNTERS_GREW,
        COUNTERS_JUMPED, /* by more than the time allows */
        COUNTERS_FELL,
} CounterChange;

/* The worst change of any. `n_cpus` is the most that the host can have. */
CounterChange counters_compare(const Cgroup *before, const Cgroup *after, uint64_t elapsed_usec,
                               unsigned n_cpus);
