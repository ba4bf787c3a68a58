/* SPDX-License-Identifier: MIT */
#pragma once

/* Ends holds. Those of one action that end together for one reason are told as one. */

#include "policy/context.h"

/* Notes that it is to go, however many times over it is in force. release_marked() does the rest. */
void release_mark(const Context *context, Hold *hold, Reason reason);
void release_marked(const Context *context);

/* Takes the marked ones back once only, as an undo signal takes back one signal. */
void release_marked_once(const Context *context);

/* Drops the budget, and what is known of the steps, once no hold is left that they are about. */
void forget_what_is_released(const Context *context, Incident *incident);

/* The reason is told when the step is next skipped; NO_STEP_LEFT is not told. */
void hold_bar(const Context *context, Hold *hold, uint64_t duration_usec, Reason reason);

/* The rule does not blame the cgroup in this incident for so long. */
void pass_over(const Context *context, const Incident *incident, unsigned rule, Slot slot,
               uint64_t duration_usec);

/* Releases what it holds, and frees it. */
void incident_close(const Context *context, Incident *incident, Reason reason);
