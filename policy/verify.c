/* SPDX-License-Identifier: MIT */

#include "policy/verify.h"

#include "policy/events.h"
#include "policy/release.h"
#include "policy/throttle.h"
#include "policy/vitals.h"

static bool is_of_step(const Context *context, const Hold *hold, const void *userdata) {
        const Incident *incident = userdata;

        return hold->incident == index_of(context, incident) && hold->action == incident->step.action &&
               (step_has_token(&incident->step, hold->token) || is_throttle(context, hold));
}

/* A hard limit stands for an ending, so no check takes it back. */
static bool is_on_trial(const Context *context, const Hold *hold) {
        return is_in_force(context, hold) && !hold_is_hard_limit(hold);
}

static void tell_checked(const Context *context, const Incident *incident, Reason verdict) {
        Event event = action_event(context, incident, incident->step.rule, incident->step.action,
                                   EVENT_CHECKED, verdict);

        event.is_minor = true;
        list_holds(context, &event, is_of_step, incident);
        emit(context, &event);
}

/* Another shortage has the same sufferer, so a step here need not show. */
static bool has_other_trouble(const Context *context, const Incident *incident) {
        FOREACH_INCIDENT(other, context->incidents)
                if (other != incident && other->evidence.sufferer == incident->sufferer.slot &&
                    other->last_short_usec >= incident->check.opened_usec)
                        return true;
        return false;
}

/* A tighter limit would only draw that out. */
static bool drains_old_backlog(const Context *context, const Incident *incident) {
        FOREACH_HOLD_OF(hold, context, incident)
                if (hold->slot != SLOT_NONE && context->view.now_usec < hold->backlog_cap.drains_until_usec)
                        return true;
        return false;
}

static Circumstances circumstances_of(const Context *context, const Incident *incident,
                                      const BudgetBasis *basis) {
        const View *view = &context->view;
        const ResourceType *type = type_of(incident);
        const Budget *budget = &incident->budget;
        unsigned effects = action_effects(action_at(context, incident->step.action));
        bool caps = effects & EFFECT_CAPS,
             is_short = view->now_usec - incident->last_short_usec < incident->check.window_usec;
        Circumstances found = {
                .progress_is_comparable = type->is_rate,
                /* Reads and writes have a limit each. */
                .has_bitten = !caps || !type->is_rate || basis->backlog_bytes > 0 ||
                              basis->vitals.held.amount <= 2 * budget->limit.amount ||
                              basis->vitals.held.amount <= MOST * incident->check.before.held.amount,
                .is_settling = (type->is_settling && type->is_settling(view, basis)) ||
                               drains_old_backlog(context, incident),
                .has_room = !is_short ||
                            (type->is_rate &&
                             (!caps || basis->vitals.held.amount <= NEGLIGIBLE * budget->unheld.amount ||
                              view->now_usec - incident->check.opened_usec >= HALF * RECENT_USEC)),
                .is_a_guess =
                        incident->has_helped && type->is_rate && (!caps || budget->before_cut.amount > 0),
                .has_other_trouble = has_other_trouble(context, incident),
        };
        Members held = { 0 };

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_of_step(context, hold, incident) || !is_on_trial(context, hold) ||
                    !(effects & (EFFECT_CAPS | EFFECT_STOPS)))
                        continue;
                found.can_be_undone = !budget->is_standstill;
                found.is_settling |= hold->phase == HOLD_STARTED &&
                                     view->now_usec - incident->check.opened_usec < RECENT_USEC;
                /* What a frozen writer has written still goes to the disk. */
                found.is_settling |= !caps && type->backlog_bytes && hold->slot != SLOT_NONE &&
                                     type->backlog_bytes(view, hold->slot) >
                                             seconds(HURRY_USEC) * basis->vitals.total.amount;
                if (hold->slot != SLOT_NONE)
                        members_add(&held, hold->slot);
        }
        found.backfires = caps && type->backfires && type->backfires(view, basis, &held);
        /* What an operator's own step should do is not known, so the ladder goes on. */
        found.is_settling &= found.can_be_undone || (effects & EFFECT_ENDS);
        found.is_a_guess &= found.can_be_undone;
        return found;
}

static void undo_step(const Context *context, Incident *incident, Reason reason, uint64_t bar_usec) {
        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_of_step(context, hold, incident) || !is_on_trial(context, hold))
                        continue;
                release_mark(context, hold, reason);
                hold_bar(context, hold, bar_usec, reason == REASON_NO_BITE ? reason : REASON_NO_STEP_LEFT);
                hold->bars_members = true;
        }
        release_marked(context);
}

static void let_all_go(const Context *context, Incident *incident, Reason reason, uint64_t bar_usec) {
        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_on_trial(context, hold) || hold->slot == SLOT_ROOT)
                        continue;
                release_mark(context, hold, reason);
                hold_bar(context, hold, bar_usec, REASON_NO_STEP_LEFT);
                hold->bars_members = true;
                pass_over(context, incident, hold->rule, hold->slot, bar_usec);
        }
        release_marked(context);
}

static void act_on(const Context *context, Incident *incident, Reason verdict,
                   const Circumstances *circumstances, const BudgetBasis *basis) {
        const Vitals *after = &basis->vitals;
        uint64_t hold_limit_usec = rule_at(context, incident->step.rule)->hold_limit_usec;

        if (verdict == REASON_HELPED && !incident->has_helped &&
            budget_take_sure_room(&context->view, type_of(incident), &incident->budget, *basis))
                throttle_apply_eased(context, incident);
        if (verdict == REASON_HELPED)
                incident->has_helped = holds_anything(context, incident);
        if (verdict == REASON_HELPED || !circumstances->can_be_undone)
                return;
        if (verdict == REASON_NO_BITE || circumstances->backfires) {
                undo_step(context, incident, verdict, hold_limit_usec);
        } else if (verdict == REASON_BACKFIRED) {
                /* Whatever it holds that the sufferer needs, a harsher step would hold for longer. */
                let_all_go(context, incident, verdict, hold_limit_usec);
                incident->awaits_recovery = true;
                incident->blocked_cpu_share = after->cpu_share;
                check_begin(&incident->check, context->view.now_usec, incident->check.window_usec);
        } else if (!incident->has_helped) {
                let_all_go(context, incident, verdict, MEMORY_USEC);
        } else {
                incident->tolerated_stall = after->stall_share / incident->check.threshold_share / MOST;
                if (!(action_effects(action_at(context, incident->step.action)) & EFFECT_CAPS)) {
                        undo_step(context, incident, verdict, MEMORY_USEC);
                } else if (incident->budget.before_cut.amount > 0) {
                        budget_undo_cut(&incident->budget);
                        throttle_apply_eased(context, incident);
                }
        }
}

/* If the undo did not bring the sufferer's progress back, it had only run out of work. */
static void judge_recovery(const Context *context, Incident *incident) {
        bool has_recovered =
                MOST * incident->check.after.vitals.cpu_share >
                larger(incident->blocked_cpu_share, NEGLIGIBLE * incident->check.before.cpu_share);

        incident->awaits_recovery = incident->check.is_open = incident->check.forbids_steps = false;
        FOREACH_HOLD_OF(hold, context, incident)
                if (!has_recovered && hold->count == 0)
                        hold->barred_until_usec = 0;
}

static void judge_window(const Context *context, Incident *incident, BudgetBasis *basis) {
        Check *check = &incident->check;
        bool is_first = incident->state == INCIDENT_VERIFYING;

        basis->vitals = check->after.vitals;
        Circumstances circumstances = circumstances_of(context, incident, basis);
        Reason verdict = check_conclude(check, &circumstances, context->view.now_usec);

        incident->lasting_stall = share_of(basis->vitals.stall_share, 1) / check->threshold_share;
        if (incident->budget.is_draining &&
            !(verdict == REASON_UNCLEAR && check->suspicion == REASON_UNCLEAR &&
              type_of(incident)->is_settling(&context->view, basis))) {
                incident->budget.is_draining = false;
                budget_follow_capacity(type_of(incident), &incident->budget, basis);
                incident->budget.since_change = (Average){ 0 };
                throttle_apply_eased(context, incident);
                /* The stall so far was the queue's. Only what comes now is the budget's. */
                incident->lasting_stall = 0;
        }
        if (verdict != REASON_UNCLEAR || is_first)
                tell_checked(context, incident, verdict);
        if (verdict != REASON_UNCLEAR)
                act_on(context, incident, verdict, &circumstances, basis);
}

/* With no sufferer to ask, a step has helped if nobody is left to blame. */
static void judge_without_sufferer(const Context *context, Incident *incident) {
        if (incident->sufferer.slot == SLOT_NONE)
                tell_checked(context, incident,
                             incident->last_blamed_usec < incident->check.counts_from_usec ? REASON_HELPED
                                                                                           : REASON_UNCLEAR);
        incident->check.is_open = incident->check.forbids_steps = false;
}

static void observe(const Context *context, Incident *incident, const BudgetBasis *basis,
                    uint64_t elapsed_usec) {
        Budget *budget = &incident->budget;
        double stall =
                larger(incident->found_stall,
                       basis->sufferer == SLOT_NONE ? 0 : basis->vitals.stall_share / basis->threshold_share);

        incident->lasting_stall +=
                (stall - incident->lasting_stall) *
                (1 - fade(elapsed_usec, 2 * rule_at(context, incident->step.rule)->step_after_usec));
        if (drains_old_backlog(context, incident))
                incident->lasting_stall = 0;
        check_observe(&incident->check, &basis->vitals, context->view.now_usec, elapsed_usec);
        if (!budget->is_set)
                return;
        if (context->view.now_usec >= incident->check.counts_from_usec && incident->state != INCIDENT_ACTING)
                average_add(&budget->since_change, &basis->vitals, elapsed_usec);
        if (basis->vitals.held.amount > HALF * budget->limit.amount ||
            (limit_of(budget->limit).operations > 0 &&
             basis->vitals.held.operations > HALF * budget->limit.operations) ||
            basis->backlog_bytes > budget->limit.amount || basis->culprits_wait)
                budget->bound_usec = context->view.now_usec;
}

/* A commit of the file system's journal waits for the culprits' backlog, and the sufferer for the commit.
 * That shows as no progress, with no stall or with one on an idle disk. */
static void make_way_for_backlog(const Context *context, Incident *incident, const BudgetBasis *basis) {
        Budget *budget = &incident->budget;
        uint64_t now_usec = context->view.now_usec;

        bool stalls = basis->vitals.stall_share >= basis->threshold_share;

        if (!budget->is_set || budget->unblocked_usec == 0 || basis->sufferer == SLOT_NONE ||
            basis->backlog_bytes <= budget->limit.amount ||
            (stalls && basis->vitals.total.amount >= HALF * budget->capacity.amount) ||
            basis->vitals.cpu_share >= (1 - MOST) * incident->usual_cpu_share) {
                budget->unblocked_usec = now_usec;
        } else if (now_usec - budget->unblocked_usec >= (stalls ? SETTLE_USEC : HALF * RECENT_USEC)) {
                budget->unblocked_usec = now_usec;
                budget_double(budget);
                throttle_apply_eased(context, incident);
        }
}

/* Large requests finish in lumps, so a disk's first moment says little of what it can do. */
static void follow_capacity(const Context *context, Incident *incident, BudgetBasis basis) {
        Budget *budget = &incident->budget;
        double known = budget->capacity.amount, seen = basis.while_short.amount;

        budget->follows_capacity &= budget->is_draining || drains_old_backlog(context, incident);
        if (!budget->follows_capacity || smaller(known, seen) >= (1 - NEGLIGIBLE) * larger(known, seen))
                return;
        budget_follow_capacity(type_of(incident), budget, &basis);
        throttle_divide(context, incident);
}

void verify(const Context *context, Incident *incident, uint64_t elapsed_usec) {
        Check *check = &incident->check;

        if (elapsed_usec > 0 && incident->step.last_token != 0 &&
            (check->is_open || holds_anything(context, incident))) {
                BudgetBasis basis = basis_of(context, incident);

                observe(context, incident, &basis, elapsed_usec);
                follow_capacity(context, incident, basis);
                make_way_for_backlog(context, incident, &basis);
                if (check_is_due(check, context->view.now_usec)) {
                        if (basis.sufferer == SLOT_NONE)
                                judge_without_sufferer(context, incident);
                        else if (incident->awaits_recovery)
                                judge_recovery(context, incident);
                        else
                                judge_window(context, incident, &basis);
                        if (incident->state == INCIDENT_VERIFYING)
                                incident->state = INCIDENT_HOLDING;
                }
        }
        incident->found_stall = 0;
}
