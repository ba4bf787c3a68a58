/* SPDX-License-Identifier: MIT */
#pragma once

/* A stall does not show whether the sufferer also holds cache that it no longer uses. Freezing the growers
 * does: the stall then passes if it has such cache, and lasts if they hold what it needs. */

#include "policy/blame.h"
#include "policy/step.h"

/* With each finding, once the rule's part is up to date. */
void freeze_trial_note_finding(Incident *incident, const Blame *blame);

/* Whether even a severe stall deserves a trial, because the one before it passed. */
bool freeze_trial_is_earned(const Incident *incident, unsigned rule);

/* The trial that this step would begin. It is not open if the step is none. */
FreezeTrial freeze_trial_plan(const Context *context, const Incident *incident, const Shortage *shortage,
                              const Choice *choice);

/* Whether a severe stall would now show that the freeze is not enough. */
bool freeze_trial_may_fail(const Context *context, const Incident *incident, unsigned rule);

/* Whether this same slight stall has outlasted a freeze, so that another would show nothing. */
bool freeze_trial_is_spent(const Context *context, const Incident *incident, unsigned rule);

/* With each frame. Marks the holds that have shown what they can. */
void freeze_trial_follow(const Context *context, Incident *incident);
