/* SPDX-License-Identifier: MIT */
#pragma once

/* PSI triggers, with the kernel's estimate of a sliding window. */

#include "tests/sim/machine.h"

typedef struct Trigger {
        unsigned rule;
        const Condition *condition;
        Slot slot;
        uint64_t cgroup_id;
        uint64_t window_start_usec;
        double start_total_usec;
        double previous_growth_usec;
        uint64_t fired_usec;
} Trigger;

typedef struct Triggers {
        Trigger armed[512];
        unsigned n_armed;
} Triggers;

/* On the cgroups that are watched now. */
void triggers_arm(Triggers *triggers, const Machine *machine);

/* The rules whose triggers fire now. */
uint32_t triggers_poll(Triggers *triggers, const Machine *machine);
