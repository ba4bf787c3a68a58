/* SPDX-License-Identifier: MIT */
#include "common/protocol/fields.h"

#include <inttypes.h>
#include <stdio.h>

static void visit_number(const char *name, uint64_t number, FieldVisitor visit, void *userdata) {
        char text[24];

        snprintf(text, sizeof(text), "%" PRIu64, number);
        if (number != 0)
                visit(name, text, userdata);
}

static void visit_operators_fields(const Event *event, FieldVisitor visit, void *userdata) {
        visit("RESULT", reason_words[event->reason], userdata);
        if (event->result.detail[0])
                visit("OPERATOR", event->result.detail, userdata);
        if (event->target[0])
                visit("TARGET", event->target, userdata);
        visit_number("DURATION_USEC", event->duration_usec, visit, userdata);
}

void event_each_field(const Event *event, FieldVisitor visit, void *userdata) {
        const char *result = reason_words[event->reason];
        char incident[17];

        visit("EVENT", event_type_names[event->type], userdata);
        if (event->type == EVENT_OPERATOR) {
                visit_operators_fields(event, visit, userdata);
                return;
        }
        snprintf(incident, sizeof(incident), "%016" PRIx64, event->incident);
        if (event->incident != 0)
                visit("INCIDENT", incident, userdata);
        visit("RULE", event->rule, userdata);
        visit("MODE", mode_names[event->mode], userdata);
        visit("CAUSE", event->type == EVENT_DISMISSED ? result : resource_names[event->cause], userdata);
        if (event->sufferer[0])
                visit("SUFFERER", event->sufferer, userdata);
        if (event->target[0])
                visit("TARGET", event->target, userdata);
        if (event->result.n_processes <= 1)
                visit_number("PID", event->result.process.pid, visit, userdata);
        if (event->has_action) {
                visit("ACTION", action_type_names[event->action], userdata);
                visit("STEP", event->action_name, userdata);
        }
        visit("RESULT", result, userdata);
        visit("CONFIRMED_BY", confirm_names[event->confirmed_by], userdata);
        visit_number("STALL_USEC", event->stall_usec, visit, userdata);
        visit_number("REACTION_USEC", event->reaction_usec, visit, userdata);
        if (event->target_names.pod[0])
                visit("POD", event->target_names.pod, userdata);
        if (event->target_names.container[0])
                visit("CONTAINER", event->target_names.container, userdata);
}
