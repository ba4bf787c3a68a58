/* SPDX-License-Identifier: MIT */
#pragma once

/* The reports on recorded incidents. They read the files, so they need no daemon. */

#include "record/shelf.h"
#include "record/story.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"

/* Loads the one that the argument names, or exits with the reason. */
RecordName history_load(const Options *options, Story *ret);

/* The fields that "incidents" lists. */
json_t *story_summary(const Story *story);

/* Since the wake-up. */
static inline json_int_t story_offset_usec(const Story *story, uint64_t at_usec) {
        return (json_int_t)less_by(at_usec, story->evidence[0].woke_usec);
}

/* Whether it is a step that was carried out. */
static inline bool event_is_step(const Event *event) {
        return event->type == EVENT_ACTION && event->reason == REASON_OK;
}

json_t *timeline_build(const Story *story);
void timeline_print(const json_t *timeline);

json_t *chart_build(const Story *story);
void chart_print(const json_t *report);

json_t *advice_build(const Story *story);
