/* SPDX-License-Identifier: MIT */
#pragma once

/* Carries out Decisions on the modelled host, after a delay, and answers as the daemon does. */

#include "tests/sim/machine.h"

#define DEEDS_MAX 32768
#define DEED_BUCKETS 4096
#define RESULTS_QUEUED_MAX 4096

/* One claim or order under a new token. The properties judge policy by these, not by what it says. */
typedef struct Deed {
        uint32_t token;
        uint32_t undo_id;
        ActionType type;
        Knob knob; /* of a claim */
        Device device;
        Slot slot;
        uint64_t cgroup_id;
        uint64_t asked_usec;
        uint64_t started_usec; /* 0: not yet */
        uint64_t settled_usec; /* when it had its effect, failed or was withdrawn; 0: not yet */
        bool failed;

        /* Of an ending. */
        Scope scope;
        bool ends_growers;
        double amount_bytes;
        uint64_t look_usec;
        bool ends_all;      /* the rest is known once it has started */
        unsigned n_growers; /* 0, unless it ends all: the largest process */

        unsigned next_in_bucket; /* an index plus one, or 0 */
} Deed;

typedef struct Actuator {
        uint64_t delay_usec;
        Outcome failures[ACTION_TYPE_COUNT]; /* how the next n_failures deeds of a type end */
        unsigned n_failures[ACTION_TYPE_COUNT];

        Deed deeds[DEEDS_MAX];
        unsigned n_deeds;
        unsigned first_unsettled;
        unsigned buckets[DEED_BUCKETS];     /* by token */
        Result results[RESULTS_QUEUED_MAX]; /* a frame takes the first RESULTS_MAX */
        unsigned n_results;

        uint32_t last_standing_token;
        unsigned n_trims; /* steps that take memory outside any incident; they are no deeds */

        bool has_news; /* the knobs may be out of line */
        uint64_t last_cgroup_id;
} Actuator;

/* Notes what is new in the decisions. */
void actuator_accept(Actuator *actuator, Machine *machine, const Decisions *decisions);

/* Does what is due, and brings knobs and pending undos into line with the decisions. */
void actuator_work(Actuator *actuator, Machine *machine, const Decisions *decisions);

uint64_t actuator_next_usec(const Actuator *actuator, const Machine *machine);
void actuator_report(Actuator *actuator, const Machine *machine, uint32_t token, Outcome outcome);
const Deed *actuator_find(const Actuator *actuator, uint32_t token);

static inline bool is_trim(const Order *order) {
        return order->context.incident == 0;
}

static inline bool is_ending(ActionType type) {
        return type == ACTION_TERMINATE || type == ACTION_KILL;
}
