/* SPDX-License-Identifier: MIT */

#include "policy/throttle.h"

#include <string.h>

#include "policy/events.h"
#include "policy/vitals.h"

#define HOLDS_OTHERS UINT16_MAX /* in place of a count of culprits */

static bool may_share_budget(const Context *context, unsigned rule, unsigned action, Slot slot) {
        const View *view = &context->view;
        const Cgroup *cgroup = &view->cgroups[slot];

        return (cgroup->inherited.whole_for & BIT(rule)) && !is_unnamed(view, rule, slot) &&
               (cgroup->inherited.allowed_actions & BIT(action)) && cgroup->membership.watched_by == 0 &&
               !is_exempt(view, slot);
}

/* Processes live in leaves, so those decide; but any level may be watched. */
static bool keeps_budget_off(const Context *context, unsigned rule, unsigned action, Slot slot) {
        const Cgroup *cgroup = &context->view.cgroups[slot];

        return cgroup->membership.watched_by != 0 ||
               (cgroup->inherited.is_leaf && !may_share_budget(context, rule, action, slot));
}

bool holds_only_targets(const Context *context, unsigned rule, unsigned action, Slot parent,
                        const SlotSet *in_doubt) {
        const View *view = &context->view;

        /* Between two jobs the parent looks like a leaf, but with its controllers on it can hold no process.
         */
        FOREACH_SLOT_IN(slot, view, in_doubt)
                if (slot != parent && keeps_budget_off(context, rule, action, slot) &&
                    slot_is_within(view->cgroups, slot, parent))
                        return false;
        return view->cgroups[parent].membership.watched_by == 0 &&
               !(view->cgroups[parent].inherited.traits & TRAIT_UNTOUCHABLE);
}

static void count_upwards(const Context *context, Slot slot) {
        uint16_t *counts = context->space->counts;

        for (; slot != SLOT_NONE && counts[slot] != HOLDS_OTHERS; slot = context->view.cgroups[slot].parent)
                counts[slot]++;
}

static void rule_out_upwards(const Context *context, Slot slot) {
        uint16_t *counts = context->space->counts;

        for (; slot != SLOT_NONE && counts[slot] != HOLDS_OTHERS; slot = context->view.cgroups[slot].parent)
                counts[slot] = HOLDS_OTHERS;
}

/* For each cgroup that could take a budget, the culprits in it. Those that have exited count too: the next
 * one will have yet another name. */
static void count_culprits(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                           const Members *places) {
        const View *view = &context->view;
        unsigned last_rank = 0;

        memset(context->space->counts, 0, view->frame->n_slots * sizeof(context->space->counts[0]));
        for (unsigned i = 0; i < places->count; i++)
                last_rank = max_u64(last_rank, view->cgroups[places->slots[i]].membership.rank[rule]);
        rule_out_upwards(context, SLOT_ROOT);
        FOREACH_SLOT(slot, view)
                if (keeps_budget_off(context, rule, action, slot) ||
                    view->cgroups[slot].membership.rank[rule] > last_rank)
                        rule_out_upwards(context, slot);
        FOREACH_HOLD_OF(hold, context, incident)
                if (hold->slot != SLOT_NONE && view->now_usec < hold->barred_until_usec)
                        rule_out_upwards(context, hold->slot);
        for (unsigned i = 0; i < places->count; i++)
                count_upwards(context, places->slots[i]);
        FOREACH_HOLD_OF(hold, context, incident)
                if (is_throttle(context, hold) && hold->slot == SLOT_NONE &&
                    hold->parent < view->frame->n_slots && cgroup_is_live(&view->cgroups[hold->parent]) &&
                    path_is_within(hold->path, view->cgroups[hold->parent].path))
                        count_upwards(context, hold->parent);
}

/* The innermost cgroup that has all the culprits that it can share a budget with. */
static Slot common_parent(const Context *context, Slot slot) {
        const uint16_t *counts = context->space->counts;
        Slot best = slot;

        for (Slot up = slot; counts[up] != HOLDS_OTHERS; up = context->view.cgroups[up].parent)
                if (counts[up] > counts[best])
                        best = up;
        return best;
}

/* Unless it lies in one of them. Returns whether it was added. */
static bool add_place(const View *view, Members *places, Slot slot) {
        for (unsigned i = 0; i < places->count; i++)
                if (slots_are_related(view->cgroups, slot, places->slots[i]))
                        return false;
        if (places->count == MEMBERS_MAX)
                return false;
        places->slots[places->count++] = slot;
        return true;
}

/* Returns the use of the members that are not held yet. */
static Load find_places(const Context *context, const Incident *incident, const Members *members,
                        ThrottlePlan *plan) {
        const View *view = &context->view;
        Load newcomers = { 0 };

        plan->places.count = 0;
        plan->has_newcomers = false;
        FOREACH_HOLD_OF(hold, context, incident)
                if (is_throttle(context, hold) && hold->slot != SLOT_NONE)
                        add_place(view, &plan->places, hold->slot);
        for (const Slot *slot = members->slots; slot < members->slots + members->count; slot++) {
                if (!add_place(view, &plan->places, *slot))
                        continue;
                plan->has_newcomers = true;
                newcomers = load_sum(newcomers, type_of(incident)->use(view, &incident->contention, *slot));
        }
        return newcomers;
}

static void move_to_parents(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                            Members *places) {
        Members culprits = *places;

        count_culprits(context, incident, rule, action, &culprits);
        places->count = 0;
        for (unsigned i = 0; i < culprits.count; i++)
                add_place(&context->view, places, common_parent(context, culprits.slots[i]));
}

/* By its use; but one that has a lull still gets half of an even share. */
static double weight_of(const Context *context, const Incident *incident, const BudgetBasis *basis,
                        unsigned n_places, Slot slot) {
        const ResourceType *type = type_of(incident);
        double use = slot == SLOT_NONE ? 0 : type->use(&context->view, &incident->contention, slot).amount;

        return larger(share_of(use, basis->vitals.held.amount),
                      (type->is_rate ? HALF : NEGLIGIBLE * NEGLIGIBLE) / n_places);
}

/* Gives each place its limit, and returns their sum. */
static Load divide(const Context *context, const Incident *incident, const Action *action,
                   const Budget *budget, const Members *places, Load ret_limits[]) {
        const ResourceType *type = type_of(incident);
        BudgetBasis basis = basis_with(context, incident, places->slots, places->count);
        double weights = 0;
        Load sum = { 0 };

        basis.capacity = budget->capacity;
        basis.unheld = budget->unheld;
        for (unsigned i = 0; i < places->count; i++)
                weights += weight_of(context, incident, &basis, places->count, places->slots[i]);
        for (unsigned i = 0; i < places->count; i++) {
                double share =
                        weight_of(context, incident, &basis, places->count, places->slots[i]) / weights;

                ret_limits[i] = load_scaled(budget->limit, share);
                if (!budget->is_standstill)
                        ret_limits[i] = load_larger(ret_limits[i], type->floor(&context->view, &basis, action,
                                                                               places->slots[i], share));
                sum = load_sum(sum, ret_limits[i]);
        }
        return sum;
}

Reason throttle_plan(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                     const Members *members, double deficit, ThrottlePlan *ret) {
        const ResourceType *type = type_of(incident);
        const Budget *budget = &incident->budget;
        Load limits[MEMBERS_MAX], newcomers = find_places(context, incident, members, ret);

        if (type->is_rate && ret->has_newcomers)
                move_to_parents(context, incident, rule, action, &ret->places);

        BudgetBasis basis = basis_with(context, incident, ret->places.slots, ret->places.count);
        ret->budget = !budget->is_set      ? budget_first(type, &basis, deficit)
                      : ret->has_newcomers ? budget_extended(type, budget, newcomers, deficit)
                                           : budget_tighter(&context->view, type, budget, &basis, deficit);
        ret->budget.limit =
                divide(context, incident, action_at(context, action), &ret->budget, &ret->places, limits);

        if (!type->is_rate)
                return basis.vitals.held.amount - ret->budget.limit.amount >= NEGLIGIBLE * deficit &&
                                       (ret->has_newcomers || ret->budget.limit.amount < budget->limit.amount)
                               ? REASON_OK
                       : budget->is_set ? REASON_AT_FLOOR
                                        : REASON_NO_SWAP;
        return ret->has_newcomers || ret->budget.has_relapsed ||
                               ret->budget.limit.amount < (1 - NEGLIGIBLE) * budget->limit.amount
                       ? REASON_OK
                       : REASON_AT_FLOOR;
}

void throttle_plan_standstill(const Context *context, const Incident *incident, const Members *members,
                              ThrottlePlan *ret) {
        find_places(context, incident, members, ret);
        BudgetBasis basis = basis_with(context, incident, ret->places.slots, ret->places.count);

        ret->budget = budget_first(type_of(incident), &basis, (1 - MOST) * basis.vitals.held.amount);
        ret->budget.is_standstill = true;
}

static bool is_incidents_throttle(const Context *context, const Hold *hold, const void *incident) {
        return hold->incident == index_of(context, incident) && is_throttle(context, hold);
}

void throttle_divide(const Context *context, Incident *incident) {
        const ResourceType *type = type_of(incident);
        Hold *holds[MEMBERS_MAX];
        Load limits[MEMBERS_MAX];
        Members places = { 0 };

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_throttle(context, hold) || hold->slot == SLOT_NONE || places.count == MEMBERS_MAX)
                        continue;
                holds[places.count] = hold;
                places.slots[places.count++] = hold->slot;
        }
        if (places.count == 0)
                return;
        incident->budget.limit = divide(context, incident, action_at(context, holds[0]->action),
                                        &incident->budget, &places, limits);
        for (unsigned i = 0; i < places.count; i++) {
                holds[i]->limit = limit_of(limits[i]);
                if (holds[i]->device == 0 && type->device)
                        holds[i]->device =
                                type->device(&context->view, &incident->contention, holds[i]->slot);
                holds[i]->knob = type->knob;
        }
}

void throttle_adopt(const Context *context, Incident *incident, const ThrottlePlan *plan) {
        FOREACH_HOLD_OF(place, context, incident) {
                if (!is_throttle(context, place) || !step_has_token(&incident->step, place->token))
                        continue;
                FOREACH_HOLD_OF(hold, context, incident) {
                        if (!is_throttle(context, hold) || step_has_token(&incident->step, hold->token) ||
                            !path_is_within(hold->path, place->path))
                                continue;
                        place->since_usec = min_u64(place->since_usec, hold->since_usec);
                        hold->count = 0;
                        hold->phase = HOLD_SETTLED;
                }
        }
        incident->budget = plan->budget;
        incident->budget.bound_usec = context->view.now_usec;
        throttle_divide(context, incident);
}

static void tell_eased(const Context *context, Incident *incident) {
        /* The easing that is worth an entry comes when the queue has drained. */
        bool is_minor = incident->budget.is_draining;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_throttle(context, hold))
                        continue;
                Event event = hold_event(context, hold, EVENT_ACTION, REASON_EASED);

                event.is_minor = is_minor || incident->budget.told_eased;
                incident->budget.told_eased |= !is_minor;
                list_holds(context, &event, is_incidents_throttle, incident);
                emit(context, &event);
                return;
        }
}

void throttle_apply_eased(const Context *context, Incident *incident) {
        throttle_divide(context, incident);
        tell_eased(context, incident);
}

void throttle_move_to_parent(const Context *context, Hold *hold) {
        const View *view = &context->view;
        const Cgroup *parent = &view->cgroups[hold->parent];
        Incident *incident = &context->incidents->table[hold->incident];

        if (!cgroup_is_live(parent) || hold->parent == SLOT_ROOT ||
            !path_is_within(hold->path, parent->path) ||
            !holds_only_targets(context, hold->rule, hold->action, hold->parent, NULL))
                return;
        FOREACH_HOLD_OF(other, context, incident)
                if (other != hold && other->action == hold->action &&
                    (other->slot == hold->parent ||
                     (is_throttle(context, other) && path_is_within(other->path, parent->path))))
                        return;
        hold_place(hold, view->cgroups, hold->parent);
        hold->is_on_parent = true;
        hold->token = holds_next_token(context->holds);

        Event event = hold_event(context, hold, EVENT_ACTION, REASON_OK);
        list_holds(context, &event, is_incidents_throttle, incident);
        emit(context, &event);
}

void throttle_keep_floors(const Context *context, Incident *incident) {
        const ResourceType *type = type_of(incident);
        Budget *budget = &incident->budget;
        BudgetBasis basis = { .contention = &incident->contention,
                              .capacity = budget->capacity,
                              .unheld = budget->unheld };
        Load total = budget->limit;
        bool is_raised = false;

        if (!budget->is_set || budget->is_standstill)
                return;
        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_throttle(context, hold) || hold->slot == SLOT_NONE)
                        continue;
                /* Half of the floor's margin may be used up, or a limit at the floor would be raised at once.
                 */
                double share = share_of((double)hold->limit.amount, total.amount);
                const Action *action = action_at(context, hold->action);
                if (hold->limit.amount + 1 >=
                    type->floor(&context->view, &basis, action, hold->slot, HALF * share).amount)
                        continue;

                Load was = { (double)hold->limit.amount, (double)hold->limit.operations };
                Load raised = load_larger(
                        was, load_scaled(type->floor(&context->view, &basis, action, hold->slot, share),
                                         type->is_rate ? 1 : 1 / MOST));
                hold->limit = limit_of(raised);
                budget->limit = load_sum(budget->limit, load_sum(raised, load_scaled(was, -1)));
                is_raised = true;
        }
        if (!is_raised)
                return;
        budget->last_calm = budget->before_cut = (Load){ 0 };
        tell_eased(context, incident);
}

/* The weight on a branch binds all that is in it, so the others there must be idle targets. */
static bool may_lower_weight(const Context *context, const Hold *hold, Slot branch) {
        const Rates *rates = context->view.rates;

        return (1 - NEGLIGIBLE) * rate_per_sec(rates, branch, COUNTER_CPU_USEC) <=
                       rate_per_sec(rates, hold->slot, COUNTER_CPU_USEC) &&
               holds_only_targets(context, hold->rule, hold->action, branch, NULL);
}

void throttle_place_weights(const Context *context, const Incident *incident) {
        const Cgroup *cgroups = context->view.cgroups;
        Slot sufferer = incident_sufferer(context, incident);

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_throttle(context, hold) || hold->knob != KNOB_CPU_MAX || hold->slot == SLOT_NONE)
                        continue;
                if (hold->weight_levels > 0 && !holds_only_targets(context, hold->rule, hold->action,
                                                                   hold_weighed_branch(hold, cgroups), NULL))
                        hold->weight_levels = 0;
                while (sufferer != SLOT_NONE && !hold_yields_to(hold, cgroups, sufferer) &&
                       may_lower_weight(context, hold, cgroups[hold_weighed_branch(hold, cgroups)].parent))
                        hold->weight_levels++;
        }
}

void throttle_cap_backlogs(const Context *context, const Incident *incident) {
        const Budget *budget = &incident->budget;

        FOREACH_HOLD_OF(hold, context, incident) {
                /* On a parent it would take the cache of jobs that write nothing. */
                if (!is_throttle(context, hold) || !type_of(incident)->backlog_bytes || hold->is_on_parent)
                        hold->backlog_cap = (BacklogCap){ 0 };
                else if (hold->slot != SLOT_NONE && hold->limit.amount > 0)
                        backlog_cap_follow(&hold->backlog_cap, &context->view.cgroups[hold->slot],
                                           larger(share_of((double)hold->limit.amount, budget->limit.amount) *
                                                          budget->capacity.amount *
                                                          seconds(WRITER_CACHE_USEC),
                                                  (double)action_at(context, hold->action)->floor_bytes),
                                           context->view.now_usec);
        }
}
