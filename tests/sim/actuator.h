/* SPDX-License-Identifier: MIT */
#pragma once

/* Carries out Decisions on the modelled host, after a delay, and answers as the daemon does. */

#include "tests/sim/machine.h"

#define DEEDS_MAX 512

/* One claim or order under a new token. The properties judge policy by these, not by what it says. */
typedef struct Deed {
        uint32_t token;
        uint32_t undo_id;
        ActionType type;
        Slot slot;
        uint64_t cgroup_id;
        uint64_t asked_usec;
        uint64_t started_usec; /* 0: not yet */
        uint64_t settled_usec; /* when it had its effect, failed or was withdrawn; 0: not yet */
        bool failed;
} Deed;

typedef struct Actuator {
        uint64_t delay_usec;
        Outcome failures[ACTION_TYPE_COUNT]; /* how the next n_failures deeds of a type end */
        unsigned n_failures[ACTION_TYPE_COUNT];

        Deed deeds[DEEDS_MAX];
        unsigned n_deeds;
        unsigned first_unsettled;
        Result results[RESULTS_MAX];
        unsigned n_results;
} Actuator;

/* Notes what is new in the decisions. */
void actuator_accept(Actuator *actuator, const Machine *machine, const Decisions *decisions);

/* Does what is due, and brings knobs and loans into line with the decisions. */
void actuator_work(Actuator *actuator, Machine *machine, const Decisions *decisions);

uint64_t actuator_next_usec(const Actuator *actuator, const Machine *machine);
void actuator_report(Actuator *actuator, const Machine *machine, uint32_t token, Outcome outcome);
const Deed *actuator_find(const Actuator *actuator, uint32_t token);
