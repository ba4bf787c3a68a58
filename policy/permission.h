/* SPDX-License-Identifier: MIT */
#pragma once

/* Whether a step may be taken on a cgroup at all, helpful or not. */

#include "policy/context.h"

/* Not a reason to tell: the step is in force, used up, or has just failed. */
#define SPENT REASON_NO_STEP_LEFT

/* `is_urgent`: it takes the place of an ending, so the rest after hold-limit does not count. */
Reason why_not_permitted(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                         Slot slot, bool is_urgent);

/* Whether SIGTERM could end a container with a status that its runtime takes for success. */
bool may_pass_for_finished(const View *view, unsigned rule, Slot slot);

/* In place of an ending. `throttle` is the action that it is told as. */
bool may_set_hard_limit(const Context *context, const Incident *incident, unsigned index, unsigned throttle,
                        Slot slot);

bool has_failed_to_end(const Context *context, const Incident *incident, Slot slot);
