/* SPDX-License-Identifier: MIT */

#include "policy/prevention/swap_limit.h"

#include "policy/resources/memory.h"

/* 0 unless it grows, and swap takes pages from it that it does not miss. */
static double pace_into_swap(const View *view, Slot slot) {
        double pace = growing_bytes_per_sec(view->growth, slot);

        return pace >= RECLAIM_LEAST_BYTES &&
                               swap_out_bytes_per_sec(view->rates, slot) >= NEGLIGIBLE * pace &&
                               rate_per_sec(view->rates, slot, COUNTER_REFAULT_BYTES) < HALF * pace
                       ? pace
                       : 0;
}

/* A limit would keep batch work from free memory, or from cache that it may take. */
static bool has_room(const View *view) {
        const Host *host = view->host;

        return host->free_bytes > AMPLE_FREE_SHARE * host->ram_bytes ||
               spare_free_bytes(view->rates, host) > host->reserve_bytes + move_bytes(view) ||
               less_by(host->cache_bytes, view->claimed->bytes) > 2 * move_bytes(view);
}

/* A limit lapses unless swap relieves it, so it never becomes a standstill. But the work pauses for seconds
 * while its pages are being written. */
static void keep_limit(Listing *listing, StandingClaim *claim, Slot slot) {
        const View *view = &listing->context->view;

        /* Once the host has pushed the work below it, a lower one is needed. */
        if (pace_into_swap(view, slot) > 0 && (!standing_is_in_force(claim) || is_at_own_limit(view, slot)))
                claim->needed_usec = view->now_usec;
        if (view->now_usec - claim->needed_usec < HALF * RECENT_USEC)
                standing_list(listing, slot, KNOB_MEMORY_HIGH, 0, claim->claim.limit);
}

/* Together, the limits leave the kernel's reserve once more above the level at which the host reclaims. */
static void set_limit(Listing *listing, Slot slot, double share) {
        const View *view = &listing->context->view;
        double resident = (double)resident_bytes(&view->cgroups[slot].memory),
               bytes = larger(resident - share * view->host->reserve_bytes, MOST * resident);
        StandingClaim *claim =
                standing_list(listing, slot, KNOB_MEMORY_HIGH, 0, (Limit){ .amount = (uint64_t)bytes });

        if (!claim)
                return;
        claim->claim.needs_stock = true;
        claim->needed_usec = view->now_usec;
}

static bool is_any_set(const Standing *standing) {
        FOREACH_STANDING(claim, standing)
                if (claim->claim.knob == KNOB_MEMORY_HIGH)
                        return true;
        return false;
}

void swap_limits_list(Listing *listing, const Subtrees *subtrees) {
        const View *view = &listing->context->view;
        bool has_just_reclaimed =
                view->rates->reclaim_seen_usec == view->now_usec && view->host->full_numa_nodes == 0;
        double all_pace = 0;

        if (view->host->swap_free_bytes < RECLAIM_LEAST_BYTES || has_room(view))
                return;
        FOREACH_SLOT_IN(slot, view, &subtrees->batch)
                all_pace += pace_into_swap(view, slot);
        if (all_pace == 0 && !is_any_set(view->standing))
                return;
        FOREACH_SLOT_IN(slot, view, &subtrees->batch) {
                /* A limit would delay an exit or a freeze. */
                if (is_held_or_above(view->held, view->cgroups, slot, HELD_ENDING | HELD_FROZEN))
                        continue;
                StandingClaim *claim = standing_find(listing, slot, KNOB_MEMORY_HIGH, 0);

                if (claim)
                        keep_limit(listing, claim, slot);
                else if (has_just_reclaimed && pace_into_swap(view, slot) > 0)
                        set_limit(listing, slot, pace_into_swap(view, slot) / all_pace);
        }
}
