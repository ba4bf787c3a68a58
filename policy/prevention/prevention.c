/* SPDX-License-Identifier: MIT */

#include "policy/prevention/prevention.h"

#include "policy/prevention/memory_claims.h"
#include "policy/prevention/weights.h"

static bool prevents(const Context *context, Resource resource) {
        return context->view.config->prevents & BIT(resource);
}

void prevention_observe(Prevention *prevention, const Context *context, Subtrees *subtrees) {
        if (!config_prevents_or_trims(context->view.config))
                return;
        subtrees_find(subtrees, &context->view);
        standing_take_results(&prevention->standing, &context->view);
        working_sets_follow(&prevention->sets, context, subtrees);
        FOREACH_WORKING_SET(set, &prevention->sets)
                set->is_kept &= prevents(context, RESOURCE_MEMORY) && !context->is_paused;
        memory_claims_count(&prevention->claimed, context, &prevention->sets, subtrees);
}

static uint64_t tick_without_disks_usec(const Prevention *prevention, const View *view) {
        return view->config->prevents == 0 &&
                               working_sets_all_rest(&prevention->sets, view->now_usec + RECENT_USEC)
                       ? RECENT_USEC
                       : TICK_IDLE_USEC;
}

uint64_t prevention_act(Prevention *prevention, const Context *context, const Subtrees *subtrees,
                        Growth *growth) {
        const View *view = &context->view;

        if (!config_prevents_or_trims(view->config))
                return USEC_NEVER;
        if (view->frame->sampling == SAMPLE_FULL)
                prevention->full_usec =
                        view->now_usec + (prevents(context, RESOURCE_IO)
                                                  ? disk_claims_follow(&prevention->disks, context, subtrees)
                                                  : tick_without_disks_usec(prevention, view));
        working_sets_advance(&prevention->sets, context, subtrees, growth);

        Listing listing = { .context = context, .standing = &prevention->standing };
        if (prevents(context, RESOURCE_MEMORY))
                memory_claims_list(&listing, &prevention->sets, subtrees);
        if (prevents(context, RESOURCE_IO) && disk_claims_list(&listing, &prevention->disks))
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
