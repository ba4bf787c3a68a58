/* SPDX-License-Identifier: MIT */
#include "policy/operator.h"

#include <stdio.h>
#include <string.h>

#include "policy/hold.h"
#include "policy/incident.h"

static void tell(const Frame *frame, Reason reason, Decisions *out) {
        const Instruction *instruction = frame->instruction;
        Event event = { .type = EVENT_OPERATOR, .reason = reason };

        if (reason != REASON_EXPIRED) {
                memcpy(event.result.detail, instruction->who, sizeof(event.result.detail));
                event.duration_usec = instruction->duration_usec;
        }
        if (reason == REASON_RELEASED)
                snprintf(event.target, sizeof(event.target), "%s", frame->cgroups[instruction->slot].path);
        emit(out, &event);
}

static void pause_all(Policy *policy, const Frame *frame, Decisions *out) {
        uint64_t duration_usec = frame->instruction->duration_usec;

        tell(frame, REASON_PAUSED, out);
        policy->paused_until_usec = duration_usec != 0 ? frame->now_usec + duration_usec : USEC_NEVER;
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                Turn turn = turn_of(policy, frame, out, r);

                if (turn.incident->step.token != 0)
                        incident_close(&turn, REASON_PAUSED);
        }
}

static void resume(Policy *policy, const Frame *frame, Reason reason, Decisions *out) {
        tell(frame, reason, out);
        policy->paused_until_usec = 0;
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                if (policy->config->rules[r].mode == MODE_ENFORCE && policy->incidents[r].observed) {
                        policy->incidents[r].observed = false;
                        policy->incidents[r].woke_usec = frame->now_usec;
                }
        }
}

static bool is_in_force(const Exemption *exemption, const Frame *frame) {
        return frame->now_usec < exemption->until_usec;
}

/* The cgroup's own entry, or a free one; REPRIEVES_MAX if there is neither. */
static unsigned exemption_index(const Policy *policy, const Frame *frame, Slot slot) {
        unsigned index = EXEMPTIONS_MAX;

        for (unsigned i = EXEMPTIONS_MAX; i-- > 0;) {
                if (strcmp(policy->exemptions[i].path, frame->cgroups[slot].path) == 0)
                        return i;
                if (!is_in_force(&policy->exemptions[i], frame))
                        index = i;
        }
        return index;
}

static void release(Policy *policy, const Frame *frame, Decisions *out) {
        const Instruction *instruction = frame->instruction;
        Slot slot = instruction->slot;
        unsigned index = exemption_index(policy, frame, slot);

        if (index == EXEMPTIONS_MAX || !cgroup_is_live(&frame->cgroups[slot]))
                return;
        tell(frame, REASON_RELEASED, out);
        policy->exemptions[index] = (Exemption){ .until_usec = frame->now_usec + instruction->duration_usec };
        snprintf(policy->exemptions[index].path, CGROUP_PATH_MAX, "%s", frame->cgroups[slot].path);

        FOREACH_HOLD(hold, policy) {
                Turn turn = turn_of(policy, frame, out, hold->rule);

                if (!slots_are_related(frame->cgroups, slot, hold->slot) ||
                    (hold->slot == SLOT_ROOT && slot != SLOT_ROOT))
                        continue;
                hold_release(&turn, hold, REASON_RELEASED);
                if (turn.incident->state == INCIDENT_ACTING && turn.incident->step.hold_id == hold->id)
                        turn.incident->state = INCIDENT_HOLDING;
        }
}

void operator_obey(Policy *policy, const Frame *frame, Decisions *out) {
        if (policy->paused_until_usec != 0 && frame->now_usec >= policy->paused_until_usec)
                resume(policy, frame, REASON_EXPIRED, out);
        if (!frame->instruction)
                return;

        if (frame->instruction->kind == INSTRUCTION_PAUSE)
                pause_all(policy, frame, out);
        else if (frame->instruction->kind == INSTRUCTION_RESUME)
                resume(policy, frame, REASON_RESUMED, out);
        else
                release(policy, frame, out);
}

bool operator_spares(const Turn *turn, Slot slot) {
        const char *path = turn->cgroups[slot].path;

        for (const Exemption *exemption = turn->policy->exemptions;
             exemption < turn->policy->exemptions + EXEMPTIONS_MAX; exemption++)
                if (is_in_force(exemption, turn->frame) &&
                    (path_is_within(path, exemption->path) || path_is_within(exemption->path, path)))
                        return true;
        return false;
}

uint64_t policy_paused_until_usec(const Policy *policy) {
        return policy->paused_until_usec;
}

bool policy_can_exempt(const Policy *policy, const Frame *frame, Slot slot) {
        return exemption_index(policy, frame, slot) < EXEMPTIONS_MAX;
}

void policy_each_exemption(const Policy *policy, const Frame *frame, ExemptionVisitor visit, void *userdata) {
        for (const Exemption *exemption = policy->exemptions; exemption < policy->exemptions + EXEMPTIONS_MAX;
             exemption++)
                if (is_in_force(exemption, frame))
                        visit(exemption->path, exemption->until_usec - frame->now_usec, userdata);
}
