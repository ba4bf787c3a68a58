/* SPDX-License-Identifier: MIT */
#pragma once

/* The table of holds, and the claims and loans that follow from it. */

#include "policy/state.h"

Hold *hold_find(const Turn *turn, Slot slot);
Hold *hold_by_id(Policy *policy, uint32_t id);

/* The rule's hold on this target, new if need be. NULL when the table is full. */
Hold *hold_get(const Turn *turn, Slot slot, Resource cause);

/* The action of a step. The step after the last is the built-in freeze. */
const Action *step_action(const Config *config, const Rule *rule, unsigned step);

static inline uint32_t hold_undo_id(const Hold *hold, unsigned step) {
        return hold->id * LADDER_MAX + step;
}

bool hold_step_is_in_force(const Policy *policy, const Hold *hold, unsigned step);
bool hold_is_in_force(const Policy *policy, const Hold *hold);
bool rule_holds_anything(const Turn *turn);

/* An event of the hold's incident about one of its steps. */
Event hold_event(const Turn *turn, const Hold *hold, unsigned step, EventType type, Reason reason);

/* These tell of what they release. */
void hold_release_step(const Turn *turn, Hold *hold, unsigned step, Reason reason);
void hold_release(const Turn *turn, Hold *hold, Reason reason);

void hold_bar_all(const Turn *turn, Hold *hold, uint64_t duration_usec);

/* Questions about a cgroup, across all rules. */
bool holds_freeze(const Policy *policy, const Cgroup *cgroups, Slot slot);
bool holds_await_exit(const Policy *policy, const Cgroup *cgroups, Slot slot);
bool holds_explain_stall(const Policy *policy, const Cgroup *cgroups, Slot slot);

void holds_declare(const Policy *policy, const Cgroup *cgroups, Decisions *out);
