/* SPDX-License-Identifier: MIT */
#pragma once

/* Puts decisions into Events. */

#include "policy/context.h"

void emit(const Context *context, const Event *event);

/* The blame may be NULL. The event has no list of targets yet. */
Event finding_event(const View *view, const Finding *finding, const Blame *blame, EventType type);

/* An event of the incident about one rule's action, with the incident's own targets. */
Event action_event(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                   EventType type, Reason reason);

/* The same of one hold, with it as the only target. */
Event hold_event(const Context *context, const Hold *hold, EventType type, Reason reason);

void set_target(Event *event, const Cgroup *cgroup);
void list_members(const Context *context, Event *event, const Members *members);

/* Makes the holds that pass the test the event's targets. For a hold on a parent, the culprits inside come
 * first. */
typedef bool (*HoldTest)(const Context *context, const Hold *hold, const void *userdata);
void list_holds(const Context *context, Event *event, HoldTest test, const void *userdata);

/* Once for each reason. */
void tell_exhausted(const Context *context, Incident *incident, const Members *members, Reason reason);

/* Tells of the steps whose results are in with this frame. */
void tell_results(const Context *context);
