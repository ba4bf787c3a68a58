/* SPDX-License-Identifier: MIT */
#pragma once

/* What the judges of one run share: the verdicts so far, and what is true of the modelled host. */

#include "tests/sim/judge/judgement.h"
#include "tests/sim/scenario.h"

#define WELL_OVER 1.1 /* times a threshold */

/* What became of the culprits of one trouble, or of the bystanders. */
typedef struct Fate {
        unsigned n_ended;
        bool was_held;
} Fate;

typedef struct Referee {
        const Scenario *scenario;
        const Sim *sim;
        const Machine *machine;
        Judgement judgement;
        Fate fates[TROUBLES_MAX + 1]; /* by label */
        unsigned n_ended;
        uint64_t undone_usec;       /* when a step was last given up as useless or harmful */
        uint64_t memory_short_usec; /* when memory was last short enough to end somebody */
        bool hold_has_lapsed;       /* at hold-limit, as the operator asked */
} Referee;

__attribute__((format(printf, 4, 5))) void check(Referee *referee, Property property, bool holds,
                                                 const char *how, ...);

const Rule *rule_of_name(const Config *config, const char *name);

/* The types of step that the rule has and may use on the trouble's culprits. */
unsigned usable_types(const Referee *referee, const Rule *rule, const Trouble *trouble);

/* Whether the service is over `factor` times a threshold of the rule. */
bool service_breaches(const Referee *referee, const Rule *rule, double factor);

/* The same on one of these resources, and with no threshold under the rule's end-above. */
bool service_is_worth_an_ending(const Referee *referee, const Rule *rule, unsigned resources, double factor);

unsigned count_troubles_with_culprits(const Scenario *scenario);

/* The trouble whose culprit runs in this very cgroup, or NULL. */
const Trouble *trouble_of(const Referee *referee, Slot slot);

/* Whether the kernel would hold the culprits to a throttle. */
bool trouble_obeys_throttle(const Referee *referee, const Trouble *trouble);

/* The lowest kill-limit of the rules that end workloads. */
unsigned least_kill_limit(const Config *config);

double true_growth_bytes_per_sec(const Machine *machine);

/* Until the kernel may kill, at the present pace. */
double true_seconds_left(const Machine *machine);

/* The highest headroom at which a rule with that step wakes. */
double waking_headroom_bytes(const Machine *machine, ActionType type);

/* What it would take to give back the pages that are in use and were taken. */
double true_missing_bytes(const Referee *referee);
