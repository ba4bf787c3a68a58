/* SPDX-License-Identifier: MIT */
#include "policy/hold.h"

#include <stdio.h>
#include <string.h>

#include "common/model/effect.h"

Hold *hold_find(const Turn *turn, Slot slot) {
        FOREACH_HOLD(hold, turn->policy)
                if (hold->rule == turn->index && hold->cgroup_id == turn->cgroups[slot].id)
                        return hold;
        return NULL;
}

Hold *hold_by_id(Policy *policy, uint32_t id) {
        FOREACH_HOLD(hold, policy)
                if (hold->id == id)
                        return hold;
        return NULL;
}

/* A free entry, or else one that only remembers what was tried. */
static Hold *vacancy(const Turn *turn) {
        Policy *policy = turn->policy;
        bool only_ends = action_effects(step_action(policy->config, turn->rule, 0)) & EFFECT_ENDS;
        const Hold *end = policy->holds + HOLDS_MAX - (only_ends ? 0 : HOLDS_FOR_ENDING);

        for (Hold *hold = policy->holds; hold < end; hold++)
                if (hold->id == 0)
                        return hold;
        for (Hold *hold = policy->holds; hold < end; hold++)
                if (!hold_is_in_force(policy, hold) && !hold->ending)
                        return hold;
        return NULL;
}

Hold *hold_get(const Turn *turn, Slot slot, Resource cause) {
        Hold *hold = hold_find(turn, slot);

        if (!hold && (hold = vacancy(turn)))
                *hold = (Hold){
                        .id = next_token(turn->policy),
                        .rule = turn->index,
                        .slot = slot,
                        .cgroup_id = turn->cgroups[slot].id,
                };
        /* A rule with several causes keeps one throttle on a target, for the cause that came first. */
        if (hold && hold->throttle_token == 0)
                hold->cause = cause;
        return hold;
}

const Action *step_action(const Config *config, const Rule *rule, unsigned step) {
        if (step < rule->n_steps)
                return &config->actions[rule->steps[step]];
        for (const Action *action = config->actions; action < config->actions + config->n_actions; action++)
                if (strcmp(action->name, action_type_names[ACTION_FREEZE]) == 0)
                        return action;
        __builtin_unreachable();
}

static bool step_has_undo(const Policy *policy, const Hold *hold, unsigned step) {
        return hold->repeats[step] > 0 &&
               action_has_undo(step_action(policy->config, &policy->config->rules[hold->rule], step));
}

bool hold_step_is_in_force(const Policy *policy, const Hold *hold, unsigned step) {
        return (hold->throttle_token != 0 && hold->throttle_step == step) ||
               (hold->freeze_token != 0 && hold->freeze_step == step) || step_has_undo(policy, hold, step);
}

bool hold_is_in_force(const Policy *policy, const Hold *hold) {
        for (unsigned step = 0; step < LADDER_MAX; step++)
                if (hold_step_is_in_force(policy, hold, step))
                        return true;
        return false;
}

bool rule_holds_anything(const Turn *turn) {
        FOREACH_HOLD(hold, turn->policy)
                if (hold->rule == turn->index && hold_is_in_force(turn->policy, hold))
                        return true;
        return false;
}

Event hold_event(const Turn *turn, const Hold *hold, unsigned step, EventType type, Reason reason) {
        const Action *action = step_action(turn->policy->config, turn->rule, step);
        Event event = turn->incident->about;

        event.type = type;
        event.reason = reason;
        if (hold->slot != SLOT_ROOT) {
                snprintf(event.target, sizeof(event.target), "%s", turn->cgroups[hold->slot].path);
                event.target_names = names_of(turn->cgroups[hold->slot].identity);
        }
        event.has_action = true;
        event.action = action->type;
        memcpy(event.action_name, action->name, sizeof(event.action_name));
        event.signal = type == EVENT_RELEASED ? action->undo_signal : action->signal;
        event.duration_usec = turn->now_usec - hold->since_usec;
        if (action->type == ACTION_THROTTLE) {
                event.cause = hold->cause;
                event.limit = hold->limit;
                event.device = hold->device;
        }
        if (action->type == ACTION_SHED)
                event.limit.amount =
                        shed_weight_percent(action, hold->repeats[step] - (type == EVENT_RELEASED));
        return event;
}

void hold_release_step(const Turn *turn, Hold *hold, unsigned step, Reason reason) {
        Event event = hold_event(turn, hold, step, EVENT_RELEASED, reason);

        emit(turn->out, &event);
        if (event.action == ACTION_THROTTLE)
                hold->throttle_token = 0;
        else if (event.action == ACTION_FREEZE)
                hold->freeze_token = 0;
        else
                hold->repeats[step]--;
        hold->told_exhausted = false;
        hold->exhausted_until_usec = 0;
}

void hold_release(const Turn *turn, Hold *hold, Reason reason) {
        for (unsigned step = LADDER_MAX; step-- > 0;)
                while (hold_step_is_in_force(turn->policy, hold, step))
                        hold_release_step(turn, hold, step, reason);
}

void hold_bar_all(const Turn *turn, Hold *hold, uint64_t duration_usec) {
        for (unsigned step = 0; step < LADDER_MAX; step++)
                hold->barred_until_usec[step] = turn->now_usec + duration_usec;
}

bool holds_freeze(const Policy *policy, const Cgroup *cgroups, Slot slot) {
        FOREACH_HOLD(hold, policy)
                if (hold->freeze_token != 0 && slot_is_within(cgroups, slot, hold->slot))
                        return true;
        return false;
}

bool holds_explain_stall(const Policy *policy, const Cgroup *cgroups, Slot slot) {
        FOREACH_HOLD(hold, policy)
                if ((hold->throttle_token != 0 || hold->freeze_token != 0) &&
                    slots_are_related(cgroups, slot, hold->slot))
                        return true;
        return false;
}

bool holds_await_exit(const Policy *policy, const Cgroup *cgroups, Slot slot) {
        FOREACH_HOLD(hold, policy)
                if (hold->ending && slots_are_related(cgroups, slot, hold->slot))
                        return true;
        return false;
}

static void claim(Decisions *out, const Hold *hold, uint32_t token, Knob knob, Limit limit) {
        out->claims[out->n_claims++] = (Claim){
                .token = token,
                .slot = hold->slot,
                .knob = knob,
                .device = knob == KNOB_IO_MAX ? hold->device : 0,
                .limit = limit,
        };
}

static void claim_throttle(Decisions *out, const Hold *hold) {
        static const Knob knobs[RESOURCE_COUNT] = { KNOB_MEMORY_HIGH, KNOB_IO_MAX, KNOB_CPU_MAX };

        claim(out, hold, hold->throttle_token, knobs[hold->cause], hold->limit);
        /* Within its quota it should still yield to a sibling at once. */
        if (hold->cause == RESOURCE_CPU)
                claim(out, hold, 0, KNOB_CPU_WEIGHT, (Limit){ .amount = 1 });
}

void holds_declare(const Policy *policy, const Cgroup *cgroups, Decisions *out) {
        FOREACH_HOLD(hold, policy) {
                for (unsigned step = 0; step < STEPS_MAX; step++)
                        if (step_has_undo(policy, hold, step))
                                out->undos[out->n_undos++] = (PendingUndo){
                                        hold_undo_id(hold, step), hold->repeats[step],
                                        step_action(policy->config, &policy->config->rules[hold->rule], step)
                                };

                /* A throttle delays a freeze, and either delays an exit, whichever rule set it. */
                if (holds_await_exit(policy, cgroups, hold->slot))
                        continue;
                if (hold->freeze_token != 0)
                        claim(out, hold, hold->freeze_token, KNOB_FREEZE, (Limit){ 0 });
                else if (hold->throttle_token != 0 && !holds_freeze(policy, cgroups, hold->slot))
                        claim_throttle(out, hold);
        }
}
