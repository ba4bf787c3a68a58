/* SPDX-License-Identifier: MIT */
#include "policy/eviction.h"

#include <string.h>

#include "common/model/effect.h"
#include "policy/hold.h"
#include "policy/operator.h"
#include "policy/step.h"

Reason why_not_evict(const Turn *turn, const Hold *hold, const Action *action) {
        const Cgroup *target = &turn->cgroups[hold->slot];
        Slot pod = hold->slot;

        if (!target->identity || !target->identity->names.pod[0])
                return REASON_NOT_A_POD;
        while (strlen(turn->cgroups[pod].path) > target->identity->pod_length && pod != SLOT_ROOT)
                pod = turn->cgroups[pod].parent;
        if (operator_spares(turn, pod))
                return REASON_RELEASED;

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                const Cgroup *cgroup = &turn->cgroups[slot];
                const Membership *membership = &cgroup->membership;

                /* The runtime's monitor lives in the pod too, and goes with it. */
                if (!cgroup->identity || (slot != pod && cgroup->identity->container_length == 0) ||
                    !slot_is_within(turn->cgroups, slot, pod))
                        continue;
                if ((cgroup->traits & TRAIT_UNTOUCHABLE) || (membership->groups & BIT(GROUP_NEVER)) ||
                    ((membership->groups & BIT(GROUP_PROTECTED)) &&
                     !(membership->offered_to & BIT(turn->index))))
                        return REASON_REFUSED;
                if (!(membership->allowed_actions & BIT(action - turn->policy->config->actions)))
                        return REASON_NOT_ALLOWED;
        }
        return REASON_OK;
}

void eviction_begin(Hold *hold, unsigned step, uint32_t token) {
        hold->evict_token = token;
        hold->evict_step = step;
        /* The daemon answers every order, by a timeout if need be. */
        hold->evicting_until_usec = USEC_NEVER;
}

void eviction_follow(const Turn *turn, Hold *hold) {
        const Frame *frame = turn->frame;

        for (const Result *result = frame->results; result < frame->results + frame->n_results; result++) {
                if (hold->evict_token == 0 || result->token != hold->evict_token)
                        continue;
                const Action *action = step_action(turn->policy->config, turn->rule, hold->evict_step);

                hold->evict_token = 0;
                if (result->outcome == OUTCOME_DONE) {
                        count_kill(turn);
                        hold->evicting_until_usec = turn->now_usec + action->wait_usec;
                        if (hold->freeze_token != 0)
                                hold_release_step(turn, hold, hold->freeze_step, REASON_ENDING);
                        continue;
                }
                hold->repeats[hold->evict_step] = 0;
                hold->barred_until_usec[hold->evict_step] = turn->now_usec + BAR_USEC;
                hold->evicting_until_usec =
                        result->outcome == OUTCOME_DENIED && action->on_refusal == ON_REFUSAL_HOLD
                                ? hold->barred_until_usec[hold->evict_step]
                                : 0;
        }
}

bool eviction_is_under_way(const Turn *turn, const Hold *hold) {
        return turn->now_usec < hold->evicting_until_usec && hold->repeats[hold->evict_step] > 0;
}

bool eviction_bars(const Turn *turn, const Hold *hold, unsigned step) {
        /* A frozen pod could not leave. */
        return (turn->now_usec < hold->evicting_until_usec && step >= hold->evict_step) ||
               (eviction_is_under_way(turn, hold) &&
                (action_effects(step_action(turn->policy->config, turn->rule, step)) & EFFECT_STOPS));
}
