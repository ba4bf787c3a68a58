/* SPDX-License-Identifier: MIT */

#include "policy/operator.h"

#include <string.h>

#include "policy/events.h"
#include "policy/release.h"

static void tell(const Context *context, Reason reason) {
        const Instruction *instruction = context->view.frame->instruction;
        Event event = { .type = EVENT_OPERATOR, .reason = reason };

        if (reason != REASON_EXPIRED) {
                memcpy(event.result.detail, instruction->who, sizeof(event.result.detail));
                event.duration_usec = instruction->duration_usec;
        }
        if (reason == REASON_RELEASED)
                set_target(&event, &context->view.cgroups[instruction->slot]);
        emit(context, &event);
}

static void pause_all(const Context *context, Operator *state) {
        uint64_t duration_usec = context->view.frame->instruction->duration_usec;

        tell(context, REASON_PAUSED);
        state->paused_until_usec = duration_usec != 0 ? context->view.now_usec + duration_usec : USEC_NEVER;
        FOREACH_INCIDENT(incident, context->incidents)
                if (incident->step.last_token != 0)
                        incident_close(context, incident, REASON_PAUSED);
}

static void resume(const Context *context, Operator *state, Reason reason) {
        tell(context, reason);
        state->paused_until_usec = 0;
        FOREACH_INCIDENT(incident, context->incidents) {
                for (unsigned r = 0; r < context->view.config->n_rules; r++) {
                        if (rule_at(context, r)->mode == MODE_ENFORCE && incident->parts[r].has_observed) {
                                incident->parts[r].has_observed = false;
                                context->rules[r].woke_usec = context->view.now_usec;
                        }
                }
        }
}

static void exempt(const Context *context, Operator *state) {
        const View *view = &context->view;
        const Instruction *instruction = view->frame->instruction;
        const Cgroup *cgroup = &view->cgroups[instruction->slot];

        if (!cgroup_is_live(cgroup) ||
            !exemptions_have_room(&state->exemptions, cgroup->path, view->now_usec))
                return;
        tell(context, REASON_RELEASED);
        exemptions_add(&state->exemptions, cgroup->path, view->now_usec, instruction->duration_usec);
        FOREACH_HOLD(hold, context->holds)
                if (path_is_within(hold->path, cgroup->path) ||
                    (hold->slot != SLOT_ROOT && path_is_within(cgroup->path, hold->path)))
                        release_mark(context, hold, REASON_RELEASED);
        release_marked(context);
}

void operator_obey(const Context *context, Operator *state) {
        const Instruction *instruction = context->view.frame->instruction;

        if (state->paused_until_usec != 0 && context->view.now_usec >= state->paused_until_usec)
                resume(context, state, REASON_EXPIRED);
        if (!instruction)
                return;
        if (instruction->kind == INSTRUCTION_PAUSE)
                pause_all(context, state);
        else if (instruction->kind == INSTRUCTION_RESUME)
                resume(context, state, REASON_RESUMED);
        else
                exempt(context, state);
}
