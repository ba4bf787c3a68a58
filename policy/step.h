/* SPDX-License-Identifier: MIT */
#pragma once

/* A step's life: taken, applied, in effect, and then verified by fresh evidence. */

#include "policy/state.h"

void step_take(const Turn *turn, Hold *hold, unsigned step);

/* Tells of the steps whose first result is in this frame. */
void steps_tell_results(Policy *policy, const Frame *frame, Decisions *out);

/* Follows the incident's step. True while it is unverified, during which nothing else may be done. */
bool step_follow(const Turn *turn);

bool resource_has_unverified_step(const Policy *policy, Resource resource);

/* How long a step that did not take is left alone. */
#define BAR_USEC SEC(30)

static inline bool step_is_unverified(const Incident *incident) {
        return incident->state == INCIDENT_ACTING || incident->state == INCIDENT_VERIFYING;
}
