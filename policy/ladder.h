/* SPDX-License-Identifier: MIT */
#pragma once

/* Taking a rule's next step when it is due, and telling what was skipped or has run out. */

#include "policy/context.h"

/* Takes one step against the culprits, or tells why there is none. With no target to act on, it takes only
 * the steps that are for the host as a whole. */
void ladder_climb(const Context *context, Incident *incident, const Blame *blame);

/* For on-hold-limit = next-step: the next that is allowed, needed or not. False if there is none. */
bool ladder_force_next(const Context *context, Incident *incident, const Hold *hold);

/* The last step froze the culprits at a mild stall, which has since grown so that it calls for their ending.
 * So does a second severe relapse. */
bool ladder_freeze_has_failed(const Context *context, const Incident *incident, const Blame *blame);
