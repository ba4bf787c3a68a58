/* SPDX-License-Identifier: MIT */

#include "policy/easing.h"

#include <float.h>

#include "policy/events.h"
#include "policy/release.h"
#include "policy/resources/memory.h"
#include "policy/throttle.h"
#include "policy/vitals.h"

/* A pod that is being evicted stays held until it has left. */
static bool may_be_eased(const Context *context, const Incident *incident, const Hold *hold) {
        if (!is_in_force(context, hold) || hold_is_hard_limit(hold))
                return false;
        FOREACH_HOLD_OF(other, context, incident)
                if (other->slot == hold->slot && other->count > 0 &&
                    context->view.now_usec < other->leaves_by_usec)
                        return false;
        return true;
}

/* The steps for the host are undone beside those against the culprits. */
static Hold *harshest(const Context *context, const Incident *incident, bool is_for_host) {
        Hold *found = NULL;

        FOREACH_HOLD_OF(hold, context, incident)
                if ((hold->slot == SLOT_ROOT) == is_for_host && is_in_force(context, hold) &&
                    (!found || (hold_is_freeze(hold, context->view.config) !=
                                                hold_is_freeze(found, context->view.config)
                                        ? hold_is_freeze(hold, context->view.config)
                                        : hold->id > found->id)) &&
                    may_be_eased(context, incident, hold))
                        found = hold;
        return found;
}

/* Needs change, so after a long calm a hold is eased with no room in sight. */
static bool is_time_to_probe(const Context *context, const Incident *incident, const Rule *rule) {
        return context->view.now_usec - incident->last_needed_usec >=
               PROBE_AFTER_CALMS * rule->release_after_usec;
}

static BudgetBasis basis_since_change(const Context *context, const Incident *incident) {
        BudgetBasis basis = basis_of(context, incident);

        if (incident->budget.since_change.usec > 0)
                basis.vitals = incident->budget.since_change.vitals;
        return basis;
}

/* Room that was measured need not wait for release-after. */
static bool take_sure_room(const Context *context, Incident *incident, const Rule *rule) {
        uint64_t calm_usec = min_u64(context->view.now_usec - incident->last_needed_usec,
                                     (uint64_t)incident->budget.since_change.usec);

        if (!incident->has_helped || calm_usec < rule->step_after_usec ||
            !budget_take_sure_room(&context->view, type_of(incident), &incident->budget,
                                   basis_since_change(context, incident)))
                return false;
        throttle_apply_eased(context, incident);
        return true;
}

static Easing ease_throttle(const Context *context, Incident *incident, const Rule *rule) {
        uint64_t now_usec = context->view.now_usec;
        Budget *budget = &incident->budget;
        BudgetBasis basis = basis_since_change(context, incident);

        if (budget->is_standstill)
                return EASING_DONE;
        bool may_probe =
                is_time_to_probe(context, incident, rule) &&
                basis.vitals.stall_share < basis.threshold_share * larger(incident->tolerated_stall, 1);
        Easing easing = budget_ease(&context->view, type_of(incident), budget, &basis,
                                    now_usec - budget->bound_usec < rule->release_after_usec, may_probe);
        if (easing == EASING_EASED)
                throttle_apply_eased(context, incident);
        return easing;
}

/* Each job is expected to grow by as much again, and those that were thawed earlier have the first claim. */
static double room_for_thaws_bytes(const Context *context, const Incident *incident, const Hold *like) {
        const View *view = &context->view;
        double frozen_bytes = 0, thawed_bytes = 0;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (hold->action != like->action || hold->slot == SLOT_NONE)
                        continue;
                if (is_in_force(context, hold))
                        frozen_bytes += grown_bytes(view->growth, hold->slot);
                else if (growing_bytes_per_sec(view->growth, hold->slot) > 0)
                        thawed_bytes += grown_bytes(view->growth, hold->slot);
        }
        if (frozen_bytes + thawed_bytes <= move_bytes(view))
                return DBL_MAX;
        return larger(spare_bytes_beside(view, incident_sufferer(context, incident)) - thawed_bytes, 0);
}

/* A thaw is all or nothing, so it starts with one target, and then takes as many again as have gone well. */
static Easing undo_once(const Context *context, Incident *incident, const Hold *like) {
        bool thaws = hold_is_freeze(like, context->view.config);
        /* A freeze stops a grower, and so brings calm, but it frees nothing. */
        bool needs_room = thaws && !is_time_to_probe(context, incident, rule_at(context, like->rule));
        double room_bytes = needs_room ? room_for_thaws_bytes(context, incident, like) : DBL_MAX;
        unsigned most = thaws ? max_u64(incident->n_thawed, 1) : HOLDS_MAX, count = 0;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (count == most || hold->action != like->action || !may_be_eased(context, incident, hold))
                        continue;
                double needed_bytes = needs_room ? grown_bytes(context->view.growth, hold->slot) : 0;

                if (needed_bytes > room_bytes)
                        continue;
                room_bytes -= needed_bytes;
                release_mark(context, hold, hold->empty_since_usec != 0 ? REASON_GONE : REASON_CALM);
                count++;
        }
        incident->n_thawed += thaws ? count : 0;
        release_marked_once(context);
        return count > 0 ? EASING_DONE : EASING_NO_ROOM;
}

/* What growers take from the sufferer, only an ending gives back. So while the rule has few of those left,
 * they go on only if there is room for all of them to double. */
static bool awaits_kill_limit(const Context *context, const Incident *incident, const Hold *like,
                              Members *ret_held) {
        const View *view = &context->view;
        const Rule *rule = rule_at(context, like->rule);
        Slot sufferer = incident_sufferer(context, incident);
        bool stops = hold_is_freeze(like, view->config) || is_standstill(context, like);
        double held_bytes = 0;

        ret_held->count = 0;
        if (!stops || type_of(incident)->is_rate || sufferer == SLOT_NONE ||
            rule_kills_left(&context->rules[like->rule], rule, view->now_usec) >= HALF * rule->kill_limit)
                return false;
        FOREACH_HOLD_OF(hold, context, incident) {
                if (hold->action != like->action || hold->slot == SLOT_NONE || !is_in_force(context, hold))
                        continue;
                held_bytes += (double)pinned_bytes(&view->cgroups[hold->slot].memory);
                members_add(ret_held, hold->slot);
        }
        return held_bytes > spare_bytes_beside(view, sufferer);
}

static bool ease_notch(const Context *context, Incident *incident, const Hold *hold) {
        const Rule *rule = rule_at(context, hold->rule);
        RuleState *state = &context->rules[hold->rule];
        uint64_t now_usec = context->view.now_usec;
        Members held;

        if (now_usec - incident->eased_usec < 2 * rule->step_after_usec)
                return false;
        /* Between two runs of a unit, neither its use nor its backlog can be seen. */
        if (is_throttle(context, hold) && hold->empty_since_usec != 0)
                return false;
        if (now_usec - incident->last_needed_usec < rule->release_after_usec << state->relapses)
                return is_throttle(context, hold) && take_sure_room(context, incident, rule);
        if (awaits_kill_limit(context, incident, hold, &held)) {
                tell_exhausted(context, incident, &held, REASON_KILL_LIMIT);
                return false;
        }

        Easing easing = is_throttle(context, hold) ? ease_throttle(context, incident, rule) : EASING_DONE;
        if (easing == EASING_DONE)
                easing = undo_once(context, incident, hold);
        if (easing == EASING_NO_ROOM)
                return false;
        state->eased_usec = now_usec;
        return true;
}

void ease(const Context *context, Incident *incident) {
        bool has_eased = false;

        for (int is_for_host = 0; is_for_host <= 1; is_for_host++) {
                const Hold *hold = harshest(context, incident, is_for_host);

                has_eased |= hold && ease_notch(context, incident, hold);
        }
        if (!has_eased)
                return;
        incident->eased_usec = context->view.now_usec;
        incident->state = INCIDENT_EASING;
        incident->check.is_open = incident->check.forbids_steps = false;
}
