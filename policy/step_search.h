/* SPDX-License-Identifier: MIT */
#pragma once

/* Finding a rule's gentlest step that is allowed and can help. Nothing is told or taken here. */

#include "policy/step.h"

/* Where an ending is called for and cannot be had, a freeze and a throttle are tried, listed or not. */
#define STEPS_INSTEAD_OF_ENDING 2
#define SEARCH_STEPS_MAX (STEPS_MAX + STEPS_INSTEAD_OF_ENDING)

typedef struct StepSearch {
        const Context *context;
        Incident *incident;
        const Blame *blame;
        unsigned index; /* the rule's */
        const Rule *rule;

        /* What the search found on its way. */
        Members unendable;
        bool is_at_kill_limit;
        unsigned n_skipped;
        struct {
                unsigned action;
                Reason reason;
        } skipped[SEARCH_STEPS_MAX];
} StepSearch;

/* Completes the choice, and returns its step, or SEARCH_STEPS_MAX if there is none. A step past the rule's
 * own is in place of an ending. */
unsigned step_search_run(StepSearch *search, Choice *choice);

/* Whether this step of the rule, or a later one, is an ending that is permitted. */
bool may_end_from(const Context *context, const Incident *incident, unsigned index, unsigned step, Slot slot);

/* A workload that a rule watches by name is stalled, and that rule can do nothing. Jobs that wait for their
 * turn would keep it so. */
bool steps_are_spent_for_watched(const Context *context, const Incident *incident);
