/* SPDX-License-Identifier: MIT */

#include "policy/step_search.h"

#include <float.h>

#include "policy/freeze_trial.h"
#include "policy/hard_limit.h"
#include "policy/permission.h"
#include "policy/release.h"

static const ActionType instead_of_ending[STEPS_INSTEAD_OF_ENDING] = { ACTION_FREEZE, ACTION_THROTTLE };

static unsigned effects_at(const StepSearch *search, unsigned step) {
        return action_effects(action_at(search->context, search->rule->steps[step]));
}

bool may_end_from(const Context *context, const Incident *incident, unsigned index, unsigned step,
                  Slot slot) {
        const Rule *rule = rule_at(context, index);

        for (; step < rule->n_steps; step++)
                if ((action_effects(action_at(context, rule->steps[step])) & EFFECT_ENDS) &&
                    why_not_permitted(context, incident, index, rule->steps[step], slot, false) == REASON_OK)
                        return true;
        return false;
}

/* Those that are left would grow into the memory that the last endings free, and nothing could take it back.
 */
static bool growers_outnumber_kill_limit(const StepSearch *search) {
        const Shortage *shortage = &search->blame->shortage;

        return shortage->measure == BY_GROWTH && shortage->finding->symptom.sufferer != SLOT_NONE &&
               search->blame->members.count > rule_kills_left(&search->context->rules[search->index],
                                                              search->rule, search->context->view.now_usec);
}

/* So little of its use is left that stopping it altogether would change nothing. */
static bool is_throttled_to_a_sliver(const StepSearch *search, Slot slot) {
        const View *view = &search->context->view;
        const Budget *budget = &search->incident->budget;

        return budget->is_set && type_of(search->incident)->is_rate &&
               budget->limit.amount <= NEGLIGIBLE * budget->unheld.amount &&
               is_held_within(view->held, view->cgroups, slot, HELD_THROTTLED);
}

bool steps_are_spent_for_watched(const Context *context, const Incident *incident) {
        for (unsigned rule = 0; rule < context->view.config->n_rules; rule++)
                if (!rule_watches_host(rule_at(context, rule)) &&
                    rule_at(context, rule)->pick != PICK_NEWEST && is_short_for(context, incident, rule) &&
                    incident->parts[rule].exhausted_usec >= incident->parts[rule].short_since_usec)
                        return true;
        return false;
}

static Reason why_futile(const StepSearch *search, unsigned step, const Action *action, Slot slot) {
        const View *view = &search->context->view;
        const ResourceType *type = type_of(search->incident);
        unsigned effects = action_effects(action);
        bool may_end = ((effects & EFFECT_STOPS) || action->type == ACTION_EVICT) &&
                       may_end_from(search->context, search->incident, search->index, step + 1, slot) &&
                       (action_removes(action) || !(growers_outnumber_kill_limit(search) ||
                                                    freeze_trial_is_earned(search->incident, search->index)));

        if (action_types[action->type].is_for_user)
                return must_hurry(search->context, search->incident) && search->rule->n_steps > 1
                               ? REASON_NO_TIME
                               : REASON_OK;
        if ((effects & EFFECT_STOPS) && is_throttled_to_a_sliver(search, slot))
                return REASON_NEGLIGIBLE;
        /* "newest" freezes jobs so that the others can finish and give their memory back. */
        if (effects == EFFECT_STOPS && search->rule->pick == PICK_NEWEST && !type->is_rate)
                return !another_job_runs(view, search->index, slot)                     ? REASON_LAST_RUNNING
                       : steps_are_spent_for_watched(search->context, search->incident) ? REASON_FREES_NOTHING
                                                                                        : REASON_OK;
        /* In place of an ending, a throttle is a freeze by other means. */
        if (step >= search->rule->n_steps && (effects & EFFECT_CAPS) && !type->is_rate)
                effects = EFFECT_STOPS;
        if (action->type == ACTION_EVICT && !type->is_rate)
                effects = EFFECT_ENDS;
        Reason reason = type->why_futile(view, &search->blame->shortage, &search->blame->members, slot,
                                         effects, may_end);
        /* A pod's tmpfs goes with it. */
        if (action->type == ACTION_EVICT && reason == REASON_SHARED_MEMORY)
                reason = REASON_OK;
        if (reason != REASON_OK || !may_end || !action_removes(action) || action->type == ACTION_KILL)
                return reason;
        if (must_hurry(search->context, search->incident))
                return REASON_NO_TIME;
        return action->type == ACTION_TERMINATE && may_pass_for_finished(view, search->index, slot)
                       ? REASON_CLEAN_EXIT
                       : REASON_OK;
}

static Reason why_not(StepSearch *search, unsigned step, unsigned index, Slot slot) {
        const Action *action = action_at(search->context, index);
        Reason futile = why_futile(search, step, action, slot);
        Reason refused = why_not_permitted(search->context, search->incident, search->index, index, slot,
                                           step >= search->rule->n_steps);

        if (!action_removes(action))
                return refused ?: futile;
        if (futile == REASON_STEADY)
                return futile;
        if (futile == REASON_SHARED_MEMORY || futile == REASON_UNTESTED ||
            (futile == REASON_OK && (refused == REASON_NOT_ALLOWED || refused == REASON_KILL_LIMIT ||
                                     has_failed_to_end(search->context, search->incident, slot))))
                members_add(&search->unendable, slot);
        search->is_at_kill_limit |= refused == REASON_KILL_LIMIT && futile == REASON_OK;
        return refused ?: futile;
}

static bool is_stopped(const StepSearch *search, Slot slot) {
        const Context *context = search->context;

        FOREACH_HOLD(hold, context->holds)
                if (is_standstill(context, hold) && hold->slot != SLOT_NONE &&
                    slot_is_within(context->view.cgroups, slot, hold->slot))
                        return true;
        return is_frozen(&context->view, slot);
}

static void put_greatest_taker_at(const StepSearch *search, Members *members, unsigned at) {
        const ResourceType *type = type_of(search->incident);
        double most = -DBL_MAX;
        unsigned greatest = at;
        Slot was = members->slots[at];

        for (unsigned i = at; type->taken && i < members->count; i++) {
                double taken = type->taken(&search->context->view, &search->blame->shortage,
                                           members->slots[i], is_stopped(search, members->slots[i]));

                greatest = taken > most ? i : greatest;
                most = larger(most, taken);
        }
        members->slots[at] = members->slots[greatest];
        members->slots[greatest] = was;
}

/* Those that have been asked to leave come first, and then only as many as cover the deficit. */
static void keep_fewest_to_end(const StepSearch *search, Choice *choice) {
        const Context *context = search->context;
        const ResourceType *type = type_of(search->incident);
        unsigned n_allowed = choice->is_hard_limit ? MEMBERS_MAX
                                                   : rule_kills_left(&context->rules[search->index],
                                                                     search->rule, context->view.now_usec),
                 count = 0;
        Members *members = &choice->members;
        double freed = 0,
               needed = search->blame->shortage.deficit - search->blame->shortage.excess_margin_bytes;

        for (unsigned i = 0; i < members->count; i++)
                if (ending_of(context, search->incident, members->slots[i]))
                        members->slots[count++] = members->slots[i];
        while (count == 0 || (freed > 0 && freed < needed && count < min_u64(members->count, n_allowed))) {
                put_greatest_taker_at(search, members, count);
                freed += type->freed && action_at(context, choice->action)->type != ACTION_EVICT
                                 ? type->freed(&context->view, members->slots[count])
                                 : 0;
                count++;
        }
        members->count = count;
}

/* OK, with the members that it can be taken on; or else the chief one's reason. */
static Reason choose(StepSearch *search, unsigned step, unsigned index, const Members *among,
                     Choice *choice) {
        const Context *context = search->context;
        const Action *action = action_at(context, index);
        Reason first = REASON_OK;

        choice->action = index;
        choice->members.count = 0;
        if (action_is_for_host(action)) {
                choice->members = (Members){ 1, { SLOT_ROOT } };
                return why_not_permitted(context, search->incident, search->index, index, SLOT_ROOT, false);
        }
        for (const Slot *slot = among->slots; slot < among->slots + among->count; slot++) {
                Reason reason = why_not(search, step, index, *slot);

                /* While some are still to leave, no others are asked to. */
                if (action->type == ACTION_TERMINATE && ending_of(context, search->incident, *slot))
                        return SPENT;
                if (reason == REASON_OK)
                        choice->members.slots[choice->members.count++] = *slot;
                first = first ?: reason;
        }
        if (choice->members.count == 0)
                return first ?: SPENT;
        if (action_removes(action))
                keep_fewest_to_end(search, choice);
        if (!(action_effects(action) & EFFECT_CAPS))
                return REASON_OK;
        if (step < search->rule->n_steps || type_of(search->incident)->is_rate)
                return search->incident->budget.is_standstill
                               ? SPENT
                               : throttle_plan(context, search->incident, search->index, index,
                                               &choice->members, choice->deficit, &choice->plan);
        throttle_plan_standstill(context, search->incident, &choice->members, &choice->plan);
        return choice->plan.has_newcomers || !search->incident->budget.is_standstill ? REASON_OK : SPENT;
}

static bool choose_hard_limit(const StepSearch *search, const Members *among, Choice *choice) {
        const Context *context = search->context;
        const ResourceType *type = type_of(search->incident);

        choice->action = config_built_in_action(context->view.config, ACTION_THROTTLE);
        choice->members.count = 0;
        for (const Slot *slot = among->slots; slot < among->slots + among->count && !type->is_rate; slot++)
                if (has_come_back(context, search->incident, *slot) &&
                    may_set_hard_limit(context, search->incident, search->index, choice->action, *slot) &&
                    type->why_futile(&context->view, &search->blame->shortage, among, *slot, EFFECT_ENDS,
                                     false) == REASON_OK)
                        choice->members.slots[choice->members.count++] = *slot;
        choice->is_hard_limit = choice->members.count > 0;
        if (choice->is_hard_limit)
                keep_fewest_to_end(search, choice);
        return choice->is_hard_limit;
}

static void note_skip(StepSearch *search, unsigned action, Reason reason) {
        search->skipped[search->n_skipped].action = action;
        search->skipped[search->n_skipped++].reason = reason;
}

static unsigned action_of_step(const StepSearch *search, unsigned step) {
        const Rule *rule = search->rule;

        return step < rule->n_steps ? rule->steps[step]
                                    : config_built_in_action(search->context->view.config,
                                                             instead_of_ending[step - rule->n_steps]);
}

/* Returns the step that holds the growers still, or else the ending, whose choice is then left as it is. */
static unsigned stop_growers_before(StepSearch *search, unsigned ending, Choice *choice) {
        for (unsigned step = search->rule->n_steps; step < search->rule->n_steps + STEPS_INSTEAD_OF_ENDING;
             step++) {
                Choice hold = *choice;

                if (choose(search, step, action_of_step(search, step), &search->blame->members, &hold) ==
                    REASON_OK) {
                        note_skip(search, choice->action, REASON_KILL_LIMIT);
                        *choice = hold;
                        return step;
                }
        }
        return ending;
}

unsigned step_search_run(StepSearch *search, Choice *choice) {
        const Rule *rule = search->rule;
        const Members none = { 0 },
                      *blamed = search->blame->reason == REASON_OK ? &search->blame->members : &none;

        for (unsigned step = 0;
             step < rule->n_steps + (search->unendable.count > 0 ? STEPS_INSTEAD_OF_ENDING : 0); step++) {
                bool is_listed = step < rule->n_steps;
                unsigned action = action_of_step(search, step);

                if (is_listed && (effects_at(search, step) & EFFECT_ENDS) &&
                    choose_hard_limit(search, blamed, choice))
                        return step;
                Reason reason = choose(search, step, action, is_listed ? blamed : &search->unendable, choice);

                if (reason == REASON_OK)
                        return action_removes(action_at(search->context, action)) &&
                                               growers_outnumber_kill_limit(search)
                                       ? stop_growers_before(search, step, choice)
                                       : step;
                if (reason == SPENT || reason == REASON_STEADY || (!is_listed && reason != REASON_NOT_NAMED))
                        continue;
                note_skip(search, action, reason);
        }
        return SEARCH_STEPS_MAX;
}
