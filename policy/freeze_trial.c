/* SPDX-License-Identifier: MIT */

#include "policy/freeze_trial.h"

#include "policy/release.h"
#include "policy/resources/memory.h"
#include "policy/vitals.h"

static double refault_bytes_per_sec(const Context *context, const Incident *incident) {
        Slot sufferer = incident_sufferer(context, incident);

        return sufferer == SLOT_NONE ? 0 : rate_per_sec(context->view.rates, sufferer, COUNTER_REFAULT_BYTES);
}

void freeze_trial_note_finding(Incident *incident, const Blame *blame) {
        unsigned rule = blame->shortage.finding->symptom.rule;
        RulePart *part = &incident->parts[rule];

        if (rule == incident->step.rule)
                incident->step.trial.is_for_slight_stall &= blame->shortage.is_slight;
        if (part->relapse_usec < incident->stall_passed_usec && blame->reason == REASON_OK &&
            !blame->shortage.is_mild)
                part->relapse_usec = part->short_since_usec;
}

/* Only the first does. The kernel reclaims in bursts, so a sufferer that lacks a little has nothing but brief
 * stalls. */
bool freeze_trial_is_earned(const Incident *incident, unsigned rule) {
        const RulePart *part = &incident->parts[rule];

        return part->relapse_usec < incident->stall_passed_usec ||
               (part->relapse_usec != 0 && part->relapse_usec == part->short_since_usec);
}

FreezeTrial freeze_trial_plan(const Context *context, const Incident *incident, const Shortage *shortage,
                              const Choice *choice) {
        uint64_t spared_usec = 2 * rule_at(context, choice->rule)->step_after_usec;

        if (action_at(context, choice->action)->type != ACTION_FREEZE ||
            !(shortage->is_mild || freeze_trial_is_earned(incident, choice->rule)))
                return (FreezeTrial){ 0 };
        return (FreezeTrial){
                .is_open = true,
                /* With swap, a freeze is a remedy: what they hold gives way to the sufferer. */
                .is_for_slight_stall =
                        shortage->is_slight && !reclaim_would_swap(&context->view, choice->members.slots[0]),
                .spares_until_usec = shortage->is_caught_early ? context->view.now_usec + spared_usec : 0,
                .refault_bytes_per_sec = refault_bytes_per_sec(context, incident),
        };
}

bool freeze_trial_may_fail(const Context *context, const Incident *incident, unsigned rule) {
        const FreezeTrial *trial = &incident->step.trial;

        return trial->is_open && context->view.now_usec >= trial->spares_until_usec &&
               !freeze_trial_is_earned(incident, rule);
}

static bool is_outlasted_by_slight_stall(const Context *context, const Step *step) {
        return step->trial.is_for_slight_stall &&
               context->view.now_usec - step->since_usec >= rule_at(context, step->rule)->release_after_usec;
}

bool freeze_trial_is_spent(const Context *context, const Incident *incident, unsigned rule) {
        return incident->step.since_usec >= incident->parts[rule].short_since_usec &&
               is_outlasted_by_slight_stall(context, &incident->step);
}

void freeze_trial_follow(const Context *context, Incident *incident) {
        const Step *step = &incident->step;

        if (!step->trial.is_open || incident->stall_passed_usec >= step->since_usec ||
            !holds_anything(context, incident))
                return;
        /* Until its disk is full, a sufferer can go on reading back with hardly a stall. */
        if (incident->parts[step->rule].short_since_usec == 0 &&
            refault_bytes_per_sec(context, incident) <= (1 - MOST) * step->trial.refault_bytes_per_sec) {
                incident->stall_passed_usec = context->view.now_usec;
                return;
        }
        /* A slight stall that lasts is not worth an ending, so they go on until it is. */
        if (is_outlasted_by_slight_stall(context, step))
                FOREACH_HOLD_OF(hold, context, incident)
                        if (step_has_token(step, hold->token))
                                release_mark(context, hold, REASON_NO_EFFECT);
}
