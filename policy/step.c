/* SPDX-License-Identifier: MIT */
#include "policy/step.h"

#include "common/model/effect.h"
#include "policy/eviction.h"
#include "policy/hold.h"

/* How long a step may take to come into effect. */
#define FREEZE_TIMEOUT_USEC SEC(3)
#define EFFECT_TIMEOUT_USEC SEC(10)

static void await_result(const Turn *turn, uint32_t token, const Event *event) {
        Pending *oldest = turn->policy->pending;

        for (Pending *pending = oldest; pending < turn->policy->pending + PENDING_MAX && oldest->token != 0;
             pending++)
                if (pending->token < oldest->token)
                        oldest = pending;
        *oldest = (Pending){ .token = token, .woke_usec = turn->incident->woke_usec, .event = *event };
        if (turn->out->n_begun < RULES_MAX)
                turn->out->begun[turn->out->n_begun++] = &oldest->event;
}

void steps_tell_results(Policy *policy, const Frame *frame, Decisions *out) {
        for (const Result *result = frame->results; result < frame->results + frame->n_results; result++) {
                for (Pending *pending = policy->pending; pending < policy->pending + PENDING_MAX; pending++) {
                        if (pending->token != result->token)
                                continue;
                        Event *event = &pending->event;

                        event->reason = outcome_reason(result->outcome);
                        event->result = *result;
                        if (event->reason == REASON_OK || event->reason == REASON_FAILED)
                                event->reaction_usec =
                                        max_u64(less_by(result->at_usec, pending->woke_usec), 1);
                        else
                                event->type = EVENT_SKIPPED;
                        emit(out, event);
                        pending->token = 0;
                }
        }
}

static void note_relapse(const Turn *turn) {
        Incident *incident = turn->incident;

        if (incident->eased_usec == 0)
                return;
        bool soon = turn->now_usec - incident->eased_usec <
                    MINUTES(1) + (turn->rule->release_after_usec << incident->relapses);
        incident->relapses = soon ? min_u64(incident->relapses + 1, 4) : 0;
        incident->eased_usec = 0;
}

static void order(const Turn *turn, Hold *hold, unsigned step, uint32_t token, const Event *event) {
        const Action *action = step_action(turn->policy->config, turn->rule, step);
        Order *order = &turn->out->orders[turn->out->n_orders++];

        *order = (Order){
                .token = token,
                .undo_id = hold_undo_id(hold, step),
                .action = action,
                .slot = hold->slot,
                .scope = action->scope,
                .amount_bytes =
                        amount_bytes(action->amount, resident_bytes(&turn->cgroups[hold->slot].memory)),
                .context = *event,
        };
        if (action->type == ACTION_EVICT)
                eviction_begin(hold, step, token);
        if (!(action_effects(action) & EFFECT_ENDS)) {
                hold->repeats[step]++;
                return;
        }

        if (!hold->ending) {
                count_kill(turn);
                hold->victim = (Process){ 0 };
        }
        if (order->scope == SCOPE_AUTO &&
            (hold->cause != RESOURCE_MEMORY || (hold->ending && hold->victim.pid == 0)))
                order->scope = SCOPE_CGROUP;
        /* If the process that was asked to leave has just done so, nobody else must die in its place. */
        if (order->scope != SCOPE_CGROUP)
                order->victim = hold->victim;
        hold->ending = true;
        hold->ending_token = token;
}

void step_take(const Turn *turn, Hold *hold, unsigned step) {
        const Action *action = step_action(turn->policy->config, turn->rule, step);
        Incident *incident = turn->incident;
        unsigned n_kills = incident->n_kills;

        if (!hold_is_in_force(turn->policy, hold))
                hold->since_usec = turn->now_usec;
        Event event = hold_event(turn, hold, step, EVENT_ACTION, REASON_OK);
        if (action->type == ACTION_SHED)
                event.limit.amount = shed_weight_percent(action, hold->repeats[step] + 1);

        if (turn->rule->mode != MODE_ENFORCE || turn->policy->paused_until_usec != 0) {
                event.reason = turn->rule->mode == MODE_ENFORCE ? REASON_PAUSED : REASON_OBSERVED;
                event.reaction_usec = max_u64(turn->now_usec - incident->woke_usec, 1);
                emit(turn->out, &event);
                incident->observed = true;
                return;
        }

        uint32_t token = next_token(turn->policy);
        if (action->type == ACTION_THROTTLE) {
                hold->throttle_token = token;
                hold->throttle_step = step;
        } else if (action->type == ACTION_FREEZE) {
                hold->freeze_token = token;
                hold->freeze_step = step;
        } else {
                if (action_effects(action) & EFFECT_ENDS) {
                        if (hold->freeze_token != 0)
                                hold_release_step(turn, hold, hold->freeze_step, REASON_ENDING);
                        if (hold->throttle_token != 0)
                                hold_release_step(turn, hold, hold->throttle_step, REASON_ENDING);
                }
                order(turn, hold, step, token, &event);
        }
        hold->step = step;
        hold->lock_waits = 0;
        await_result(turn, token, &event);
        note_relapse(turn);
        incident->step = (Step){ .token = token,
                                 .hold_id = hold->id,
                                 .action = action,
                                 .counts_as_kill = incident->n_kills != n_kills,
                                 .since_usec = turn->now_usec };
        incident->state = INCIDENT_ACTING;
}

static void begin_verifying(const Turn *turn) {
        turn->incident->state = INCIDENT_VERIFYING;
        turn->incident->step.since_usec = turn->now_usec;
        /* The rates are every rule's, and the others go on beside a delegated step. */
        if (!action_is_delegated(turn->incident->step.action))
                rates_forget(&turn->policy->rates);
}

static void step_failed(const Turn *turn, Hold *hold, const Result *result) {
        const Action *action = turn->incident->step.action;
        bool ends = action_effects(action) & EFFECT_ENDS;

        /* Whatever left has changed the picture, so look again before the next step. */
        if (result->outcome == OUTCOME_GONE)
                begin_verifying(turn);
        else
                turn->incident->state = INCIDENT_HOLDING;
        if (turn->incident->step.counts_as_kill)
                turn->incident->n_kills--;
        turn->incident->step.counts_as_kill = false;
        if (!hold)
                return;

        if (result->outcome != OUTCOME_GONE)
                hold->barred_until_usec[hold->step] =
                        turn->now_usec + (ends && result->outcome != OUTCOME_REFUSED
                                                  ? 2 * turn->rule->step_after_usec
                                                  : BAR_USEC);
        hold->n_failed_endings += ends && result->outcome == OUTCOME_FAILED;
        if (action->type == ACTION_THROTTLE)
                hold->throttle_token = 0;
        else if (action->type == ACTION_FREEZE)
                hold->freeze_token = 0;
        else if (ends)
                hold->ending = false;
        /* A command that failed may have done part of its work, so its undo stays owed. */
        else if (hold->repeats[hold->step] > 0 &&
                 !(action->type == ACTION_EXEC && result->outcome == OUTCOME_FAILED))
                hold->repeats[hold->step]--;
}

static void take_result(const Turn *turn, Hold *hold, const Result *result) {
        Step *step = &turn->incident->step;

        if (outcome_reason(result->outcome) != REASON_OK) {
                step_failed(turn, hold, result);
                return;
        }
        if (!step->started) {
                step->started = true;
                step->since_usec = turn->now_usec;
                if (hold && (action_effects(step->action) & EFFECT_ENDS))
                        hold->victim = result->process;
        }
        if (result->outcome == OUTCOME_DONE) {
                if (hold && (action_effects(step->action) & EFFECT_ENDS))
                        hold->ending = false;
                begin_verifying(turn);
        }
}

static bool must_hurry(const Turn *turn) {
        return turn->incident->about.cause == RESOURCE_MEMORY &&
               host_is_running_out(turn->rates, &turn->frame->host);
}

/* The waits of terminate and evict are for an exit, and are kept elsewhere. */
static uint64_t time_to_work_usec(const Turn *turn) {
        const Action *action = turn->incident->step.action;
        bool own_wait =
                action->wait_usec != 0 && action->type != ACTION_TERMINATE && action->type != ACTION_EVICT;

        return own_wait ? action->wait_usec : turn->rule->step_after_usec;
}

static void await_effect(const Turn *turn, Hold *hold) {
        const Step *step = &turn->incident->step;
        const Action *action = step->action;
        uint64_t waited_usec = turn->now_usec - step->since_usec;

        if (action_effects(action) & EFFECT_ENDS) {
                bool asked = action->type == ACTION_TERMINATE;
                uint64_t patience_usec =
                        asked ? (action->wait_usec ?: turn->rule->step_after_usec) : EFFECT_TIMEOUT_USEC;

                /* The wait has been its verification: the evidence is all from after the signal. */
                if (step->started ? waited_usec >= patience_usec || (asked && must_hurry(turn))
                                  : waited_usec >= EFFECT_TIMEOUT_USEC)
                        turn->incident->state = INCIDENT_HOLDING;
                if (!asked && hold && turn->incident->state == INCIDENT_HOLDING)
                        hold_bar_all(turn, hold, BAR_USEC);
        } else if (action_is_delegated(action)) {
                /* A slow server gets no more time than a quick one. Its answer is told when it comes. */
                if (waited_usec >= time_to_work_usec(turn) || must_hurry(turn))
                        turn->incident->state = INCIDENT_HOLDING;
        } else if (action->type == ACTION_FREEZE && hold && hold->freeze_token != 0 &&
                   waited_usec >= FREEZE_TIMEOUT_USEC) {
                hold_release_step(turn, hold, hold->freeze_step, REASON_TIMEOUT);
                hold->barred_until_usec[hold->step] = turn->now_usec + BAR_USEC;
                begin_verifying(turn);
        } else if (!hold || must_hurry(turn) || waited_usec >= action->timeout_usec + EFFECT_TIMEOUT_USEC) {
                begin_verifying(turn);
        }
}

bool step_follow(const Turn *turn) {
        Incident *incident = turn->incident;
        Hold *hold = hold_by_id(turn->policy, incident->step.hold_id);

        /* An exit counts even after we have stopped waiting for it. */
        for (unsigned i = 0; i < turn->frame->n_results; i++)
                if (turn->frame->results[i].token == incident->step.token &&
                    (incident->state == INCIDENT_ACTING || (hold && hold->ending)))
                        take_result(turn, hold, &turn->frame->results[i]);
        if (incident->state == INCIDENT_ACTING)
                await_effect(turn, hold);

        if (incident->state == INCIDENT_VERIFYING && !turn->rates->forget &&
            (must_hurry(turn) || turn->now_usec - incident->step.since_usec >= time_to_work_usec(turn)))
                incident->state = INCIDENT_HOLDING;
        return step_is_unverified(incident);
}

bool resource_has_unverified_step(const Policy *policy, Resource resource) {
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                const Incident *incident = &policy->incidents[r];

                /* What happens on the network must not hold up what can be done here. */
                if (!step_is_unverified(incident) || action_is_delegated(incident->step.action))
                        continue;
                /* A shortage of memory costs disk and CPU time too, so freeing cache may cure all. */
                if (incident->about.cause == resource ||
                    (incident->about.cause == RESOURCE_MEMORY &&
                     (action_effects(incident->step.action) & EFFECT_FREES_CACHE)))
                        return true;
        }
        return false;
}
