/* SPDX-License-Identifier: MIT */

#include "policy/prevention/memory_claims.h"

/* The ancestors of the protected workloads. */
typedef struct Branches {
        unsigned count;
        struct {
                Slot slot;
                uint64_t low_bytes;
        } table[STANDING_CLAIMS_MAX];
} Branches;

/* A claim is not rewritten for every page that comes or goes. */
static uint64_t wanted_bytes(const WorkingSet *set, const View *view, const Subtrees *subtrees) {
        uint64_t bytes = resident_bytes(&view->cgroups[set->slot].memory),
                 low_bytes = suggested_low_bytes(bytes);

        if (!slot_set_has(&subtrees->protected, set->slot))
                return 0;
        return max_u64(set->low_bytes, low_bytes) - min_u64(set->low_bytes, low_bytes) <
                               HALF * NEGLIGIBLE * bytes
                       ? set->low_bytes
                       : low_bytes;
}

static uint64_t sum_up_to(const WorkingSets *sets, uint64_t cap_bytes) {
        uint64_t bytes = 0;

        FOREACH_WORKING_SET(set, sets)
                bytes += min_u64(set->low_bytes, cap_bytes);
        return bytes;
}

/* Together the claims leave a part of the host. The largest are cut, so a leak takes nothing from the others.
 */
static uint64_t cap_bytes_of(const WorkingSets *sets, const Host *host) {
        uint64_t all_bytes = (uint64_t)(MOST * host->ram_bytes), fits_mib = 0,
                 too_many_mib = all_bytes / MIB(1) + 1;

        if (sum_up_to(sets, UINT64_MAX) <= all_bytes)
                return UINT64_MAX;
        while (fits_mib + 1 < too_many_mib) {
                uint64_t mib = (fits_mib + too_many_mib) / 2;

                *(sum_up_to(sets, MIB(mib)) <= all_bytes ? &fits_mib : &too_many_mib) = mib;
        }
        return MIB(fits_mib);
}

static void add_to_branch(Branches *branches, Slot slot, uint64_t bytes) {
        unsigned i = 0;

        while (i < branches->count && branches->table[i].slot != slot)
                i++;
        if (i == STANDING_CLAIMS_MAX)
                return;
        if (i == branches->count) {
                branches->table[branches->count].slot = slot;
                branches->table[branches->count++].low_bytes = 0;
        }
        branches->table[i].low_bytes += bytes;
}

void memory_claims_list(Listing *listing, WorkingSets *sets, const Subtrees *subtrees) {
        const View *view = &listing->context->view;
        Branches branches;

        branches.count = 0;
        FOREACH_WORKING_SET(set, sets)
                set->low_bytes = wanted_bytes(set, view, subtrees);
        uint64_t cap_bytes = cap_bytes_of(sets, view->host);
        FOREACH_WORKING_SET(set, sets) {
                set->low_bytes = min_u64(set->low_bytes, cap_bytes);
                set->is_kept = set->low_bytes > 0 &&
                               standing_is_in_force(standing_list(listing, set->slot, KNOB_MEMORY_LOW, 0,
                                                                  (Limit){ .amount = set->low_bytes }));
                /* Each ancestor caps what those below it are given. */
                for (Slot up = view->cgroups[set->slot].parent; up != SLOT_ROOT && set->low_bytes > 0;
                     up = view->cgroups[up].parent)
                        add_to_branch(&branches, up, set->low_bytes);
        }
        for (unsigned i = 0; i < branches.count; i++)
                standing_list(listing, branches.table[i].slot, KNOB_MEMORY_LOW, 0,
                              (Limit){ .amount = branches.table[i].low_bytes });
}

/* The part of a claim that the host counts as available. */
static uint64_t kept_cache_bytes(const WorkingSet *set, const View *view) {
        const Memory *memory = &view->cgroups[set->slot].memory;

        return min_u64(memory->cache_bytes,
                       less_by(set->low_bytes, memory->private_bytes + memory->shared_bytes));
}

static bool waits_for_test(const Context *context) {
        FOREACH_INCIDENT(incident, context->incidents)
                if (incident->awaits_test)
                        return true;
        return false;
}

static bool batch_grows(const View *view, const Subtrees *subtrees) {
        FOREACH_SLOT_IN(slot, view, &view->growth->unsettled)
                if (holds_only_batch(subtrees, slot) && growing_bytes_per_sec(view->growth, slot) > 0)
                        return true;
        return false;
}

/* The host takes its cache, and it reads that back. */
static bool batch_lacks_cache(const View *view, const Subtrees *subtrees) {
        if (host_is_reclaiming(view->rates, view->frame))
                FOREACH_SLOT_IN(slot, view, &subtrees->batch)
                        if (rate_per_sec(view->rates, slot, COUNTER_REFAULT_BYTES) >= RECLAIM_LEAST_BYTES)
                                return true;
        return false;
}

/* Twice the headroom at which the last resort wakes. */
static uint64_t room_bytes_of(const View *view) {
        const Config *config = view->config;
        uint64_t bytes = 0;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++)
                        if (when->is_headroom && rule->mode != MODE_OFF && rule_only_ends(config, rule))
                                bytes = max_u64(bytes,
                                                2 * amount_bytes(when->headroom, view->host->ram_bytes));
        return bytes;
}

/* Batch work as a whole may always have a little, however much is claimed. */
static uint64_t most_counted_bytes(const View *view, const Subtrees *subtrees, uint64_t room_bytes) {
        uint64_t bytes = view->host->headroom_bytes;
        bool has_batch = false;

        FOREACH_SLOT_IN(slot, view, &subtrees->batch) {
                bytes += pinned_bytes(&view->cgroups[slot].memory);
                has_batch = true;
        }
        return has_batch ? less_by(bytes, room_bytes) : 0;
}

void memory_claims_count(ClaimedMemory *claimed, const Context *context, const WorkingSets *sets,
                         const Subtrees *subtrees) {
        const View *view = &context->view;
        uint64_t bytes = 0;

        FOREACH_WORKING_SET(set, sets)
                if (set->is_kept && is_testable(set, view, subtrees))
                        bytes += kept_cache_bytes(set, view);
        claimed->room_bytes = room_bytes_of(view);
        claimed->bytes = min_u64(bytes, most_counted_bytes(view, subtrees, claimed->room_bytes));
        claimed->is_wanted = claimed->bytes > 0 && (waits_for_test(context) || batch_grows(view, subtrees));

        bool is_pressed = claimed->is_wanted && !has_room_beside_claims(view->host, claimed);
        /* An answer that was given for a scan is too old to end a job with. */
        if (is_pressed && view->now_usec - claimed->pressed_usec > RECENT_USEC)
                claimed->holds_back_since_usec = 0;
        if (is_pressed)
                claimed->pressed_usec = view->now_usec;
        if (is_pressed || (bytes > 0 && batch_lacks_cache(view, subtrees))) {
                claimed->holds_back_since_usec = claimed->holds_back_since_usec ?: view->now_usec;
                claimed->held_back_usec = view->now_usec;
        } else if (view->now_usec - claimed->held_back_usec > RECENT_USEC) {
                claimed->holds_back_since_usec = 0;
        }
        claimed->is_tested = claimed->holds_back_since_usec != 0;
        FOREACH_WORKING_SET(set, sets)
                if (set->is_kept && is_testable(set, view, subtrees))
                        claimed->is_tested &= is_tested(set, view);
}
