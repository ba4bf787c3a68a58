/* SPDX-License-Identifier: MIT */

#include "policy/ladder.h"

#include "policy/events.h"
#include "policy/freeze_trial.h"
#include "policy/permission.h"
#include "policy/release.h"
#include "policy/step_search.h"

static void tell_skips(const StepSearch *search) {
        Incident *incident = search->incident;

        for (unsigned i = 0; i < search->n_skipped; i++) {
                unsigned action = search->skipped[i].action;
                Reason reason = search->skipped[i].reason;

                if (incident->told_skips[action] & BIT(reason))
                        continue;
                Event event =
                        action_event(search->context, incident, search->index, action, EVENT_SKIPPED, reason);
                incident->told_skips[action] |= BIT(reason);
                list_members(search->context, &event, &search->blame->members);
                emit(search->context, &event);
        }
}

/* It is being evicted, another incident is ending it, or it waits for its turn: nothing has run out. */
static bool is_being_dealt_with(const StepSearch *search, Slot slot) {
        const View *view = &search->context->view;

        return eviction_of(search->context, search->incident, slot) ||
               (!ending_of(search->context, search->incident, slot) &&
                is_held_or_above(view->held, view->cgroups, slot, HELD_ENDING)) ||
               (search->rule->pick == PICK_NEWEST && !type_of(search->incident)->is_rate &&
                is_frozen(view, slot));
}

/* For a while, blame looks past those that no step can help against. One that failed is tried again as soon
 * as it may be. */
static void give_up(const StepSearch *search) {
        const Context *context = search->context;
        const Members *members = &search->blame->members;
        uint64_t now_usec = context->view.now_usec,
                 rest_usec = min_u64(HALF * RECENT_USEC, search->rule->release_after_usec);

        search->incident->parts[search->index].exhausted_usec = now_usec;
        FOREACH_HOLD_OF(hold, context, search->incident)
                if (hold->barred_until_usec > now_usec && hold->action < ACTIONS_MAX)
                        rest_usec = min_u64(rest_usec, hold->barred_until_usec - now_usec);
        for (unsigned i = 0; i < members->count; i++) {
                Hold *ending = ending_of(context, search->incident, members->slots[i]);

                /* It has outstayed every signal that we may send: holding it no longer delays an exit. */
                if (ending && ending->rule == search->index)
                        ending->count = 0;
                pass_over(context, search->incident, search->index, members->slots[i], rest_usec);
        }
}

bool ladder_freeze_has_failed(const Context *context, const Incident *incident, const Blame *blame) {
        const ResourceType *type = type_of(incident);
        const Members *members = &blame->members;
        unsigned rule = blame->shortage.finding->symptom.rule;

        if (!type->freeze_falls_short || blame->reason != REASON_OK ||
            !freeze_trial_may_fail(context, incident, rule))
                return false;
        for (const Slot *slot = members->slots; slot < members->slots + members->count; slot++)
                if (!is_frozen(&context->view, *slot) ||
                    !type->freeze_falls_short(&context->view, &blame->shortage, members, *slot) ||
                    !may_end_from(context, incident, rule, 0, *slot))
                        return false;
        return true;
}

static bool needs_patience(const StepSearch *search, const Choice *choice) {
        const ResourceType *type = type_of(search->incident);
        const Incident *incident = search->incident;
        const Shortage *shortage = &search->blame->shortage;
        const Action *action = action_at(search->context, choice->action);
        bool ends = choice->is_hard_limit || action_removes(action);

        if (shortage->is_slight &&
            (ends || (action->type == ACTION_FREEZE &&
                      freeze_trial_is_spent(search->context, incident, search->index))))
                return true;
        return type->is_doubtful && !incident->budget.is_set && choice->members.slots[0] != SLOT_ROOT &&
               incident->parts[search->index].past_slight_usec < 2 * search->rule->step_after_usec &&
               !ladder_freeze_has_failed(search->context, incident, search->blame) &&
               type->is_doubtful(shortage, search->blame->use_share,
                                 ends ? EFFECT_ENDS : action_effects(action));
}

void ladder_climb(const Context *context, Incident *incident, const Blame *blame) {
        const Symptom *symptom = &blame->shortage.finding->symptom;
        StepSearch search = { .context = context,
                              .incident = incident,
                              .blame = blame,
                              .index = symptom->rule,
                              .rule = rule_at(context, symptom->rule) };
        Choice choice = { .rule = symptom->rule,
                          .deficit = blame->shortage.deficit,
                          .time_left_usec = blame->shortage.time_left_usec };
        Sufferer earlier = incident->sufferer;

        incident->sufferer = (Sufferer){ .slot = symptom->sufferer };
        if (symptom->sufferer != SLOT_NONE)
                incident->sufferer =
                        (Sufferer){ symptom->sufferer, context->view.cgroups[symptom->sufferer].id,
                                    symptom->condition->resource, symptom->condition->kind,
                                    threshold_share(symptom->condition) };

        unsigned step = step_search_run(&search, &choice);
        bool is_found = step < SEARCH_STEPS_MAX;
        if (!is_found || needs_patience(&search, &choice)) {
                incident->sufferer = earlier;
                if (is_found || blame->reason != REASON_OK)
                        return;
        }
        tell_skips(&search);
        /* A rule that ends with a warning has said all that it was meant to. */
        if (!is_found &&
            action_types[action_at(context, search.rule->steps[search.rule->n_steps - 1])->type].is_for_user)
                return;
        /* With no danger, or while the last resort waits for an eviction, an ending is only put off. */
        if (!is_found &&
            (blame->shortage.is_no_danger || (rule_only_ends(context->view.config, search.rule) &&
                                              eviction_of(context, incident, blame->members.slots[0]))))
                return;
        if (step >= search.rule->n_steps && !is_being_dealt_with(&search, blame->members.slots[0]) &&
            (!is_found || search.is_at_kill_limit ||
             has_failed_to_end(context, incident, choice.members.slots[0])))
                tell_exhausted(context, incident, &blame->members,
                               search.is_at_kill_limit ? REASON_KILL_LIMIT : REASON_NO_STEP_LEFT);
        if (!is_found) {
                give_up(&search);
                return;
        }
        choice.trial = freeze_trial_plan(context, incident, &blame->shortage, &choice);
        if (!step_take(context, incident, &choice))
                tell_exhausted(context, incident, &blame->members, REASON_TOO_MANY_HOLDS);
        else if (step >= search.rule->n_steps && symptom->is_beside_claims)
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
