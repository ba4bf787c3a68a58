/* SPDX-License-Identifier: MIT */
#pragma once

/* The reports on recorded incidents. They read the files, so they need no daemon. */

#include "common/model/targets.h"
#include "record/directory.h"
#include "record/incident_log.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"

/* Loads the one that the argument names, or exits with the reason. */
RecordName history_load(const Options *options, IncidentLog *ret);

/* The fields that "incidents" lists. */
json_t *incident_log_summary(const IncidentLog *log);

/* Since the wake-up. */
static inline json_int_t incident_log_offset_usec(const IncidentLog *log, uint64_t at_usec) {
        return (json_int_t)less_by(at_usec, log->evidence[0].woke_usec);
}

/* Whether it is a step that was carried out. */
static inline bool event_is_step(const Event *event) {
        return event->type == EVENT_ACTION && event->reason == REASON_OK && !event->is_minor;
}

/* The event that says whether the step helped, or NULL. */
const Event *step_find_check(const IncidentLog *log, const DatedEvent *step);

static inline bool reason_says_no_help(Reason reason) {
        return reason == REASON_NO_EFFECT || reason == REASON_BACKFIRED || reason == REASON_NO_BITE ||
               reason == REASON_MADE_WORSE;
}

bool events_share_target(const Event *a, const Event *b);

json_t *timeline_build(const IncidentLog *log);
bool timeline_entry_is_step(const json_t *entry);
void timeline_print(const json_t *timeline);

json_t *chart_build(const IncidentLog *log);
void chart_print(const json_t *report);

json_t *advice_build(const IncidentLog *log);
