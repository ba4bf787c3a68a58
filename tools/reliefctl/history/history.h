/* SPDX-License-Identifier: MIT */
#pragma once

/* The reports on recorded incidents. They read the files, so they need no daemon. */

#include "common/model/targets.h"
#include "record/directory.h"
#include "record/incident_log.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/config_in_force.h"
#include "tools/reliefctl/output.h"

/* Loads the one that the argument names, or exits with the reason. */
RecordName history_load(const Options *options, IncidentLog *ret);

/* The one to check advice against. NULL for records from another host. */
Config *history_config(const Options *options);

/* The last that was taken, or that would have been; NULL if there is none. */
const Event *incident_log_last_step(const IncidentLog *log);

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

/* In these, `config` may be NULL. */
json_t *advice_build(const IncidentLog *log, const Config *config);
void advice_print(const char *lead, const json_t *item);
void text_add_remedy(Text *text, const Config *config, const IncidentLog *log, const Event *event);

/* What the groups lack for a rule to hold the event's culprit. */
typedef struct Gap {
        const char *spared_by; /* the group that keeps every rule off it, or NULL */
        bool needs_batch;
        bool needs_protection; /* the sufferer does */
} Gap;

Gap gap_in_groups(const Config *config, const Event *event);

/* Incidents are summed up in an object, from which the report is built. */
void summary_add(json_t *troubles, const Config *config, const IncidentLog *log);
json_t *summary_build(json_t *troubles, const Config *config, uint64_t span_usec);
void summary_print(const json_t *report);
