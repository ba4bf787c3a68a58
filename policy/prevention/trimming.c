/* SPDX-License-Identifier: MIT */

#include "policy/prevention/trimming.h"

#include "policy/resources/memory.h"

static bool is_followed(const View *view, const Subtrees *subtrees, Slot slot) {
        return view->cgroups[slot].has_memory_controller &&
               (slot_set_has(&subtrees->trimmed, slot) || ((view->config->prevents & BIT(RESOURCE_MEMORY)) &&
                                                           slot_set_has(&subtrees->protected, slot)));
}

void working_sets_follow(WorkingSets *sets, const Context *context, const Subtrees *subtrees) {
        const View *view = &context->view;
        SlotSet newcomers = subtrees->trimmed;
        unsigned count = 0;

        slot_set_merge(&newcomers, &subtrees->protected, view->frame->n_slots);
        FOREACH_WORKING_SET(set, sets) {
                if (!is_same_cgroup(view, set->slot, set->cgroup_id) ||
                    !is_followed(view, subtrees, set->slot))
                        continue;
                for (unsigned i = 0; i < view->frame->n_results; i++)
                        working_set_take_result(set, &view->frame->results[i], view->now_usec);
                slot_set_remove(&newcomers, set->slot);
                sets->table[count++] = *set;
        }
        sets->count = count;
        FOREACH_SLOT_IN(slot, view, &newcomers) {
                if (!is_followed(view, subtrees, slot))
                        continue;
                if (sets->count >= (slot_set_has(&subtrees->protected, slot) ? 1 : MOST) * WORKING_SETS_MAX)
                        context->out->overflows |= OVERFLOW_PREVENTION;
                else
                        sets->table[sets->count++] =
                                (WorkingSet){ .cgroup_id = view->cgroups[slot].id, .slot = slot };
        }
}

bool is_testable(const WorkingSet *set, const View *view, const Subtrees *subtrees) {
        return !set->cannot_be_measured && !(subtrees->contents[set->slot] & CONTENT_OFF_LIMITS) &&
               (view->cgroups[set->slot].inherited.allowed_actions &
                BIT(config_built_in_action(view->config, ACTION_RECLAIM)));
}

/* An answer lasts long enough for the tests of other workloads to end too. */
bool is_tested(const WorkingSet *set, const View *view) {
        return set->n_answers > 0 && set->measured_usec >= view->claimed->holds_back_since_usec &&
               view->now_usec < set->measured_usec + 2 * MEMORY_USEC;
}

static bool needs_test(const WorkingSet *set, const View *view, const Subtrees *subtrees) {
        return set->is_kept && view->claimed->holds_back_since_usec != 0 &&
               is_testable(set, view, subtrees) &&
               (!is_tested(set, view) || working_set_is_rested(set, view->now_usec));
}

static bool has_incident(const Context *context) {
        FOREACH_INCIDENT(incident, context->incidents)
                return true;
        return false;
}

static bool swap_is_spared(const Host *host) {
        return host->swap_free_bytes < SWAP_SPARED_SHARE * host->swap_bytes;
}

/* The kernel chooses between cache and swap, so the swap that a step has taken is paid for afterwards.
 * Nothing is paid off while swap is nearly full. */
static void pay_for_swap(WorkingSets *sets, WorkingSet *set, const View *view) {
        if (set->swapped_bytes < RECLAIM_LEAST_BYTES)
                return;
        sets->swap_paid_until_usec =
                swap_is_spared(view->host)
                        ? view->now_usec + TELL_AGAIN_USEC
                        : max_u64(sets->swap_paid_until_usec, view->now_usec - TICK_IDLE_USEC) +
                                  (uint64_t)((double)set->swapped_bytes / SWAP_WRITE_BYTES_PER_SEC * SEC(1));
        set->swapped_bytes = 0;
}

static bool has_swappable_memory(const View *view, Slot slot) {
        return reclaimable_bytes(view, slot) >= view->cgroups[slot].memory.cache_bytes + RECLAIM_LEAST_BYTES;
}

/* 0: it is left alone for now. */
static uint64_t plan_trim(const WorkingSets *sets, WorkingSet *set, const View *view) {
        uint64_t all_bytes = reclaimable_bytes(view, set->slot),
                 cache_bytes = view->cgroups[set->slot].memory.cache_bytes;

        if (!set->is_at_ease || !working_set_is_rested(set, view->now_usec))
                return 0;
        if (!has_swappable_memory(view, set->slot))
                return working_set_plan_step(set, view, cache_bytes);
        if (view->now_usec < sets->swap_paid_until_usec)
                return 0;
        if (swap_is_spared(view->host))
                return cache_bytes < MOST * all_bytes ? 0 : working_set_plan_step(set, view, cache_bytes);
        return min_u64(working_set_plan_step(set, view, all_bytes),
                       (uint64_t)(HALF * cache_bytes + SWAP_WRITE_BYTES_PER_SEC * seconds(RECENT_USEC)));
}

static void order_step(const Context *context, WorkingSet *set, uint64_t bytes) {
        Decisions *out = context->out;

        if (bytes == 0 || out->n_orders == ORDERS_MAX)
                return;
        working_set_note_step(set, holds_next_token(context->holds), bytes);
        out->orders[out->n_orders++] = (Order){
                .token = set->token,
                .action = action_at(context, config_built_in_action(context->view.config, ACTION_RECLAIM)),
                .slot = set->slot,
                .amount_bytes = bytes,
        };
}

static void advance(WorkingSets *sets, WorkingSet *set, const Context *context, const Subtrees *subtrees) {
        const View *view = &context->view;
        bool is_ready = working_set_review(set, view);

        pay_for_swap(sets, set, view);
        if (!is_ready || view->config->mode != MODE_ENFORCE || context->is_paused)
                return;
        /* Only a job that grows cannot wait for an incident to end. */
        if (needs_test(set, view, subtrees) && (view->claimed->is_wanted || !has_incident(context)))
                order_step(context, set,
                           working_set_plan_step(set, view, view->cgroups[set->slot].memory.cache_bytes));
        else if (slot_set_has(&subtrees->trimmed, set->slot) && !has_incident(context))
                order_step(context, set, plan_trim(sets, set, view));
}

void working_sets_advance(WorkingSets *sets, const Context *context, const Subtrees *subtrees,
                          Growth *growth) {
        const View *view = &context->view;

        sets->reclaimed = (SlotSet){ 0 };
        FOREACH_WORKING_SET(set, sets) {
                WorkingSet before = *set;

                if (view->frame->sampling == SAMPLE_FULL)
                        advance(sets, set, context, subtrees);
                sets->given_back_bytes += set->given_back_bytes - before.given_back_bytes;
                sets->n_measurements += set->measured_usec != before.measured_usec;
                if (set->phase == RECLAIM_ASKED && before.phase != RECLAIM_ASKED)
                        growth_excuse_loss(growth, view->frame, set->slot, set->asked_bytes);
                if (set->phase == RECLAIM_RESTING)
                        continue;
                slot_set_add(&sets->reclaimed, set->slot);
                context->out->measured[context->out->n_measured++] = set->slot;
        }
}

uint64_t working_sets_rest_usec(const WorkingSets *sets, const View *view, const Subtrees *subtrees) {
        uint64_t usec = RECENT_USEC;

        FOREACH_WORKING_SET(set, sets) {
                uint64_t due_usec = USEC_NEVER;

                if (set->phase != RECLAIM_RESTING)
                        due_usec = working_set_watched_until_usec(set, view);
                else if (slot_set_has(&subtrees->trimmed, set->slot) &&
                         working_set_is_rested(set, view->now_usec + RECENT_USEC))
                        due_usec = has_swappable_memory(view, set->slot) ? sets->swap_paid_until_usec : 0;
                usec = min_u64(usec, less_by(due_usec, view->now_usec));
        }
        return usec;
}
