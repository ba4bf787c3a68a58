/* SPDX-License-Identifier: MIT */

#include "policy/step.h"

#include "policy/events.h"
#include "policy/hard_limit.h"
#include "policy/release.h"
#include "policy/vitals.h"

Hold *ending_of(const Context *context, const Incident *incident, Slot slot) {
        if (!(context->view.held->own[slot] & HELD_ENDING))
                return NULL;
        FOREACH_HOLD_OF(hold, context, incident)
                if (hold->slot == slot && hold_is_ending(hold, context->view.config))
                        return hold;
        return NULL;
}

const Hold *eviction_of(const Context *context, const Incident *incident, Slot slot) {
        if (context->view.held->own[slot])
                FOREACH_HOLD_OF(hold, context, incident)
                        if (hold->slot == slot && context->view.now_usec < hold->leaves_by_usec)
                                return hold;
        return NULL;
}

bool is_counted_as_ended(const Context *context, const Incident *incident, Slot slot) {
        const Hold *eviction = eviction_of(context, incident, slot);

        return ending_of(context, incident, slot) ||
               (eviction && eviction->count > 0 && eviction->phase == HOLD_SETTLED);
}

static void tell_would(const Context *context, Incident *incident, const Choice *choice) {
        const Action *action = action_at(context, choice->action);
        Event event = action_event(context, incident, choice->rule, choice->action, EVENT_ACTION,
                                   rule_at(context, choice->rule)->mode == MODE_ENFORCE ? REASON_PAUSED
                                                                                        : REASON_OBSERVED);

        if (action_effects(action) & EFFECT_CAPS) {
                event.limit = limit_of(choice->plan.budget.limit);
                event.device = incident->contention.disk;
        }
        if (action_types[action->type].sets_weight)
                event.limit.amount = shed_weight_percent(action, 1);
        event.reaction_usec = max_u64(context->view.now_usec - context->rules[choice->rule].woke_usec, 1);
        if (!action_is_for_host(action))
                list_members(context, &event, &choice->members);
        emit(context, &event);
        incident->parts[choice->rule].has_observed = true;
}

/* A hold would delay the exit. */
static void release_before_ending(const Context *context, const Incident *incident, const Members *members) {
        FOREACH_HOLD_OF(hold, context, incident)
                for (unsigned i = 0; i < members->count; i++)
                        if (hold->slot == members->slots[i] &&
                            (hold_effects(hold, context->view.config) & (EFFECT_CAPS | EFFECT_STOPS)))
                                release_mark(context, hold, REASON_ENDING);
        release_marked(context);
}

static void aim_ending(const Context *context, const Incident *incident, const Choice *choice, Hold *hold,
                       Order *order) {
        Hold *asked = ending_of(context, incident, hold->slot);

        /* Killing what was asked to terminate is the same ending, not another. */
        hold->counts_as_kill = !is_counted_as_ended(context, incident, hold->slot);
        hold->victim = asked ? asked->victim : (Process){ 0 };
        if (hold->counts_as_kill)
                rule_count_kill(&context->rules[choice->rule], context->view.now_usec,
                                hold->is_container ? names_hash(&hold->names) : 0);
        if (asked && asked != hold)
                asked->count = 0;

        if (order->scope == SCOPE_AUTO && type_of(incident)->freed &&
            is_unnamed(&context->view, choice->rule, hold->slot)) {
                order->ends_growers = true;
                order->amount_bytes = (uint64_t)(choice->deficit / choice->members.count);
                order->look_usec = min_u64((uint64_t)(NEGLIGIBLE * choice->time_left_usec), SEC(1));
        } else if (order->scope == SCOPE_AUTO &&
                   (!type_of(incident)->freed || (asked && hold->victim.pid == 0))) {
                order->scope = SCOPE_CGROUP;
        }
        /* If the process that was asked to leave has just done so, nobody else must die in its place. */
        if (order->scope != SCOPE_CGROUP)
                order->victim = hold->victim;
}

static void add_order(const Context *context, const Incident *incident, const Choice *choice, Hold *hold) {
        const Action *action = action_at(context, choice->action);
        Order *order = &context->out->orders[context->out->n_orders++];

        *order = (Order){
                .token = hold->token,
                .undo_id = hold->id,
                .action = action,
                .slot = hold->slot,
                .scope = action->scope,
                .amount_bytes = amount_bytes(action->amount,
                                             resident_bytes(&context->view.cgroups[hold->slot].memory)),
                .context = hold_event(context, hold, EVENT_ACTION, REASON_OK),
        };
        if (action_effects(action) & EFFECT_ENDS)
                aim_ending(context, incident, choice, hold, order);
        /* The daemon answers every order, by a timeout if need be. */
        if (action->type == ACTION_EVICT)
                hold->leaves_by_usec = USEC_NEVER;
}

static void await_results(const Context *context, const Hold *first, uint32_t last_token, bool is_minor) {
        Event event = hold_event(context, first, EVENT_ACTION, REASON_OK);
        Decisions *out = context->out;

        event.is_minor = is_minor;
        const Event *kept = notices_add(context->notices, &event, first->token, last_token,
                                        context->rules[first->rule].woke_usec);
        if (out->n_begun < BEGUN_MAX)
                out->begun[out->n_begun++] = kept;
        else
                out->overflows |= OVERFLOW_EVENTS;
}

/* Returns how many there was room for. Their ids are drawn before any token, so that the tokens form a run.
 */
static unsigned get_holds(const Context *context, const Incident *incident, const Choice *choice,
                          const Members *places, Hold *ret[]) {
        unsigned count = 0, most = min_u64(places->count, ORDERS_MAX - context->out->n_orders);
        bool is_for_ending = rule_only_ends(context->view.config, rule_at(context, choice->rule));

        for (; count < most; count++)
                if (!(ret[count] = hold_get(context->holds, context->view.frame, index_of(context, incident),
                                            choice->action, places->slots[count], is_for_ending)))
                        break;
        if (count < most)
                context->out->overflows |= OVERFLOW_HOLDS;
        return count;
}

static void ask(const Context *context, const Choice *choice, Hold *hold) {
        unsigned effects = action_effects(action_at(context, choice->action));

        if (!is_in_force(context, hold)) {
                hold->since_usec = context->view.now_usec;
                hold->is_on_parent = !members_have(&choice->members, hold->slot);
        }
        hold->rule = choice->rule;
        hold->token = holds_next_token(context->holds);
        hold->phase = HOLD_ASKED;
        hold->count = effects & (EFFECT_CAPS | EFFECT_STOPS) ? 1 : hold->count + 1;
        hold->n_lock_waits = 0;
        hold->knob = type_of(&context->incidents->table[hold->incident])->knob;
        if (choice->is_hard_limit)
                hard_limit_set(context, hold, choice->deficit / choice->members.count);
}

static void note_before(const Context *context, Incident *incident) {
        BudgetBasis basis = basis_of(context, incident);

        incident->check = (Check){
                .threshold_share = basis.threshold_share,
                .calm_cpu_share = basis.sufferer == SLOT_NONE
                                          ? -1
                                          : calm_cpu_share(context->view.rates, basis.sufferer),
                .before = basis.vitals,
        };
        /* The moment that calls for a further step is one of the worst. */
        if (incident->has_helped)
                incident->check.before.stall_share = smaller(
                        basis.vitals.stall_share, larger(incident->lasting_stall, 1) * basis.threshold_share);
        else
                incident->usual_cpu_share =
                        incident->check.calm_cpu_share >= 0
                                ? incident->check.calm_cpu_share
                                : basis.vitals.cpu_share / larger(1 - basis.vitals.stall_share, NEGLIGIBLE);
}

/* The waits of terminate and evict are for an exit. */
static uint64_t time_to_work_usec(const Context *context, const Step *step) {
        const Action *action = action_at(context, step->action);
        bool has_own_wait =
                action->wait_usec != 0 && action->type != ACTION_TERMINATE && action->type != ACTION_EVICT;

        return has_own_wait ? action->wait_usec : rule_at(context, step->rule)->step_after_usec;
}

bool step_take(const Context *context, Incident *incident, const Choice *choice) {
        const Action *action = action_at(context, choice->action);
        const Rule *rule = rule_at(context, choice->rule);
        unsigned effects = action_effects(action);
        bool is_claim = (effects & (EFFECT_CAPS | EFFECT_STOPS)) && !(effects & EFFECT_ENDS);
        bool has_own_entry = action_removes(action) || choice->is_hard_limit;
        bool has_budget = (effects & EFFECT_CAPS) && !choice->is_hard_limit;
        Hold *holds[MEMBERS_MAX];

        if (rule->mode != MODE_ENFORCE || context->is_paused) {
                tell_would(context, incident, choice);
                return true;
        }
        unsigned count = get_holds(context, incident, choice,
                                   has_budget ? &choice->plan.places : &choice->members, holds);
        if (count == 0)
                return false;
        if ((effects & EFFECT_ENDS) || choice->is_hard_limit)
                release_before_ending(context, incident, &choice->members);
        for (unsigned i = 0; i < count; i++) {
                Hold *asked = ending_of(context, incident, holds[i]->slot);

                ask(context, choice, holds[i]);
                /* It is not yet its own earlier ending. */
                if ((effects & EFFECT_ENDS) && asked != holds[i])
                        holds[i]->count = 0;
                if (!is_claim)
                        add_order(context, incident, choice, holds[i]);
                holds[i]->count = larger(holds[i]->count, 1);
        }
        incident->step = (Step){ .rule = choice->rule,
                                 .action = choice->action,
                                 .first_token = holds[0]->token,
                                 .last_token = holds[count - 1]->token,
                                 .since_usec = context->view.now_usec,
                                 .trial = choice->trial };
        bool is_minor = false;
        if (has_budget) {
                is_minor = incident->budget.is_set && !choice->plan.budget.is_standstill &&
                           (!choice->plan.has_newcomers || incident->n_told_extensions++ >= STRIKES);
                throttle_adopt(context, incident, &choice->plan);
        }
        for (unsigned i = 0; i < (has_own_entry ? count : 1); i++)
                await_results(context, holds[i], has_own_entry ? holds[i]->token : incident->step.last_token,
                              is_minor);
        reindex(context);
        rule_note_step(&context->rules[choice->rule], rule, context->view.now_usec);
        note_before(context, incident);
        incident->n_thawed = 0;
        incident->awaits_recovery = false;
        incident->state = INCIDENT_ACTING;
        if (!action_is_awaited(action)) {
                incident->parts[choice->rule].waits_until_usec =
                        context->view.now_usec + time_to_work_usec(context, &incident->step);
                incident->state = INCIDENT_HOLDING;
                check_begin(&incident->check, context->view.now_usec,
                            time_to_work_usec(context, &incident->step));
                incident->check.forbids_steps = false;
        }
        return true;
}

static void take_success(const Context *context, Incident *incident, Hold *hold, const Result *result) {
        const Action *action = action_at(context, hold->action);
        bool ends = action_effects(action) & EFFECT_ENDS;

        if (ends && hold->phase == HOLD_ASKED)
                hold->victim = result->process;
        if (step_has_token(&incident->step, hold->token) && !incident->step.has_started) {
                incident->step.has_started = true;
                incident->step.since_usec = context->view.now_usec;
        }
        hold->phase = result->outcome == OUTCOME_DONE ? HOLD_SETTLED : HOLD_STARTED;
        if (result->outcome != OUTCOME_DONE)
                return;
        if (ends)
                hold->count = 0;
        if (action->type != ACTION_EVICT)
                return;
        rule_count_kill(&context->rules[hold->rule], context->view.now_usec, 0);
        hold->leaves_by_usec = context->view.now_usec + action->wait_usec;
        /* A frozen pod could not leave. */
        FOREACH_HOLD_OF(other, context, incident)
                if (other->slot == hold->slot && hold_is_freeze(other, context->view.config))
                        release_mark(context, other, REASON_ENDING);
}

static void take_failure(const Context *context, Incident *incident, Hold *hold, const Result *result) {
        const Action *action = action_at(context, hold->action);
        bool ends = action_effects(action) & EFFECT_ENDS;

        hold->phase = HOLD_SETTLED;
        incident->parts[hold->rule].waits_until_usec = 0;
        if (result->outcome == OUTCOME_GONE) {
                /* Whatever left has changed the picture, so look again before the next step. */
                incident->step.has_started |= step_has_token(&incident->step, hold->token);
                if (action_effects(action) & EFFECT_CAPS)
                        return;
        } else {
                hold_bar(context, hold,
                         ends && result->outcome != OUTCOME_REFUSED
                                 ? 2 * rule_at(context, hold->rule)->step_after_usec
                                 : RETRY_USEC,
                         REASON_NO_STEP_LEFT);
        }
        context->rules[hold->rule].n_kills -= hold->counts_as_kill;
        hold->counts_as_kill = false;
        hold->n_failures += ends && result->outcome == OUTCOME_FAILED;
        hold->leaves_by_usec = result->outcome == OUTCOME_DENIED && action->on_refusal == ON_REFUSAL_HOLD
                                       ? hold->barred_until_usec
                                       : 0;
        /* A command that failed may have done part of its work, so its undo stays owed. */
        if (hold->count > 0 && !(action->type == ACTION_EXEC && result->outcome == OUTCOME_FAILED))
                hold->count--;
}

static void take_result(const Context *context, Hold *hold, const Result *result) {
        Incident *incident = &context->incidents->table[hold->incident];
        bool is_knob = is_in_force(context, hold) && !action_has_undo(action_at(context, hold->action));
        Reason reason = outcome_reason(result->outcome);

        if (reason == REASON_OK) {
                take_success(context, incident, hold, result);
                return;
        }
        /* Someone is dealing with it by hand: do not answer with a harsher step. */
        if (is_knob && (reason == REASON_FOREIGN || reason == REASON_ASKED_TO_STOP))
                pass_over(context, incident, hold->rule, hold->slot, RETRY_USEC);
        if (!is_knob || hold->phase == HOLD_ASKED || (reason == REASON_GONE && is_limit(context, hold))) {
                take_failure(context, incident, hold, result);
                return;
        }
        release_mark(context, hold, reason);
        hold_bar(context, hold, RETRY_USEC, REASON_NO_STEP_LEFT);
}

void steps_take_results(const Context *context) {
        const Frame *frame = context->view.frame;

        if (frame->n_results == 0)
                return;
        for (const Result *result = frame->results; result < frame->results + frame->n_results; result++)
                FOREACH_HOLD(hold, context->holds)
                        if (hold->token == result->token && result->token != 0)
                                take_result(context, hold, result);
        release_marked(context);
        FOREACH_INCIDENT(incident, context->incidents)
                forget_what_is_released(context, incident);
        reindex(context);
}

static void begin_verifying(const Context *context, Incident *incident) {
        incident->state = INCIDENT_VERIFYING;
        check_begin(&incident->check, context->view.now_usec, time_to_work_usec(context, &incident->step));
}

#define FOREACH_UNSETTLED(hold, context, incident)                                                           \
        FOREACH_HOLD_OF(hold, context, incident)                                                             \
                if ((hold)->phase != HOLD_SETTLED && step_has_token(&(incident)->step, (hold)->token))

static void await_exit(const Context *context, Incident *incident, uint64_t waited_usec) {
        const Action *action = action_at(context, incident->step.action);
        bool has_asked = action->type == ACTION_TERMINATE && incident->step.has_started;

        if (has_asked ? waited_usec < (action->wait_usec
                                               ?: rule_at(context, incident->step.rule)->step_after_usec) &&
                                !must_hurry(context, incident)
                      : waited_usec < RECENT_USEC)
                return;
        /* The wait has been its check: the evidence is all from after the signal. */
        incident->state = INCIDENT_HOLDING;
        if (action->type == ACTION_KILL)
                FOREACH_UNSETTLED(hold, context, incident)
                        pass_over(context, incident, hold->rule, hold->slot, RETRY_USEC);
}

static void await_effect(const Context *context, Incident *incident) {
        const Step *step = &incident->step;
        const Action *action = action_at(context, step->action);
        uint64_t waited_usec = context->view.now_usec - step->since_usec;
        unsigned effects = action_effects(action);

        if (effects & EFFECT_ENDS) {
                await_exit(context, incident, waited_usec);
        } else if ((effects & EFFECT_STOPS) && waited_usec >= FREEZE_TIMEOUT_USEC) {
                FOREACH_UNSETTLED(hold, context, incident) {
                        release_mark(context, hold, REASON_TIMEOUT);
                        hold_bar(context, hold, RETRY_USEC, REASON_NO_STEP_LEFT);
                }
                release_marked(context);
                begin_verifying(context, incident);
        } else if (((effects & EFFECT_CAPS) && step->has_started) || must_hurry(context, incident) ||
                   waited_usec >= action->timeout_usec + RECENT_USEC) {
                /* A limit that is lowered in steps may do harm on its way, so its check does not wait. */
                begin_verifying(context, incident);
        }
}

void step_follow(const Context *context, Incident *incident) {
        bool is_unsettled = false;

        if (incident->state != INCIDENT_ACTING)
                return;
        FOREACH_UNSETTLED(hold, context, incident)
                is_unsettled = true;
        if (is_unsettled)
                await_effect(context, incident);
        else if (incident->step.has_started)
                begin_verifying(context, incident);
        else
                incident->state = INCIDENT_HOLDING;
}
