/* SPDX-License-Identifier: MIT */

#include "policy/prevention/standing.h"

static void set_state(StandingClaim *claim, Reason state) {
        claim->is_news |= !claim->is_answered || claim->state != state;
        claim->is_answered = true;
        claim->state = state;
}

static void take_result(StandingClaim *claim, const Result *result, uint64_t now_usec) {
        Reason state = outcome_reason(result->outcome);

        /* A weight that was set meanwhile is overridden too, and is then the one to be restored. */
        if (state == REASON_FOREIGN && claim->claim.knob == KNOB_CPU_WEIGHT) {
                claim->retry_usec = now_usec;
                return;
        }
        claim->retry_usec = state == REASON_OK ? USEC_NEVER : now_usec + RETRY_USEC;
        if (state != REASON_GONE)
                set_state(claim, state);
        else if (claim->claim.slot == SLOT_ROOT)
                set_state(claim, REASON_UNAVAILABLE);
}

void standing_take_results(Standing *standing, const View *view) {
        const Frame *frame = view->frame;

        FOREACH_STANDING(claim, standing) {
                claim->is_news = false;
                for (unsigned i = 0; i < frame->n_results; i++)
                        if (frame->results[i].token == claim->claim.token && claim->claim.token != 0)
                                take_result(claim, &frame->results[i], view->now_usec);
        }
}

StandingClaim *standing_find(const Listing *listing, Slot slot, Knob knob, Device device) {
        Standing *standing = listing->standing;
        uint64_t cgroup_id = listing->context->view.cgroups[slot].id;

        for (unsigned i = 0; i < standing->count; i++) {
                StandingClaim *claim = &standing->table[(listing->cursor + i) % standing->count];

                if (claim->cgroup_id == cgroup_id && claim->claim.knob == knob &&
                    claim->claim.device == device)
                        return claim;
        }
        return NULL;
}

static bool is_against_batch(Knob knob) {
        return knob == KNOB_CPU_WEIGHT || knob == KNOB_IO_WEIGHT || knob == KNOB_IO_MAX ||
               knob == KNOB_MEMORY_HIGH;
}

static StandingClaim *add(Standing *standing, uint64_t cgroup_id, Knob knob, Device device) {
        /* Anyone can make batch work, and must not crowd the other claims out with it. */
        if (standing->count >= (is_against_batch(knob) ? MOST : 1) * STANDING_CLAIMS_MAX)
                return NULL;
        standing->table[standing->count] =
                (StandingClaim){ .claim = { .knob = knob, .device = device }, .cgroup_id = cgroup_id };
        return &standing->table[standing->count++];
}

StandingClaim *standing_list(Listing *listing, Slot slot, Knob knob, Device device, Limit limit) {
        const Context *context = listing->context;
        const View *view = &context->view;
        StandingClaim *claim = standing_find(listing, slot, knob, device)
                                       ?: add(listing->standing, view->cgroups[slot].id, knob, device);

        if (!claim) {
                context->out->overflows |= OVERFLOW_PREVENTION;
                return NULL;
        }
        listing->is_listed[claim - listing->standing->table] = true;
        listing->cursor = claim - listing->standing->table + 1;
        claim->claim.slot = slot;
        claim->claim.limit = limit;
        if (view->config->mode != MODE_ENFORCE || context->is_paused) {
                claim->claim.token = 0;
                set_state(claim, view->config->mode != MODE_ENFORCE ? REASON_OBSERVED : REASON_PAUSED);
        } else if (claim->claim.token == 0 || view->now_usec >= claim->retry_usec) {
                claim->is_answered &= claim->claim.token != 0;
                claim->claim.token = holds_next_token(context->holds);
                claim->retry_usec = USEC_NEVER;
        }
        return claim;
}

void standing_finish(const Listing *listing) {
        Standing *standing = listing->standing;
        unsigned count = 0;

        for (unsigned i = 0; i < standing->count; i++)
                if (listing->is_listed[i])
                        standing->table[count++] = standing->table[i];
        standing->count = count;
}

void standing_declare(const Standing *standing, Decisions *out) {
        FOREACH_STANDING(claim, standing)
                if (claim->claim.token != 0)
                        out->standing_claims[out->n_standing_claims++] = claim->claim;
}
