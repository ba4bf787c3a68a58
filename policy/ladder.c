/* SPDX-License-Identifier: MIT */

#include "policy/ladder.h"

#include <float.h>

#include "policy/events.h"
#include "policy/hard_limit.h"
#include "policy/permission.h"
#include "policy/release.h"
#include "policy/step.h"

/* Where an ending is called for and cannot be had, these are tried, listed or not. */
static const ActionType instead_of_ending[] = { ACTION_FREEZE, ACTION_THROTTLE };

#define LADDER_MAX (STEPS_MAX + ELEMENTSOF(instead_of_ending))

typedef struct Climb {
        const Context *context;
        Incident *incident;
        const Blame *blame;
        unsigned index; /* the rule's */
        const Rule *rule;
        Members unendable;
        bool is_at_kill_limit;
        unsigned n_skipped;
        struct {
                unsigned action;
                Reason reason;
        } skipped[LADDER_MAX];
} Climb;

static unsigned effects_at(const Climb *climb, unsigned step) {
        return action_effects(action_at(climb->context, climb->rule->steps[step]));
}

static bool may_end_from(const Context *context, const Incident *incident, unsigned index, unsigned step,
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
static bool growers_outnumber_kill_limit(const Climb *climb) {
        const Shortage *shortage = &climb->blame->shortage;

        return shortage->measure == BY_GROWTH && shortage->finding->symptom.sufferer != SLOT_NONE &&
               climb->blame->members.count > rule_kills_left(&climb->context->rules[climb->index],
                                                             climb->rule, climb->context->view.now_usec);
}

/* So little of its use is left that stopping it altogether would change nothing. */
static bool is_throttled_to_a_sliver(const Climb *climb, Slot slot) {
        const View *view = &climb->context->view;
        const Budget *budget = &climb->incident->budget;

        return budget->is_set && type_of(climb->incident)->is_rate &&
               budget->limit.amount <= NEGLIGIBLE * budget->unheld.amount &&
               is_held_within(view->held, view->cgroups, slot, HELD_THROTTLED);
}

bool ladder_is_spent_for_watched(const Context *context, const Incident *incident) {
        for (unsigned rule = 0; rule < context->view.config->n_rules; rule++)
                if (!rule_watches_host(rule_at(context, rule)) &&
                    rule_at(context, rule)->pick != PICK_NEWEST && is_short_for(context, incident, rule) &&
                    incident->parts[rule].exhausted_usec >= incident->parts[rule].short_since_usec)
                        return true;
        return false;
}

static Reason why_futile(const Climb *climb, unsigned step, const Action *action, Slot slot) {
        const View *view = &climb->context->view;
        const ResourceType *type = type_of(climb->incident);
        unsigned effects = action_effects(action);
        bool may_end = ((effects & EFFECT_STOPS) || action->type == ACTION_EVICT) &&
                       may_end_from(climb->context, climb->incident, climb->index, step + 1, slot) &&
                       (action_removes(action) || !growers_outnumber_kill_limit(climb));

        if (action_types[action->type].is_for_user)
                return must_hurry(climb->context, climb->incident) && climb->rule->n_steps > 1
                               ? REASON_NO_TIME
                               : REASON_OK;
        if ((effects & EFFECT_STOPS) && is_throttled_to_a_sliver(climb, slot))
                return REASON_NEGLIGIBLE;
        /* "newest" freezes jobs so that the others can finish and give their memory back. */
        if (effects == EFFECT_STOPS && climb->rule->pick == PICK_NEWEST && !type->is_rate)
                return !another_job_runs(view, climb->index, slot)                    ? REASON_LAST_RUNNING
                       : ladder_is_spent_for_watched(climb->context, climb->incident) ? REASON_FREES_NOTHING
                                                                                      : REASON_OK;
        /* In place of an ending, a throttle is a freeze by other means. */
        if (step >= climb->rule->n_steps && (effects & EFFECT_CAPS) && !type->is_rate)
                effects = EFFECT_STOPS;
        if (action->type == ACTION_EVICT && !type->is_rate)
                effects = EFFECT_ENDS;
        Reason reason = type->why_futile(view, &climb->blame->shortage, &climb->blame->members, slot, effects,
                                         may_end);
        /* A pod's tmpfs goes with it. */
        if (action->type == ACTION_EVICT && reason == REASON_SHARED_MEMORY)
                reason = REASON_OK;
        if (reason != REASON_OK || !may_end || !action_removes(action) || action->type == ACTION_KILL)
                return reason;
        if (must_hurry(climb->context, climb->incident))
                return REASON_NO_TIME;
        return action->type == ACTION_TERMINATE && may_pass_for_finished(view, climb->index, slot)
                       ? REASON_CLEAN_EXIT
                       : REASON_OK;
}

static Reason why_not(Climb *climb, unsigned step, unsigned index, Slot slot) {
        const Action *action = action_at(climb->context, index);
        Reason futile = why_futile(climb, step, action, slot);
        Reason refused = why_not_permitted(climb->context, climb->incident, climb->index, index, slot,
                                           step >= climb->rule->n_steps);

        if (!action_removes(action))
                return refused ?: futile;
        if (futile == REASON_STEADY)
                return futile;
        if (futile == REASON_SHARED_MEMORY || futile == REASON_UNTESTED ||
            (futile == REASON_OK && (refused == REASON_NOT_ALLOWED || refused == REASON_KILL_LIMIT ||
                                     has_failed_to_end(climb->context, climb->incident, slot))))
                members_add(&climb->unendable, slot);
        climb->is_at_kill_limit |= refused == REASON_KILL_LIMIT && futile == REASON_OK;
        return refused ?: futile;
}

static bool is_stopped(const Climb *climb, Slot slot) {
        const Context *context = climb->context;

        FOREACH_HOLD(hold, context->holds)
                if (is_standstill(context, hold) && hold->slot != SLOT_NONE &&
                    slot_is_within(context->view.cgroups, slot, hold->slot))
                        return true;
        return is_frozen(&context->view, slot);
}

static void put_greatest_taker_at(const Climb *climb, Members *members, unsigned at) {
        const ResourceType *type = type_of(climb->incident);
        double most = -DBL_MAX;
        unsigned greatest = at;
        Slot was = members->slots[at];

        for (unsigned i = at; type->taken && i < members->count; i++) {
                double taken = type->taken(&climb->context->view, &climb->blame->shortage, members->slots[i],
                                           is_stopped(climb, members->slots[i]));

                greatest = taken > most ? i : greatest;
                most = larger(most, taken);
        }
        members->slots[at] = members->slots[greatest];
        members->slots[greatest] = was;
}

/* Those that have been asked to leave come first, and then only as many as cover the deficit. */
static void keep_fewest_to_end(const Climb *climb, Choice *choice) {
        const Context *context = climb->context;
        const ResourceType *type = type_of(climb->incident);
        unsigned n_allowed = choice->is_hard_limit ? MEMBERS_MAX
                                                   : rule_kills_left(&context->rules[climb->index],
                                                                     climb->rule, context->view.now_usec),
                 count = 0;
        Members *members = &choice->members;
        double freed = 0,
               needed = climb->blame->shortage.deficit - climb->blame->shortage.excess_margin_bytes;

        for (unsigned i = 0; i < members->count; i++)
                if (ending_of(context, climb->incident, members->slots[i]))
                        members->slots[count++] = members->slots[i];
        while (count == 0 || (freed > 0 && freed < needed && count < min_u64(members->count, n_allowed))) {
                put_greatest_taker_at(climb, members, count);
                freed += type->freed && action_at(context, choice->action)->type != ACTION_EVICT
                                 ? type->freed(&context->view, members->slots[count])
                                 : 0;
                count++;
        }
        members->count = count;
}

/* OK, with the members that it can be taken on; or else the chief one's reason. */
static Reason choose(Climb *climb, unsigned step, unsigned index, const Members *among, Choice *choice) {
        const Context *context = climb->context;
        const Action *action = action_at(context, index);
        Reason first = REASON_OK;

        choice->action = index;
        choice->members.count = 0;
        if (action_is_for_host(action)) {
                choice->members = (Members){ 1, { SLOT_ROOT } };
                return why_not_permitted(context, climb->incident, climb->index, index, SLOT_ROOT, false);
        }
        for (const Slot *slot = among->slots; slot < among->slots + among->count; slot++) {
                Reason reason = why_not(climb, step, index, *slot);

                /* While some are still to leave, no others are asked to. */
                if (action->type == ACTION_TERMINATE && ending_of(context, climb->incident, *slot))
                        return SPENT;
                if (reason == REASON_OK)
                        choice->members.slots[choice->members.count++] = *slot;
                first = first ?: reason;
        }
        if (choice->members.count == 0)
                return first ?: SPENT;
        if (action_removes(action))
                keep_fewest_to_end(climb, choice);
        if (!(action_effects(action) & EFFECT_CAPS))
                return REASON_OK;
        if (step < climb->rule->n_steps || type_of(climb->incident)->is_rate)
                return climb->incident->budget.is_standstill
                               ? SPENT
                               : throttle_plan(context, climb->incident, climb->index, index,
                                               &choice->members, choice->deficit, &choice->plan);
        throttle_plan_standstill(context, climb->incident, &choice->members, &choice->plan);
        return choice->plan.has_newcomers || !climb->incident->budget.is_standstill ? REASON_OK : SPENT;
}

static bool choose_hard_limit(const Climb *climb, const Members *among, Choice *choice) {
        const Context *context = climb->context;
        const ResourceType *type = type_of(climb->incident);

        choice->action = config_built_in_action(context->view.config, ACTION_THROTTLE);
        choice->members.count = 0;
        for (const Slot *slot = among->slots; slot < among->slots + among->count && !type->is_rate; slot++)
                if (has_come_back(context, climb->incident, *slot) &&
                    may_set_hard_limit(context, climb->incident, climb->index, choice->action, *slot) &&
                    type->why_futile(&context->view, &climb->blame->shortage, among, *slot, EFFECT_ENDS,
                                     false) == REASON_OK)
                        choice->members.slots[choice->members.count++] = *slot;
        choice->is_hard_limit = choice->members.count > 0;
        if (choice->is_hard_limit)
                keep_fewest_to_end(climb, choice);
        return choice->is_hard_limit;
}

static void note_skip(Climb *climb, unsigned action, Reason reason) {
        climb->skipped[climb->n_skipped].action = action;
        climb->skipped[climb->n_skipped++].reason = reason;
}

static unsigned action_of_step(const Climb *climb, unsigned step) {
        const Rule *rule = climb->rule;

        return step < rule->n_steps ? rule->steps[step]
                                    : config_built_in_action(climb->context->view.config,
                                                             instead_of_ending[step - rule->n_steps]);
}

/* Returns the step that holds the growers still, or else the ending, whose choice is then left as it is. */
static unsigned stop_growers_before(Climb *climb, unsigned ending, Choice *choice) {
        for (unsigned step = climb->rule->n_steps;
             step < climb->rule->n_steps + ELEMENTSOF(instead_of_ending); step++) {
                Choice hold = *choice;

                if (choose(climb, step, action_of_step(climb, step), &climb->blame->members, &hold) ==
                    REASON_OK) {
                        note_skip(climb, choice->action, REASON_KILL_LIMIT);
                        *choice = hold;
                        return step;
                }
        }
        return ending;
}

/* Returns the step, or LADDER_MAX if there is none. */
static unsigned find_step(Climb *climb, Choice *choice) {
        const Rule *rule = climb->rule;
        const Members none = { 0 },
                      *blamed = climb->blame->reason == REASON_OK ? &climb->blame->members : &none;

        for (unsigned step = 0;
             step < rule->n_steps + (climb->unendable.count > 0 ? ELEMENTSOF(instead_of_ending) : 0);
             step++) {
                bool is_listed = step < rule->n_steps;
                unsigned action = action_of_step(climb, step);

                if (is_listed && (effects_at(climb, step) & EFFECT_ENDS) &&
                    choose_hard_limit(climb, blamed, choice))
                        return step;
                Reason reason = choose(climb, step, action, is_listed ? blamed : &climb->unendable, choice);

                if (reason == REASON_OK)
                        return action_removes(action_at(climb->context, action)) &&
                                               growers_outnumber_kill_limit(climb)
                                       ? stop_growers_before(climb, step, choice)
                                       : step;
                if (reason == SPENT || reason == REASON_STEADY || (!is_listed && reason != REASON_NOT_NAMED))
                        continue;
                note_skip(climb, action, reason);
        }
        return LADDER_MAX;
}

static void tell_skips(const Climb *climb) {
        Incident *incident = climb->incident;

        for (unsigned i = 0; i < climb->n_skipped; i++) {
                unsigned action = climb->skipped[i].action;
                Reason reason = climb->skipped[i].reason;

                if (incident->told_skips[action] & BIT(reason))
                        continue;
                Event event =
                        action_event(climb->context, incident, climb->index, action, EVENT_SKIPPED, reason);
                incident->told_skips[action] |= BIT(reason);
                list_members(climb->context, &event, &climb->blame->members);
                emit(climb->context, &event);
        }
}

/* It is being evicted, another incident is ending it, or it waits for its turn: nothing has run out. */
static bool is_being_dealt_with(const Climb *climb, Slot slot) {
        const View *view = &climb->context->view;

        return eviction_of(climb->context, climb->incident, slot) ||
               (!ending_of(climb->context, climb->incident, slot) &&
                is_held_or_above(view->held, view->cgroups, slot, HELD_ENDING)) ||
               (climb->rule->pick == PICK_NEWEST && !type_of(climb->incident)->is_rate &&
                is_frozen(view, slot));
}

/* For a while, blame looks past those that no step can help against. One that failed is tried again as soon
 * as it may be. */
static void give_up(const Climb *climb) {
        const Context *context = climb->context;
        const Members *members = &climb->blame->members;
        uint64_t now_usec = context->view.now_usec,
                 rest_usec = min_u64(HALF * RECENT_USEC, climb->rule->release_after_usec);

        climb->incident->parts[climb->index].exhausted_usec = now_usec;
        FOREACH_HOLD_OF(hold, context, climb->incident)
                if (hold->barred_until_usec > now_usec && hold->action < ACTIONS_MAX)
                        rest_usec = min_u64(rest_usec, hold->barred_until_usec - now_usec);
        for (unsigned i = 0; i < members->count; i++) {
                Hold *ending = ending_of(context, climb->incident, members->slots[i]);

                /* It has outstayed every signal that we may send: holding it no longer delays an exit. */
                if (ending && ending->rule == climb->index)
                        ending->count = 0;
                pass_over(context, climb->incident, climb->index, members->slots[i], rest_usec);
        }
}

bool ladder_freeze_has_failed(const Context *context, const Incident *incident, const Blame *blame) {
        const ResourceType *type = type_of(incident);
        const Members *members = &blame->members;
        unsigned rule = blame->shortage.finding->symptom.rule;

        if (!type->freeze_falls_short || blame->reason != REASON_OK || !incident->step.stall_was_mild ||
            incident->step.since_usec < incident->parts[rule].short_since_usec ||
            action_at(context, incident->step.action)->type != ACTION_FREEZE)
                return false;
        for (const Slot *slot = members->slots; slot < members->slots + members->count; slot++)
                if (!is_frozen(&context->view, *slot) ||
                    !type->freeze_falls_short(&context->view, &blame->shortage, members, *slot) ||
                    !may_end_from(context, incident, rule, 0, *slot))
                        return false;
        return true;
}

static bool needs_patience(const Climb *climb, const Choice *choice) {
        const ResourceType *type = type_of(climb->incident);
        const Incident *incident = climb->incident;

        return type->is_doubtful && !incident->budget.is_set && choice->members.slots[0] != SLOT_ROOT &&
               climb->context->view.now_usec - incident->parts[climb->index].short_since_usec <
                       2 * climb->rule->step_after_usec &&
               !ladder_freeze_has_failed(climb->context, incident, climb->blame) &&
               type->is_doubtful(&climb->blame->shortage, climb->blame->use_share,
                                 choice->is_hard_limit ||
                                                 action_removes(action_at(climb->context, choice->action))
                                         ? EFFECT_ENDS
                                         : action_effects(action_at(climb->context, choice->action)));
}

void ladder_climb(const Context *context, Incident *incident, const Blame *blame) {
        const Symptom *symptom = &blame->shortage.finding->symptom;
        Climb climb = { .context = context,
                        .incident = incident,
                        .blame = blame,
                        .index = symptom->rule,
                        .rule = rule_at(context, symptom->rule) };
        Choice choice = { .rule = symptom->rule,
                          .stall_is_mild = blame->shortage.is_mild,
                          .deficit = blame->shortage.deficit,
                          .time_left_usec = blame->shortage.time_left_usec };
        Sufferer earlier = incident->sufferer;

        incident->sufferer = (Sufferer){ .slot = symptom->sufferer };
        if (symptom->sufferer != SLOT_NONE)
                incident->sufferer =
                        (Sufferer){ symptom->sufferer, context->view.cgroups[symptom->sufferer].id,
                                    symptom->condition->resource, symptom->condition->kind,
                                    threshold_share(symptom->condition) };

        unsigned step = find_step(&climb, &choice);
        bool is_found = step < LADDER_MAX;
        if (!is_found || needs_patience(&climb, &choice)) {
                incident->sufferer = earlier;
                if (is_found || blame->reason != REASON_OK)
                        return;
        }
        tell_skips(&climb);
        /* A rule that ends with a warning has said all that it was meant to. */
        if (!is_found &&
            action_types[action_at(context, climb.rule->steps[climb.rule->n_steps - 1])->type].is_for_user)
                return;
        /* With no danger, or while the last resort waits for an eviction, an ending is only put off. */
        if (!is_found &&
            (blame->shortage.is_no_danger || (rule_only_ends(context->view.config, climb.rule) &&
                                              eviction_of(context, incident, blame->members.slots[0]))))
                return;
        if (step >= climb.rule->n_steps && !is_being_dealt_with(&climb, blame->members.slots[0]) &&
            (!is_found || climb.is_at_kill_limit ||
             has_failed_to_end(context, incident, choice.members.slots[0])))
                tell_exhausted(context, incident, &blame->members,
                               climb.is_at_kill_limit ? REASON_KILL_LIMIT : REASON_NO_STEP_LEFT);
        if (!is_found)
                give_up(&climb);
        else if (!step_take(context, incident, &choice))
                tell_exhausted(context, incident, &blame->members, REASON_TOO_MANY_HOLDS);
        else if (step >= climb.rule->n_steps && symptom->is_beside_claims)
                incident->awaits_test |= !context->view.claimed->is_tested;
}

bool ladder_force_next(const Context *context, Incident *incident, const Hold *hold) {
        const Rule *rule = rule_at(context, hold->rule);
        Members held = hold->is_on_parent ? incident->members : (Members){ 1, { hold->slot } };
        Choice choice = { .rule = hold->rule };
        bool is_later = false;

        for (unsigned step = 0; step < rule->n_steps && hold->slot != SLOT_NONE; step++) {
                const Action *action = action_at(context, choice.action = rule->steps[step]);

                for (unsigned i = 0; is_later && i < held.count && !(action_effects(action) & EFFECT_CAPS);
                     i++)
                        if (action_is_for_host(action) == (hold->slot == SLOT_ROOT) &&
                            slot_is_within(context->view.cgroups, held.slots[i], hold->slot) &&
                            (hold->slot == SLOT_ROOT ||
                             (context->view.cgroups[held.slots[i]].inherited.whole_for & BIT(hold->rule))) &&
                            !(choice.members.count > 0 && action_removes(action)) &&
                            why_not_permitted(context, incident, hold->rule, choice.action, held.slots[i],
                                              false) == REASON_OK)
                                choice.members.slots[choice.members.count++] = held.slots[i];
                if (choice.members.count > 0)
                        return step_take(context, incident, &choice);
                is_later |= choice.action == hold->action;
        }
        return false;
}
