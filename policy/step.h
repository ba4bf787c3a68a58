/* SPDX-License-Identifier: MIT */
#pragma once

/* A step's life: taken, applied, and in effect. */

#include "policy/throttle.h"

typedef struct Choice {
        unsigned rule;
        unsigned action;
        Members members; /* the root alone, for a step that is for the host */

        bool is_hard_limit; /* the action is a throttle, and there is no plan */
        double deficit;
        uint64_t time_left_usec;
        ThrottlePlan plan; /* of a throttle */
        FreezeTrial trial; /* of a freeze */
} Choice;

/* The incident's sufferer must be set. False if the table of holds is full. */
bool step_take(const Context *context, Incident *incident, const Choice *choice);

/* Takes in this frame's results, of all incidents' holds. */
void steps_take_results(const Context *context);

/* Waits for the latest step's effect, and then begins its check. */
void step_follow(const Context *context, Incident *incident);

/* It has been asked to leave, or its eviction was refused and the rule waits for the next try. Else NULL. */
const Hold *eviction_of(const Context *context, const Incident *incident, Slot slot);

/* Whether an ending of it would only press what has been counted towards a kill-limit. */
bool is_counted_as_ended(const Context *context, const Incident *incident, Slot slot);

/* The hold by which the incident is ending this cgroup, or NULL. */
Hold *ending_of(const Context *context, const Incident *incident, Slot slot);
