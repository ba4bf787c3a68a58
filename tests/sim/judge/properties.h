/* SPDX-License-Identifier: MIT */
#pragma once

/* What must hold in every scenario, judged against the model's truth. Each is something that a good policy
 * can do from what frames show, within the rules of the scenario's role. */

#include "tests/sim/judge/judgement.h"
#include "tests/sim/scenario.h"

extern const char *const property_names[PROPERTY_COUNT];

/* Plays the scenario until its troubles have stopped and policy is idle again. Then it plays the same seed
 * with no daemon and on a larger host, to compare. */
Judgement play_and_judge(Scenario *scenario, uint64_t seed);
