/* SPDX-License-Identifier: MIT */

#include "policy/permission.h"

#include "common/model/runtime_layout.h"
#include "policy/eviction.h"
#include "policy/step.h"

static const Hold *find(const Context *context, const Incident *incident, unsigned action, Slot slot) {
        return context->view.held->own[slot]
                       ? hold_find(context->holds, index_of(context, incident), action, slot)
                       : NULL;
}

bool has_failed_to_end(const Context *context, const Incident *incident, Slot slot) {
        unsigned n_failures = 0;

        if (context->view.held->own[slot])
                FOREACH_HOLD_OF(hold, context, incident)
                        n_failures += hold->slot == slot ? hold->n_failures : 0;
        return n_failures >= STRIKES;
}

static unsigned position_in(const Rule *rule, unsigned action) {
        unsigned step = 0;

        while (step < rule->n_steps && rule->steps[step] != action)
                step++;
        return step;
}

/* An eviction takes its time, and only that target's ladder waits. A frozen pod could not leave. */
static bool eviction_bars(const Context *context, const Incident *incident, unsigned rule, unsigned action,
                          Slot slot) {
        const Hold *eviction = eviction_of(context, incident, slot);

        /* Nothing comes after the last resort. */
        if (must_hurry(context, incident) && rule_only_ends(context->view.config, rule_at(context, rule)) &&
            (action_effects(action_at(context, action)) & EFFECT_ENDS))
                return false;
        return eviction && eviction->rule == rule &&
               (position_in(rule_at(context, rule), action) >=
                        position_in(rule_at(context, rule), eviction->action) ||
                (eviction->count > 0 && (action_effects(action_at(context, action)) & EFFECT_STOPS)));
}

static Reason why_barred(const Context *context, const Incident *incident, unsigned action, Slot slot,
                         bool is_urgent) {
        for (Slot up = slot; up != SLOT_NONE; up = context->view.cgroups[up].parent) {
                const Hold *hold = find(context, incident, action, up);

                if (hold && context->view.now_usec < hold->barred_until_usec &&
                    (up == slot || hold->bars_members) &&
                    !(is_urgent && hold->bar_reason == REASON_HOLD_LIMIT))
                        return hold->bar_reason == REASON_HOLD_LIMIT ? SPENT : hold->bar_reason;
        }
        return REASON_OK;
}

/* Only a system service is known to be one workload. Anything else may hold an editor and a package manager.
 */
static bool may_be_a_login(const View *view, unsigned rule, Slot slot) {
        const Cgroup *cgroup = &view->cgroups[slot];

        return is_unnamed(view, rule, slot) &&
               (!(cgroup->traits & TRAIT_SERVICE) || cgroup->inherited.is_subdivided);
}

bool may_pass_for_finished(const View *view, unsigned rule, Slot slot) {
        const Cgroup *cgroup = &view->cgroups[slot];
        uint8_t traits = may_be_a_login(view, rule, slot) ? cgroup->traits : cgroup->inherited.traits;

        return (traits & TRAIT_CONTAINER) &&
               !(cgroup->identity && cgroup->identity->restart == RESTART_ALWAYS);
}

static Reason why_not_end(const Context *context, const Incident *incident, unsigned rule,
                          const Action *action, Slot slot) {
        const View *view = &context->view;

        /* Each new attempt would thaw it, and let it grow some more. */
        if (is_frozen(view, slot) && has_failed_to_end(context, incident, slot))
                return SPENT;
        if (action->scope == SCOPE_AUTO && !type_of(incident)->freed && may_be_a_login(view, rule, slot))
                return REASON_NOT_NAMED;
        if (ending_of(context, incident, slot))
                return action->type == ACTION_TERMINATE ? SPENT : REASON_OK;
        return rule_kills_left(&context->rules[rule], rule_at(context, rule), view->now_usec) == 0 &&
                               !is_counted_as_ended(context, incident, slot)
                       ? REASON_KILL_LIMIT
                       : REASON_OK;
}

static Reason why_not_hold(const View *view, unsigned rule, const Action *action, Slot slot, bool is_urgent) {
        uint8_t traits = view->cgroups[slot].inherited.traits;
        bool freezes = action_effects(action) & EFFECT_STOPS;

        if (is_held_or_above(view->held, view->cgroups, slot, HELD_ENDING) || is_frozen(view, slot))
                return SPENT;
        /* Its runtime would not know, so only a rule that lists the step may do that. */
        if (is_urgent && freezes && (traits & TRAIT_CONTAINER))
                return SPENT;
        if ((is_urgent || (freezes && !action->force)) && may_be_a_login(view, rule, slot))
                return REASON_NOT_NAMED;
        if (freezes && !action->force && (traits & (TRAIT_WATCHDOG | TRAIT_POD)))
                return traits & TRAIT_WATCHDOG ? REASON_WATCHDOG : REASON_POD;
        return REASON_OK;
}

Reason why_not_permitted(const Context *context, const Incident *incident, unsigned rule, unsigned index,
                         Slot slot, bool is_urgent) {
        const View *view = &context->view;
        const Action *action = action_at(context, index);
        const Hold *hold = find(context, incident, index, slot);
        unsigned effects = action_effects(action), count = hold ? hold->count : 0;

        if (action_types[action->type].is_for_user && path_user_id(view->cgroups[slot].path) < 0)
                return SPENT;
        if (slot != SLOT_ROOT && !(view->cgroups[slot].inherited.allowed_actions & BIT(index)))
                return REASON_NOT_ALLOWED;
        Reason barred = why_barred(context, incident, index, slot, is_urgent);
        if (barred != REASON_OK || eviction_bars(context, incident, rule, index, slot))
                return barred ?: SPENT;
        if (action->type == ACTION_EVICT && count == 0)
                return rule_kills_left(&context->rules[rule], rule_at(context, rule), view->now_usec) == 0
                               ? REASON_KILL_LIMIT
                               : why_not_evict(view, rule, index, slot);
        if (effects & EFFECT_ENDS)
                return why_not_end(context, incident, rule, action, slot);
        if (effects & (EFFECT_CAPS | EFFECT_STOPS))
                return hold && hold_is_hard_limit(hold) ? SPENT
                                                        : why_not_hold(view, rule, action, slot, is_urgent);
        return count >= action->max_repeat ? SPENT : REASON_OK;
}

/* The kernel will kill it at that limit, so the rule must be allowed to, its kill-limit apart. */
bool may_set_hard_limit(const Context *context, const Incident *incident, unsigned index, unsigned throttle,
                        Slot slot) {
        const Rule *rule = rule_at(context, index);

        if (!(context->view.cgroups[slot].inherited.allowed_actions & BIT(throttle)) ||
            why_barred(context, incident, throttle, slot, true) != REASON_OK ||
            ending_of(context, incident, slot))
                return false;
        for (const unsigned *step = rule->steps; step < rule->steps + rule->n_steps; step++) {
                if (action_at(context, *step)->type != ACTION_KILL)
                        continue;
                Reason reason = why_not_permitted(context, incident, index, *step, slot, false);
                return reason == REASON_OK || reason == REASON_KILL_LIMIT;
        }
        return false;
}
