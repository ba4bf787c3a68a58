/* SPDX-License-Identifier: MIT */

/* Pairs each step with the check of what it did. */

#include <string.h>

#include "tools/reliefctl/history/history.h"

bool events_share_target(const Event *a, const Event *b) {
        for (unsigned i = 0; i < event_count_targets(a); i++)
                for (unsigned j = 0; j < event_count_targets(b); j++)
                        if (strcmp(event_target_at(a, i), event_target_at(b, j)) == 0)
                                return true;
        return strcmp(a->target, b->target) == 0;
}

static const Event *first_clear_check(const IncidentLog *log, const DatedEvent *step, bool of_any_target) {
        const Event *check = NULL;

        for (const DatedEvent *later = step + 1;
             later < log->events + log->n_events && (!check || check->reason == REASON_UNCLEAR); later++)
                if (later->event.type == EVENT_CHECKED &&
                    strcmp(later->event.action_name, step->event.action_name) == 0 &&
                    (of_any_target || events_share_target(&later->event, &step->event)))
                        check = &later->event;
        return check;
}

const Event *step_find_check(const IncidentLog *log, const DatedEvent *step) {
        const Event *check = first_clear_check(log, step, false);

        /* Each member of a crowd that is ended has an event of its own, and one check is for them all. */
        return check || step->event.action == ACTION_THROTTLE || step->event.action == ACTION_FREEZE
                       ? check
                       : first_clear_check(log, step, true);
}

const Event *incident_log_last_step(const IncidentLog *log) {
        const Event *step = NULL;

        FOREACH_EVENT(dated, log) {
                const Event *event = &dated->event;

                if (event_is_step(event) ||
                    (event->type == EVENT_ACTION && event->reason == REASON_OBSERVED && !step))
                        step = event;
        }
        return step;
}
