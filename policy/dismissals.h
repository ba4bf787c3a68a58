/* SPDX-License-Identifier: MIT */
#pragma once

/* The dismissals that have been told, so that a lasting one is told once. */

#include "common/model/event.h"

#define DISMISSALS_MAX 64

typedef struct Dismissal {
        uint64_t cgroup_id;
        Reason reason;
        uint64_t seen_usec;
} Dismissal;

typedef struct Dismissals {
        Dismissal table[DISMISSALS_MAX];
} Dismissals;

/* Notes it, and returns whether it is news. */
bool dismissals_add(Dismissals *dismissals, uint64_t cgroup_id, Reason reason, uint64_t now_usec);
