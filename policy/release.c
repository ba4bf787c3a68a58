/* SPDX-License-Identifier: MIT */
#include "policy/release.h"

#include "common/model/effect.h"
#include "policy/eviction.h"
#include "policy/hold.h"
#include "policy/ladder.h"
#include "policy/step.h"
#include "policy/throttle.h"
#include "policy/usage.h"

/* Samples in a row: one alone may be a lock that is about to be let go. */
#define LOCK_WAITS_TO_UNDO 2

/* Needs change, so after this many times release-after a throttle is eased even with no room in sight. */
#define PROBE_AFTER_CALMS 6

static void tell_eased(const Turn *turn, const Hold *hold) {
        Event event = hold_event(turn, hold, hold->throttle_step, EVENT_ACTION, REASON_EASED);

        emit(turn->out, &event);
}

static void notice_lost_knobs(const Turn *turn, Hold *hold) {
        const Incident *incident = turn->incident;

        for (const Result *result = turn->frame->results;
             result < turn->frame->results + turn->frame->n_results; result++) {
                Reason reason = outcome_reason(result->outcome);

                if (reason == REASON_OK ||
                    (incident->state == INCIDENT_ACTING && incident->step.token == result->token) ||
                    (result->token != hold->throttle_token && result->token != hold->freeze_token))
                        continue;
                hold_release_step(turn, hold,
                                  result->token == hold->freeze_token ? hold->freeze_step
                                                                      : hold->throttle_step,
                                  reason);
                /* Someone is dealing with it by hand: do not answer with a harsher step. */
                hold_bar_all(turn, hold, BAR_USEC);
        }
}

/* The incident follows only its latest step, which may be against someone else by now. */
static void notice_late_exit(const Turn *turn, Hold *hold) {
        for (unsigned i = 0; i < turn->frame->n_results; i++)
                if (turn->frame->results[i].token == hold->ending_token &&
                    hold->ending_token != turn->incident->step.token &&
                    turn->frame->results[i].outcome != OUTCOME_STARTED)
                        hold->ending = false;
}

static bool is_watched(const Turn *turn, Slot slot) {
        const char *sufferer = turn->incident->about.sufferer;

        if (sufferer[0] && path_is_within(turn->cgroups[slot].path, sufferer))
                return true;
        for (; slot != SLOT_NONE; slot = turn->cgroups[slot].parent)
                if (turn->cgroups[slot].membership.watched_by & BIT(turn->index))
                        return true;
        return false;
}

static bool blocks_sufferer(const Turn *turn, const Hold *hold) {
        for (unsigned i = 0; i < turn->frame->n_lock_waits; i++) {
                const LockWait *wait = &turn->frame->lock_waits[i];

                if (slot_is_within(turn->cgroups, wait->holder, hold->slot) &&
                    !slot_is_within(turn->cgroups, wait->waiter, hold->slot) &&
                    is_watched(turn, wait->waiter))
                        return true;
        }
        return false;
}

static void undo_if_harmful(const Turn *turn, Hold *hold) {
        if (!turn->frame->lock_waits || (hold->throttle_token == 0 && hold->freeze_token == 0))
                return;
        hold->lock_waits = blocks_sufferer(turn, hold) ? hold->lock_waits + 1 : 0;
        if (hold->lock_waits >= LOCK_WAITS_TO_UNDO) {
                hold_release(turn, hold, REASON_MADE_WORSE);
                hold_bar_all(turn, hold, turn->rule->hold_limit_usec);
        }
}

static void enforce_hold_limit(const Turn *turn, Hold *hold) {
        if (!hold_is_in_force(turn->policy, hold) ||
            turn->now_usec - hold->since_usec < turn->rule->hold_limit_usec)
                return;
        if (turn->rule->on_hold_limit == ON_HOLD_LIMIT_NEXT_STEP &&
            (step_is_unverified(turn->incident) ||
             resource_has_unverified_step(turn->policy, turn->incident->about.cause) ||
             ladder_force_next(turn, hold)))
                return;
        hold_release(turn, hold, REASON_HOLD_LIMIT);
        hold_bar_all(turn, hold, turn->rule->release_after_usec);
}

/* Jobs that wait for others to finish must not wait for nobody. */
static void give_next_job_its_turn(const Turn *turn) {
        Hold *oldest = NULL;

        FOREACH_HOLD(hold, turn->policy)
                if (hold->rule == turn->index && hold->freeze_token != 0 &&
                    (!oldest || hold->cgroup_id < oldest->cgroup_id))
                        oldest = hold;
        if (oldest && !another_job_runs(turn, oldest->slot))
                hold_release_step(turn, oldest, oldest->freeze_step, REASON_LAST_RUNNING);
}

void release_due_holds(const Turn *turn) {
        FOREACH_HOLD(hold, turn->policy) {
                if (hold->rule != turn->index)
                        continue;
                if (hold->slot == SLOT_ROOT) {
                        enforce_hold_limit(turn, hold);
                        continue;
                }
                const Cgroup *cgroup = &turn->cgroups[hold->slot];

                eviction_follow(turn, hold);
                if (cgroup->gone || !(cgroup->inherited.whole_for & BIT(turn->index))) {
                        hold_release(turn, hold, cgroup->gone ? REASON_GONE : REASON_REFUSED);
                        hold->id = 0;
                        continue;
                }
                /* Whatever starts in it next was not judged, and must not wake up frozen. */
                if (!cgroup->populated)
                        hold_release(turn, hold, REASON_GONE);

                /* systemd's answer about a watchdog can come after the freeze. */
                if (hold->freeze_token != 0 && (cgroup->inherited.traits & TRAIT_WATCHDOG) &&
                    !step_action(turn->policy->config, turn->rule, hold->freeze_step)->force)
                        hold_release_step(turn, hold, hold->freeze_step, REASON_WATCHDOG);

                notice_lost_knobs(turn, hold);
                notice_late_exit(turn, hold);
                undo_if_harmful(turn, hold);
                enforce_hold_limit(turn, hold);
                if (hold->throttle_token != 0 &&
                    throttle_make_room(turn, hold,
                                       step_action(turn->policy->config, turn->rule, hold->throttle_step)))
                        tell_eased(turn, hold);
        }
        if (turn->rule->pick == PICK_NEWEST && turn->incident->about.cause == RESOURCE_MEMORY)
                give_next_job_its_turn(turn);
}

typedef struct Notch {
        bool may_probe;
        bool thawed; /* a thaw is all or nothing, so one target at a time */
        bool eased;
} Notch;

/* Undoes the hold's harshest step that is in force. */
static void ease(const Turn *turn, Hold *hold, Notch *notch) {
        for (unsigned step = LADDER_MAX; step-- > 0;) {
                if (!hold_step_is_in_force(turn->policy, hold, step))
                        continue;
                ActionType type = step_action(turn->policy->config, turn->rule, step)->type;
                Easing easing = type == ACTION_THROTTLE ? throttle_ease(turn, hold, notch->may_probe)
                                : type == ACTION_FREEZE && notch->thawed ? EASING_NO_ROOM
                                                                         : EASING_DONE;

                if (easing == EASING_EASED)
                        tell_eased(turn, hold);
                else if (easing == EASING_DONE)
                        hold_release_step(turn, hold, step, REASON_CALM);
                notch->thawed |= type == ACTION_FREEZE;
                notch->eased |= easing != EASING_NO_ROOM;
                return;
        }
}

void release_gradually(const Turn *turn) {
        Incident *incident = turn->incident;
        const Rule *rule = turn->rule;
        uint64_t calm_usec = turn->now_usec - incident->last_needed_usec;
        Notch notch = { .may_probe = calm_usec >= PROBE_AFTER_CALMS * rule->release_after_usec };

        if (calm_usec < rule->release_after_usec << incident->relapses ||
            (incident->eased_usec != 0 && turn->now_usec - incident->eased_usec < 2 * rule->step_after_usec))
                return;
        FOREACH_HOLD(hold, turn->policy)
                if (hold->rule == turn->index && !eviction_is_under_way(turn, hold))
                        ease(turn, hold, &notch);
        if (notch.eased) {
                incident->eased_usec = turn->now_usec;
                incident->state = INCIDENT_EASING;
        }
}
