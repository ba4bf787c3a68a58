/* SPDX-License-Identifier: MIT */
#pragma once

/* Where an incident's budget is set. It goes on the culprits' parent if that holds only targets, so that
 * newcomers are born inside it; else it is divided among them. */

#include "policy/context.h"

typedef struct ThrottlePlan {
        Members places;
        bool has_newcomers;
        Budget budget;
} ThrottlePlan;

/* REASON_OK and a tighter or wider throttle; or why there is none that could help. */
Reason throttle_plan(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                     const Members *members, double deficit, ThrottlePlan *ret);

/* In place of an ending: so far below their size that they come to a standstill. */
void throttle_plan_standstill(const Context *context, const Incident *incident, const Members *members,
                              ThrottlePlan *ret);

/* Once the plan's places have their holds: drops the holds inside those, and sets the limits. */
void throttle_adopt(const Context *context, Incident *incident, const ThrottlePlan *plan);

/* After the budget has changed. */
void throttle_divide(const Context *context, Incident *incident);
/* The same, with an event. Only the first easing of a throttle is worth a journal entry. */
void throttle_apply_eased(const Context *context, Incident *incident);

/* The unwritten pages of a cgroup that is gone are written under its parent's limit. Does nothing unless the
 * parent holds only targets. */
void throttle_move_to_parent(const Context *context, Hold *hold);

/* Raises a limit that is no longer safe, as what cannot be reclaimed or a write backlog grows. */
void throttle_keep_floors(const Context *context, Incident *incident);

/* A weight ranks siblings only, so a CPU throttle also lowers that of the branch which competes with the
 * sufferer's. */
void throttle_place_weights(const Context *context, const Incident *incident);

/* See backlog_cap.h. */
void throttle_cap_backlogs(const Context *context, const Incident *incident);

/* Whether the rule could put a budget on this cgroup for all that it holds. Only the cgroups that are
 * `in_doubt` are looked at; NULL is all. */
bool holds_only_targets(const Context *context, unsigned rule, unsigned action, Slot parent,
                        const SlotSet *in_doubt);
