/* SPDX-License-Identifier: MIT */

#include "policy/upkeep.h"

#include <string.h>

#include "policy/freeze_trial.h"
#include "policy/hard_limit.h"
#include "policy/ladder.h"
#include "policy/release.h"
#include "policy/step_search.h"
#include "policy/throttle.h"

static bool is_knob(const Context *context, const Hold *hold) {
        return (hold_effects(hold, context->view.config) & EFFECT_CAPS) ||
               hold_is_freeze(hold, context->view.config);
}

/* A unit comes back at its path, and a container under its name. Until that is known, it may be off limits.
 */
static bool is_next_run(const Hold *hold, const Cgroup *cgroup) {
        const Identity *identity = cgroup->identity;

        /* The kernel numbers cgroups in the order in which they are made. */
        if (cgroup->id <= hold->cgroup_id || (identity && identity->awaits_container_name))
                return false;
        return strcmp(cgroup->path, hold->path) == 0 ||
               (hold->is_container && cgroup_is_named_container(cgroup) &&
                names_hash(&hold->names) == names_hash(&identity->names));
}

static void follow_restart(const Context *context, Hold *hold) {
        const View *view = &context->view;

        FOREACH_SLOT_IN(slot, view, view->frame->changed) {
                if (!is_next_run(hold, &view->cgroups[slot]) ||
                    hold_find(context->holds, hold->incident, hold->action, slot))
                        continue;
                hold_place(hold, view->cgroups, slot);
                if (hold->count == 0)
                        return;
                hold->token = holds_next_token(context->holds);
                /* The calm while a runtime backed off says nothing about this run. */
                if (hold->is_container)
                        context->incidents->table[hold->incident].last_needed_usec = view->now_usec;
                return;
        }
}

/* Runtimes wait longer before each restart: Docker for up to a minute, and the kubelet for five. */
static uint64_t restart_wait_usec(const Context *context, const Hold *hold) {
        const View *view = &context->view;
        uint64_t usec = rule_at(context, hold->rule)->release_after_usec;
        const Cgroup *parent = &view->cgroups[hold->parent];

        if (!hold->is_container || hold->restart == RESTART_NEVER || !cgroup_is_live(parent) ||
            !path_is_within(hold->path, parent->path))
                return usec;
        if (parent->identity)
                return USEC_NEVER;
        return hold->restart == RESTART_UNKNOWN ? usec : usec + MEMORY_USEC;
}

static bool may_still_be_held(const Context *context, const Hold *hold) {
        const View *view = &context->view;
        /* An exemption changes no cgroup. */
        const SlotSet *in_doubt =
                view->now_usec < view->exemptions->last_until_usec ? NULL : view->frame->changed;

        return hold->is_on_parent
                       ? holds_only_targets(context, hold->rule, hold->action, hold->slot, in_doubt)
                       : view->cgroups[hold->slot].inherited.whole_for & BIT(hold->rule);
}

static void follow_cgroup(const Context *context, Hold *hold) {
        const View *view = &context->view;
        /* Whatever else starts in it next was not judged: it must not wake up frozen, or at a standstill. */
        bool waits_for_restart =
                hold_is_hard_limit(hold) || (is_throttle(context, hold) && !is_standstill(context, hold));

        if (!is_same_cgroup(view, hold->slot, hold->cgroup_id) && waits_for_restart && hold->has_backlog) {
                hold->has_backlog = false;
                throttle_move_to_parent(context, hold);
        }
        if (!is_same_cgroup(view, hold->slot, hold->cgroup_id) && waits_for_restart) {
                hold->slot = SLOT_NONE;
                hold->phase = HOLD_SETTLED;
                follow_restart(context, hold);
        }
        if (is_same_cgroup(view, hold->slot, hold->cgroup_id)) {
                if (view->cgroups[hold->slot].identity)
                        hold_place(hold, view->cgroups, hold->slot);
                if (is_in_force(context, hold) && !may_still_be_held(context, hold)) {
                        release_mark(context, hold, REASON_REFUSED);
                        /* What has just started in it may do so again and again. */
                        if (!hold->is_on_parent)
                                pass_over(context, &context->incidents->table[hold->incident], hold->rule,
                                          hold->slot, MEMORY_USEC);
                }
                /* Write-back goes on after an exit. */
                hold->has_backlog = waits_for_restart && hold->knob == KNOB_IO_MAX &&
                                    view->cgroups[hold->slot].memory.dirty_bytes > hold->limit.amount;
                if (view->cgroups[hold->slot].populated || hold->has_backlog) {
                        hold->empty_since_usec = 0;
                        return;
                }
        }
        hold->empty_since_usec = hold->empty_since_usec ?: view->now_usec;
        if (!waits_for_restart || view->now_usec - hold->empty_since_usec >= restart_wait_usec(context, hold))
                release_mark(context, hold, REASON_GONE);
}

static void drop_gone_members(const View *view, Members *members) {
        unsigned count = 0;

        for (unsigned i = 0; i < members->count; i++)
                if (members->slots[i] < view->frame->n_slots &&
                    cgroup_is_live(&view->cgroups[members->slots[i]]))
                        members->slots[count++] = members->slots[i];
        members->count = count;
}

void holds_follow_tree(const Context *context) {
        const View *view = &context->view;

        FOREACH_INCIDENT(incident, context->incidents)
                drop_gone_members(view, &incident->members);
        FOREACH_HOLD(hold, context->holds)
                if (hold->slot != SLOT_ROOT)
                        follow_cgroup(context, hold);
        release_marked(context);
        FOREACH_HOLD(hold, context->holds) {
                if (is_same_cgroup(view, hold->slot, hold->cgroup_id) || is_limit(context, hold))
                        continue;
                /* An exit is a step's effect, whether or not its result has come. */
                Step *step = &context->incidents->table[hold->incident].step;
                step->has_started |= step_has_token(step, hold->token);
                hold->slot = SLOT_NONE;
                hold->count = 0;
                hold->phase = HOLD_SETTLED;
                /* What was learnt of a knob holds for the unit, not only for this run of it. */
                if (is_knob(context, hold) && view->now_usec < hold->barred_until_usec)
                        follow_restart(context, hold);
                else
                        hold_free(context->holds, hold, view->now_usec);
        }
        reindex(context);
}

static bool is_watched(const Context *context, const Incident *incident, unsigned rule, Slot slot) {
        const Cgroup *cgroups = context->view.cgroups;

        for (; slot != SLOT_NONE; slot = cgroups[slot].parent)
                if (slot == incident->sufferer.slot || (cgroups[slot].membership.watched_by & BIT(rule)))
                        return true;
        return false;
}

static bool blocks_sufferer(const Context *context, const Incident *incident, const Hold *hold) {
        const Frame *frame = context->view.frame;

        for (const LockWait *wait = frame->lock_waits; wait < frame->lock_waits + frame->n_lock_waits; wait++)
                if (slot_is_within(frame->cgroups, wait->holder, hold->slot) &&
                    !slot_is_within(frame->cgroups, wait->waiter, hold->slot) &&
                    is_watched(context, incident, hold->rule, wait->waiter))
                        return true;
        return false;
}

static void undo_if_it_holds_a_lock(const Context *context, const Incident *incident, Hold *hold) {
        uint64_t bar_usec = rule_at(context, hold->rule)->hold_limit_usec;

        hold->n_lock_waits = blocks_sufferer(context, incident, hold) ? hold->n_lock_waits + 1 : 0;
        if (hold->n_lock_waits < STRIKES)
                return;
        FOREACH_HOLD_OF(other, context, incident)
                if (other->slot == hold->slot)
                        release_mark(context, other, REASON_MADE_WORSE);
        hold_bar(context, hold, bar_usec, REASON_NO_STEP_LEFT);
        /* The budget may still be divided among the others. */
        if (!hold->is_on_parent)
                pass_over(context, incident, hold->rule, hold->slot, bar_usec);
}

/* The time counts from the first step that is in force on the cgroup, or from the last that the limit forced.
 */
static void enforce_hold_limit(const Context *context, Incident *incident, Hold *hold) {
        const Rule *rule = rule_at(context, hold->rule);
        const Hold *latest = hold;
        Slot slot = hold->slot;

        if (context->view.now_usec - max_u64(hold->since_usec, hold->forced_usec) < rule->hold_limit_usec)
                return;
        FOREACH_HOLD_OF(other, context, incident)
                if (other->slot == slot && other->rule == hold->rule && other->token > latest->token &&
                    other->count > 0)
                        latest = other;
        if (rule->on_hold_limit == ON_HOLD_LIMIT_NEXT_STEP && step_is_unverified(incident))
                return;

        bool is_forced = rule->on_hold_limit == ON_HOLD_LIMIT_NEXT_STEP &&
                         ladder_force_next(context, incident, latest);
        FOREACH_HOLD_OF(other, context, incident) {
                if (other->rule != hold->rule || !is_in_force(context, other) ||
                    (other != hold && (slot == SLOT_NONE || other->slot != slot)))
                        continue;
                other->forced_usec = context->view.now_usec;
                if (is_forced)
                        continue;
                release_mark(context, other, REASON_HOLD_LIMIT);
                hold_bar(context, other, rule->release_after_usec, REASON_HOLD_LIMIT);
                other->bars_members = true;
        }
        if (!is_forced && !rule_only_ends(context->view.config, rule))
                pass_over(context, incident, hold->rule, slot, rule->release_after_usec);
}

/* Jobs that wait for others to finish must not wait for nobody. */
static void give_next_job_its_turn(const Context *context, const Incident *incident) {
        Hold *oldest = NULL;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (hold->count == 0 || !hold_is_freeze(hold, context->view.config))
                        continue;
                /* Another rule has found no room even for the job whose turn it was. */
                if (rule_at(context, hold->rule)->pick != PICK_NEWEST)
                        return;
                if (!oldest || hold->cgroup_id < oldest->cgroup_id)
                        oldest = hold;
        }
        if (oldest && !another_job_runs(&context->view, oldest->rule, oldest->slot))
                release_mark(context, oldest, REASON_LAST_RUNNING);
        else if (oldest && steps_are_spent_for_watched(context, incident))
                release_mark(context, oldest, REASON_PROLONGS);
}

/* A test either finds room for those that wait, or shows that there is none. They go on either way: only one
 * that then grows again is ended. */
static void follow_test_of_claims(const Context *context, Incident *incident) {
        const ClaimedMemory *claimed = context->view.claimed;

        incident->awaits_test = holds_anything(context, incident) && claimed->bytes > 0 &&
                                !claimed->is_tested && !has_room_beside_claims(context->view.host, claimed);
        if (!incident->awaits_test)
                FOREACH_HOLD_OF(hold, context, incident)
                        if (is_knob(context, hold) &&
                            rule_only_ends(context->view.config, rule_at(context, hold->rule)))
                                release_mark(context, hold, REASON_TESTED);
}

void upkeep(const Context *context, Incident *incident) {
        const View *view = &context->view;

        FOREACH_HOLD_OF(hold, context, incident) {
                if (!is_in_force(context, hold) || hold->release != REASON_OK)
                        continue;
                /* systemd's answer about a watchdog can come after the freeze. */
                if (hold_is_freeze(hold, view->config) &&
                    (view->cgroups[hold->slot].inherited.traits & TRAIT_WATCHDOG) &&
                    !action_at(context, hold->action)->force)
                        release_mark(context, hold, REASON_WATCHDOG);
                if (view->frame->lock_waits && is_knob(context, hold) && hold->slot != SLOT_NONE)
                        undo_if_it_holds_a_lock(context, incident, hold);
                if (hold_is_hard_limit(hold))
                        hard_limit_review(context, hold);
                enforce_hold_limit(context, incident, hold);
        }
        freeze_trial_follow(context, incident);
        if (incident->awaits_test && !step_is_unverified(incident))
                follow_test_of_claims(context, incident);
        else if (!type_of(incident)->is_rate)
                give_next_job_its_turn(context, incident);
        release_marked(context);
        throttle_keep_floors(context, incident);
}
