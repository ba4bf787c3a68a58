/* SPDX-License-Identifier: MIT */
#include "policy/score.h"

#include "policy/hold.h"
#include "policy/operator.h"
#include "policy/usage.h"

#define SHARE_THAT_MATTERS 0.05
#define INTAKE_SECONDS 5

void tally_add(Tally *tally, Slot slot, double score) {
        tally->sum += score;
        if (score > tally->top_score) {
                tally->top = slot;
                tally->top_score = score;
        }
}

bool is_sufferers_own(const Inquiry *inquiry, Slot slot) {
        Slot sufferer = inquiry->finding->sufferer;

        return sufferer != SLOT_NONE && slot_is_within(inquiry->turn->cgroups, slot, sufferer);
}

bool is_favoured(const Inquiry *inquiry, Slot slot) {
        return is_sufferers_own(inquiry, slot) && !rule_watches_host(inquiry->turn->rule);
}

static double memory_score(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Memory *memory = &turn->cgroups[slot].memory;

        if (inquiry->finding->by_growth)
                return is_growing(turn, slot) ? growth_bytes_per_sec(turn->rates, slot) : 0;
        /* Cache counts as headroom already. */
        if (inquiry->finding->sufferer == SLOT_NONE)
                return (double)pinned_bytes(memory);

        double score =
                (double)(memory->private_bytes + memory->shared_bytes) + grown_bytes(turn->rates, slot);
        if (is_favoured(inquiry, slot))
                return score + (double)memory->cache_bytes;
        if (!is_churning(turn, slot))
                return score;
        /* At its own limit it recycles its own pages and takes nobody else's. */
        return score + (double)memory->cache_bytes +
               (is_at_own_memory_limit(turn, slot) ? 0 : INTAKE_SECONDS * turnover_bytes_per_sec(turn, slot));
}

double score(const Inquiry *inquiry, Slot slot) {
        switch (inquiry->finding->cause) {
        case RESOURCE_MEMORY:
                return memory_score(inquiry, slot);
        case RESOURCE_IO:
                return disk_shares(inquiry->turn, slot, inquiry->finding->family).greater;
        default:
                return cpu_share(inquiry->turn, slot, inquiry->finding->sufferer);
        }
}

uint64_t held_bytes(const Turn *turn, Slot slot) {
        const Memory *memory = &turn->cgroups[slot].memory;

        return pinned_bytes(memory) + (is_churning(turn, slot) ? memory->cache_bytes : 0);
}

bool is_big_enough(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;

        if (inquiry->finding->cause != RESOURCE_MEMORY)
                return score(inquiry, slot) >= SHARE_THAT_MATTERS;
        return score(inquiry, slot) > 0 && held_bytes(turn, slot) >= memory_that_matters(&turn->frame->host);
}

bool is_target(const Turn *turn, Slot slot) {
        return turn->cgroups[slot].inherited.target_of & BIT(turn->index);
}

static bool is_within_target(const Turn *turn, Slot slot) {
        for (; slot != SLOT_NONE; slot = turn->cgroups[slot].parent)
                if (is_target(turn, slot))
                        return true;
        return false;
}

bool is_workload(const Inquiry *inquiry, Slot slot) {
        const Turn *turn = inquiry->turn;
        const Cgroup *cgroup = &turn->cgroups[slot];

        return (is_target(turn, slot) || cgroup->inherited.is_leaf) &&
               !is_within_target(turn, cgroup->parent) &&
               slots_are_related(turn->cgroups, slot, inquiry->finding->arena);
}

/* A reprieve is no licence to run the host out of memory. */
bool is_exempt(const Inquiry *inquiry, Slot slot) {
        return inquiry->finding->sufferer != SLOT_NONE && operator_spares(inquiry->turn, slot);
}

bool is_available(const Inquiry *inquiry, Slot slot, unsigned rank) {
        const Turn *turn = inquiry->turn;
        const Hold *hold = hold_find(turn, slot);

        return turn->cgroups[slot].populated && turn->cgroups[slot].membership.rank[turn->index] <= rank &&
               !(hold && turn->now_usec < hold->exhausted_until_usec) && !is_exempt(inquiry, slot);
}

bool is_candidate(const Inquiry *inquiry, Slot slot, unsigned rank) {
        return is_target(inquiry->turn, slot) && is_available(inquiry, slot, rank);
}

double unowned_shared_bytes(const Inquiry *inquiry) {
        const Turn *turn = inquiry->turn;
        uint64_t bytes = turn->frame->host.shared_bytes;

        if (inquiry->finding->cause != RESOURCE_MEMORY || inquiry->finding->by_growth ||
            inquiry->finding->arena != SLOT_ROOT)
                return 0;
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (turn->cgroups[slot].inherited.is_leaf)
                        bytes = less_by(bytes, turn->cgroups[slot].memory.shared_bytes);
        return (double)bytes;
}

double unowned_bytes(const Inquiry *inquiry, Slot whole) {
        const Turn *turn = inquiry->turn;
        uint64_t bytes = less_by(turn->frame->host.ram_bytes, turn->frame->host.headroom_bytes);
        double shared_bytes = unowned_shared_bytes(inquiry);

        if (inquiry->finding->sufferer != SLOT_NONE || inquiry->finding->by_growth)
                return shared_bytes;
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (slot == whole || (turn->cgroups[slot].inherited.is_leaf &&
                                      (whole == SLOT_NONE || !slot_is_within(turn->cgroups, slot, whole))))
                        bytes = less_by(bytes, pinned_bytes(&turn->cgroups[slot].memory));
        return (double)bytes > shared_bytes ? (double)bytes : shared_bytes;
}

bool is_offered_by_host(const Turn *turn, Slot slot) {
        return turn->cgroups[slot].membership.by_host & BIT(turn->index);
}
