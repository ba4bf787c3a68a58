/* SPDX-License-Identifier: MIT */
#pragma once

/* Vitals over longer than the rates reach. */

#include "policy/resource.h"

typedef struct Average {
        double usec;
        Vitals vitals;
} Average;

static inline Load load_moved(Load from, Load to, double part) {
        return load_sum(load_scaled(from, 1 - part), load_scaled(to, part));
}

static inline void average_add(Average *average, const Vitals *now, uint64_t elapsed_usec) {
        Vitals *mean = &average->vitals;
        double part = share_of((double)elapsed_usec, average->usec += (double)elapsed_usec);

        mean->stall_share += part * (now->stall_share - mean->stall_share);
        mean->cpu_share += part * (now->cpu_share - mean->cpu_share);
        mean->held = load_moved(mean->held, now->held, part);
        mean->others = load_moved(mean->others, now->others, part);
        mean->total = load_moved(mean->total, now->total, part);
}
