/* SPDX-License-Identifier: MIT */
#pragma once

/* Choosing a rule's gentlest step that can help, and taking it. */

#include "policy/finding.h"

/* Takes one step against the finding's culprit, or tells why there is none. */
void ladder_climb(const Turn *turn, const Finding *finding);

/* For on-hold-limit = next-step: the next that is allowed, needed or not. False if there is none. */
bool ladder_force_next(const Turn *turn, Hold *hold);

/* With no target to act on: takes only the steps that are for the host as a whole. */
void ladder_climb_for_host(const Turn *turn, const Finding *finding);
