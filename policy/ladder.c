/* SPDX-License-Identifier: MIT */
#include "policy/ladder.h"

#include "common/model/effect.h"
#include "policy/eviction.h"
#include "policy/hold.h"
#include "policy/step.h"
#include "policy/throttle.h"
#include "policy/usage.h"

/* For this long, blame passes over a target that no step can help against. */
#define EXHAUSTED_USEC SEC(5)

/* After this many, a target is held instead. */
#define FAILED_ENDINGS_MAX 2

/* Of the sufferer's CPUs. A target that takes less is acted on only if the stall lasts. */
#define CPU_HOG_SHARE 0.65

/* Not a reason to tell: the step is in force, used up, or has just failed. */
#define SPENT REASON_NO_STEP_LEFT

static const Action *action_at(const Turn *turn, unsigned step) {
        return step_action(turn->policy->config, turn->rule, step);
}

static bool kill_limit_is_reached(const Turn *turn) {
        const Incident *incident = turn->incident;
        unsigned limit = turn->rule->kill_limit;

        if (incident->n_kills < limit)
                return false;
        return turn->now_usec - incident->kills_usec[(incident->n_kills - limit) % KILL_LIMIT_MAX] <
               turn->rule->kill_window_usec;
}

static Reason why_not_permitted(const Turn *turn, const Hold *hold, unsigned step) {
        const InheritedTraits *inherited = &turn->cgroups[hold->slot].inherited;
        const Action *action = action_at(turn, step);
        unsigned effects = action_effects(action);

        if (action_is_for_host(action) != (hold->slot == SLOT_ROOT))
                return SPENT;
        if (hold->slot != SLOT_ROOT &&
            !(inherited->allowed_actions & BIT(action - turn->policy->config->actions)))
                return REASON_NOT_ALLOWED;
        if (turn->now_usec < hold->barred_until_usec[step] || eviction_bars(turn, hold, step))
                return SPENT;
        if (action->type == ACTION_EVICT && hold->repeats[step] == 0)
                return kill_limit_is_reached(turn) ? REASON_KILL_LIMIT : why_not_evict(turn, hold, action);
        /* Each new attempt would thaw it, and let it grow some more. */
        if ((effects & EFFECT_ENDS) && hold->n_failed_endings >= FAILED_ENDINGS_MAX &&
            hold->freeze_token != 0)
                return SPENT;
        /* Killing what was asked to terminate is the same ending, not another. */
        if (effects & EFFECT_ENDS)
                return !hold->ending && kill_limit_is_reached(turn) ? REASON_KILL_LIMIT : REASON_OK;
        if (!(effects & (EFFECT_CAPS | EFFECT_STOPS)))
                return hold->repeats[step] >= action->max_repeat ? SPENT : REASON_OK;

        if (holds_await_exit(turn->policy, turn->cgroups, hold->slot) ||
            holds_freeze(turn->policy, turn->cgroups, hold->slot))
                return SPENT;
        if ((effects & EFFECT_STOPS) && !action->force && (inherited->traits & (TRAIT_WATCHDOG | TRAIT_POD)))
                return inherited->traits & TRAIT_WATCHDOG ? REASON_WATCHDOG : REASON_POD;
        return REASON_OK;
}

static bool may_end_after(const Turn *turn, const Hold *hold, unsigned step) {
        while (++step < turn->rule->n_steps)
                if ((action_effects(action_at(turn, step)) & EFFECT_ENDS) &&
                    why_not_permitted(turn, hold, step) == REASON_OK)
                        return true;
        return false;
}

static uint64_t freed_by_ending_bytes(const Turn *turn, Slot slot) {
        return turn->cgroups[slot].memory.private_bytes + turn->cgroups[slot].memory.swap_bytes;
}

/* The sufferer is losing its pages to a target that holds more than the cache that is left to take.
 * Stopping that target's growth would leave the shortage as it is. */
static bool has_taken_too_much(const Turn *turn, const Finding *finding) {
        if (finding->sufferer == SLOT_NONE)
                return false;
        uint64_t sufferers_cache = turn->cgroups[finding->sufferer].memory.cache_bytes;

        return rate_per_sec(turn->rates, finding->sufferer, COUNTER_RECLAIMED_BYTES) > 0 &&
               freed_by_ending_bytes(turn, finding->culprit) >=
                       less_by(turn->frame->host.cache_bytes, sufferers_cache / 2);
}

static bool takes_more_memory(const Turn *turn, const Finding *finding) {
        return is_growing(turn, finding->culprit) ||
               (finding->sufferer != SLOT_NONE && is_churning(turn, finding->culprit));
}

static Reason why_freezing_is_futile(const Turn *turn, const Finding *finding, const Hold *hold,
                                     unsigned step) {
        if (finding->cause != RESOURCE_MEMORY)
                return REASON_OK;
        /* "newest" freezes jobs so that the others can finish and give their memory back. */
        if (turn->rule->pick == PICK_NEWEST)
                return another_job_runs(turn, hold->slot) ? REASON_OK : REASON_LAST_RUNNING;
        if (!takes_more_memory(turn, finding))
                return REASON_FREES_NOTHING;
        /* With swap, what a frozen target holds gives way to those that still run. */
        bool stays_resident =
                reclaimable_bytes(turn, hold->slot) < resident_bytes(&turn->cgroups[hold->slot].memory) / 2;
        return stays_resident && has_taken_too_much(turn, finding) && may_end_after(turn, hold, step)
                       ? REASON_FREES_NOTHING
                       : REASON_OK;
}

static Reason why_ending_is_futile(const Turn *turn, const Finding *finding, const Hold *hold,
                                   unsigned step) {
        const Memory *memory = &turn->cgroups[hold->slot].memory;
        uint64_t freed = freed_by_ending_bytes(turn, hold->slot);

        if (action_at(turn, step)->type == ACTION_TERMINATE && hold->ending)
                return SPENT;
        if (finding->cause != RESOURCE_MEMORY)
                return REASON_OK;
        if (!takes_more_memory(turn, finding)) {
                if (freed < memory->shared_bytes)
                        return REASON_SHARED_MEMORY;
                if (freed < memory_that_matters(&turn->frame->host))
                        return REASON_FREES_NOTHING;
        }
        if (action_at(turn, step)->type == ACTION_TERMINATE &&
            host_is_running_out(turn->rates, &turn->frame->host) && may_end_after(turn, hold, step))
                return REASON_NO_TIME;
        return REASON_OK;
}

static Reason why_reclaim_is_futile(const Turn *turn, const Finding *finding) {
        if (finding->cause != RESOURCE_MEMORY || finding->sufferer == SLOT_NONE)
                return REASON_FREES_NOTHING;
        return reclaimable_bytes(turn, finding->culprit) < memory_that_matters(&turn->frame->host)
                       ? REASON_NO_SWAP
                       : REASON_OK;
}

static Reason why_not(const Turn *turn, const Finding *finding, const Hold *hold, unsigned step,
                      Limit *ret_limit) {
        const Action *action = action_at(turn, step);
        unsigned effects = action_effects(action);
        Reason reason = why_not_permitted(turn, hold, step);

        if (reason != REASON_OK)
                return reason;
        if ((effects & EFFECT_STOPS) && hold->cause == finding->cause && throttle_leaves_a_sliver(hold))
                return REASON_NEGLIGIBLE;
        if (effects & EFFECT_ENDS)
                return why_ending_is_futile(turn, finding, hold, step);
        if (effects & EFFECT_STOPS)
                return why_freezing_is_futile(turn, finding, hold, step);
        if (effects & EFFECT_CAPS)
                return hold->cause == finding->cause
                               ? throttle_tighter(turn, finding, hold, action, ret_limit)
                               : SPENT;
        return effects & EFFECT_FREES_CACHE ? why_reclaim_is_futile(turn, finding) : REASON_OK;
}

static Hold *host_hold(const Turn *turn, const Finding *finding) {
        return hold_get(turn, SLOT_ROOT, finding->cause);
}

static Reason why_not_for_host(const Turn *turn, const Finding *finding, unsigned step) {
        const Hold *hold = host_hold(turn, finding);

        return hold ? why_not_permitted(turn, hold, step) : SPENT;
}

static bool needs_patience(const Turn *turn, const Finding *finding, const Hold *hold, const Action *action) {
        if (turn->now_usec - turn->incident->short_since_usec >= 2 * turn->rule->step_after_usec)
                return false;
        /* Near its threshold, a workload has its bad moments whatever the target does. */
        if (finding->cause != RESOURCE_MEMORY && hold_is_in_force(turn->policy, hold))
                return stall_is_mild(finding);
        /* Any job takes its fill of a CPU while it starts, and then goes on to its real work. */
        if (finding->cause == RESOURCE_CPU)
                return finding->use_share < CPU_HOG_SHARE;
        /* A target that has held its memory quietly is not ended for a moment's stall. */
        return (action_effects(action) & EFFECT_ENDS) && finding->cause == RESOURCE_MEMORY &&
               finding->sufferer != SLOT_NONE && !takes_more_memory(turn, finding);
}

static void tell_skips(const Turn *turn, Hold *hold, const Reason reasons[], unsigned n_steps) {
        for (unsigned step = 0; step < n_steps; step++) {
                if (reasons[step] == SPENT || (hold->told_skips & BIT(step)))
                        continue;
                Event event = hold_event(turn, hold, step, EVENT_SKIPPED, reasons[step]);
                hold->told_skips |= BIT(step);
                emit(turn->out, &event);
        }
}

static void tell_exhausted(const Turn *turn, bool *is_told, Reason reason) {
        Event event = turn->incident->about;

        event.type = EVENT_EXHAUSTED;
        event.reason = reason;
        if (!*is_told)
                emit(turn->out, &event);
        *is_told = true;
}

/* It is being evicted, another rule is ending it, or it is waiting for its turn: nothing has run out. */
static bool is_being_dealt_with(const Turn *turn, const Hold *hold) {
        return turn->now_usec < hold->evicting_until_usec ||
               (!hold->ending && holds_await_exit(turn->policy, turn->cgroups, hold->slot)) ||
               (turn->rule->pick == PICK_NEWEST && hold->cause == RESOURCE_MEMORY && hold->freeze_token != 0);
}

/* A step that failed is tried again as soon as it may be. */
static uint64_t next_chance_usec(const Turn *turn, const Hold *hold) {
        uint64_t usec = turn->now_usec + min_u64(EXHAUSTED_USEC, turn->rule->release_after_usec);

        for (unsigned step = 0; step < turn->rule->n_steps; step++)
                if (hold->barred_until_usec[step] > turn->now_usec)
                        usec = min_u64(usec, hold->barred_until_usec[step]);
        return usec;
}

void ladder_climb(const Turn *turn, const Finding *finding) {
        Hold *hold = hold_get(turn, finding->culprit, finding->cause);
        unsigned n_steps = turn->rule->n_steps, step;
        bool at_kill_limit = false, cannot_end = false;
        Reason reasons[LADDER_MAX];
        Limit limit = { 0 };

        /* In a full table, the host's hold may take the place of one that holds nothing yet. */
        if (hold && rule_count_host_steps(turn->policy->config, turn->rule) > 0 &&
            host_hold(turn, finding) == hold)
                hold = hold_find(turn, finding->culprit);
        if (!hold) {
                tell_exhausted(turn, &turn->incident->told_full, REASON_TOO_MANY_HOLDS);
                return;
        }
        for (step = 0; step < n_steps + cannot_end; step++) {
                reasons[step] = action_is_for_host(action_at(turn, step))
                                        ? why_not_for_host(turn, finding, step)
                                        : why_not(turn, finding, hold, step, &limit);
                if (reasons[step] == REASON_OK)
                        break;
                at_kill_limit |= reasons[step] == REASON_KILL_LIMIT;
                cannot_end = at_kill_limit || hold->n_failed_endings >= FAILED_ENDINGS_MAX;
        }
        bool found = step < n_steps + cannot_end;
        if (found && needs_patience(turn, finding, hold, action_at(turn, step)))
                return;

        tell_skips(turn, hold, reasons, step);
        if ((!found || step == n_steps) && !is_being_dealt_with(turn, hold))
                tell_exhausted(turn, &hold->told_exhausted,
                               at_kill_limit ? REASON_KILL_LIMIT : REASON_NO_STEP_LEFT);
        if (!found) {
                /* It has outstayed every signal that we may send: holding it no longer delays an exit. */
                hold->ending = false;
                hold->exhausted_until_usec = next_chance_usec(turn, hold);
                return;
        }
        if (action_at(turn, step)->type == ACTION_THROTTLE)
                throttle_set(turn, finding, hold, limit);
        step_take(turn, action_is_for_host(action_at(turn, step)) ? host_hold(turn, finding) : hold, step);
}

void ladder_climb_for_host(const Turn *turn, const Finding *finding) {
        for (unsigned step = 0; step < turn->rule->n_steps; step++) {
                if (action_is_for_host(action_at(turn, step)) &&
                    why_not_for_host(turn, finding, step) == REASON_OK) {
                        step_take(turn, host_hold(turn, finding), step);
                        return;
                }
        }
}

bool ladder_force_next(const Turn *turn, Hold *hold) {
        for (unsigned step = hold->step + 1; step < turn->rule->n_steps; step++) {
                if (action_at(turn, step)->type == ACTION_THROTTLE ||
                    why_not_permitted(turn, hold, step) != REASON_OK)
                        continue;
                step_take(turn, hold, step);
                hold->since_usec = turn->now_usec;
                return true;
        }
        return false;
}
