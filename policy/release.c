/* SPDX-License-Identifier: MIT */

#include "policy/release.h"

#include "policy/events.h"

void release_mark(const Context *context, Hold *hold, Reason reason) {
        if (is_in_force(context, hold) && hold->release == REASON_OK)
                hold->release = reason;
}

static bool goes_with(const Context *context, const Hold *hold, const void *userdata) {
        const Hold *first = userdata;

        (void)context;
        return hold->release == first->release && hold->incident == first->incident &&
               hold->action == first->action;
}

static bool is_told_with(const Context *context, const Hold *hold, const void *userdata) {
        const Hold *first = userdata;

        return goes_with(context, hold, first) ||
               (hold->awaits_telling && hold->count == 0 && hold->incident == first->incident &&
                hold->action == first->action);
}

void forget_what_is_released(const Context *context, Incident *incident) {
        bool is_throttled = false;

        FOREACH_HOLD_OF(hold, context, incident)
                is_throttled |= is_throttle(context, hold);
        if (!is_throttled)
                incident->budget = (Budget){ 0 };
        if (holds_anything(context, incident))
                return;
        incident->has_helped = false;
        incident->tolerated_stall = 0;
}

/* The harshest is the latest, and goes first. */
static bool release_next_group(const Context *context, bool is_once) {
        const Hold *latest = NULL;

        FOREACH_HOLD(hold, context->holds)
                if (hold->release != REASON_OK && (!latest || hold->token > latest->token))
                        latest = hold;
        if (!latest)
                return false;

        Hold first = *latest;
        Incident *incident = &context->incidents->table[first.incident];
        Event event = hold_event(context, &first, EVENT_RELEASED, first.release);

        /* Of a set that goes piece by piece, the journal has one entry, at the last. */
        FOREACH_HOLD_OF(hold, context, incident)
                event.is_minor |= (first.release == REASON_GONE || first.release == REASON_CALM) &&
                                  hold->action == first.action && hold->release == REASON_OK &&
                                  is_in_force(context, hold);
        list_holds(context, &event, event.is_minor ? goes_with : is_told_with, &first);
        emit(context, &event);
        FOREACH_HOLD(hold, context->holds) {
                if (!event.is_minor && is_told_with(context, hold, &first))
                        hold->awaits_telling = false;
                if (!goes_with(context, hold, &first))
                        continue;
                hold->awaits_telling = event.is_minor;
                hold->phase = HOLD_SETTLED;
                if (--hold->count == 0 || is_once)
                        hold->release = REASON_OK;
        }
        forget_what_is_released(context, incident);
        return true;
}

static void release_groups(const Context *context, bool is_once) {
        bool has_released = false;

        while (release_next_group(context, is_once))
                has_released = true;
        if (has_released)
                reindex(context);
}

void release_marked(const Context *context) {
        release_groups(context, false);
}

void release_marked_once(const Context *context) {
        release_groups(context, true);
}

void hold_bar(const Context *context, Hold *hold, uint64_t duration_usec, Reason reason) {
        hold->barred_until_usec = context->view.now_usec + duration_usec;
        hold->bar_reason = reason;
}

void pass_over(const Context *context, const Incident *incident, unsigned rule, Slot slot,
               uint64_t duration_usec) {
        if (slot == SLOT_NONE || slot == SLOT_ROOT)
                return;
        Hold *hold = hold_get(context->holds, context->view.frame, index_of(context, incident),
                              ACTION_NONE(rule), slot, false);

        if (!hold)
                return;
        hold->rule = rule;
        hold_bar(context, hold, duration_usec, REASON_NO_STEP_LEFT);
        reindex(context);
}

void incident_close(const Context *context, Incident *incident, Reason reason) {
        Event *event = &incident->about;

        FOREACH_HOLD_OF(hold, context, incident)
                release_mark(context, hold, reason);
        release_marked(context);
        FOREACH_HOLD_OF(hold, context, incident)
                hold_free(context->holds, hold, context->view.now_usec);
        reindex(context);
        if (event->incident != 0) {
                event->type = EVENT_RESOLVED;
                event->reason = reason;
                event->duration_usec = context->view.now_usec - incident->opened_usec;
                emit(context, event);
        }
        incident->state = INCIDENT_IDLE;
}
