/* SPDX-License-Identifier: MIT */

#include "policy/prevention/prevention.h"

#include "policy/prevention/memory_claims.h"
#include "policy/prevention/swap_limit.h"
#include "policy/prevention/weights.h"

static bool prevents(const Context *context, Resource resource) {
        return context->view.config->prevents & BIT(resource);
}

/* An exemption that comes or runs out changes no cgroup. */
static bool subtrees_may_differ(const Prevention *prevention, const View *view) {
        const Frame *frame = view->frame;

        return prevention->full_usec == 0 || frame->sampling != SAMPLE_HEADROOM || frame->instruction ||
               (view->exemptions->last_until_usec != 0 &&
                view->now_usec < view->exemptions->last_until_usec + RECENT_USEC) ||
               !frame->changed || slot_set_next(frame->changed, 0, frame->n_slots) < frame->n_slots;
}

void prevention_observe(Prevention *prevention, const Context *context, Subtrees *subtrees) {
        if (!config_prevents_or_trims(context->view.config))
                return;
        if (subtrees_may_differ(prevention, &context->view))
                subtrees_find(subtrees, &context->view);
        standing_take_results(&prevention->standing, &context->view);
        working_sets_follow(&prevention->sets, context, subtrees);
        FOREACH_WORKING_SET(set, &prevention->sets)
                set->is_kept &= prevents(context, RESOURCE_MEMORY) && !context->is_paused;
        memory_claims_count(&prevention->claimed, context, &prevention->sets, subtrees);
}

/* Claims need to be up to date only against batch work that runs. */
static uint64_t rest_usec(const Prevention *prevention, const View *view, const Subtrees *subtrees) {
        /* The first frame shows no rates. */
        if (prevention->full_usec == 0)
                return 0;
        if (view->config->prevents != 0)
                FOREACH_SLOT_IN(slot, view, &subtrees->batch)
                        if (slot_set_has(&view->rates->busy, slot))
                                return 0;
        return view->claimed->holds_back_since_usec != 0
                       ? 0
                       : working_sets_rest_usec(&prevention->sets, view, subtrees);
}

static void plan_full_frame(Prevention *prevention, const Context *context, const Subtrees *subtrees) {
        const View *view = &context->view;

        if (view->frame->sampling == SAMPLE_FULL) {
                uint64_t disks_usec = prevents(context, RESOURCE_IO)
                                              ? disk_claims_follow(&prevention->disks, context, subtrees)
                                              : USEC_NEVER;

                prevention->full_usec =
                        view->now_usec +
                        min_u64(disks_usec, max_u64(rest_usec(prevention, view, subtrees), TICK_IDLE_USEC));
                return;
        }
        /* A job has started, or a service that has no claim yet. */
        FOREACH_SLOT_IN(slot, view, view->frame->changed)
                if (view->cgroups[slot].counted_usec == 0 &&
                    (slot_set_has(&subtrees->protected, slot) || holds_only_batch(subtrees, slot)))
                        prevention->full_usec =
                                min_u64(prevention->full_usec, view->now_usec + TICK_HOLDING_USEC);
}

uint64_t prevention_act(Prevention *prevention, const Context *context, const Subtrees *subtrees,
                        Growth *growth) {
        const View *view = &context->view;

        if (!config_prevents_or_trims(view->config))
                return USEC_NEVER;
        working_sets_advance(&prevention->sets, context, subtrees, growth);
        plan_full_frame(prevention, context, subtrees);

        Listing listing = { .context = context, .standing = &prevention->standing };
        if (prevents(context, RESOURCE_MEMORY)) {
                memory_claims_list(&listing, &prevention->sets, subtrees);
                swap_limits_list(&listing, subtrees);
        }
        if (prevents(context, RESOURCE_IO) && disk_claims_list(&listing, &prevention->disks, subtrees))
                weights_list(&listing, subtrees, RESOURCE_IO);
        if (prevents(context, RESOURCE_CPU))
                weights_list(&listing, subtrees, RESOURCE_CPU);
        standing_finish(&listing);
        standing_declare(&prevention->standing, context->out);
        return prevention->full_usec;
}

void prevention_carry_over(Prevention *prevention, const Config *config, Decisions *out) {
        prevention->full_usec = 0;
        if (!config || config->mode != MODE_ENFORCE || config->prevents == 0)
                prevention->standing.count = 0;
        if (!config || !config_prevents_or_trims(config)) {
                prevention->claimed = (ClaimedMemory){ 0 };
                prevention->sets.count = 0;
                prevention->sets.reclaimed = (SlotSet){ 0 };
        }
        FOREACH_STANDING(claim, &prevention->standing)
                claim->is_news = false;
        standing_declare(&prevention->standing, out);
}
