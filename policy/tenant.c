/* SPDX-License-Identifier: MIT */
#include "policy/tenant.h"

#include "policy/usage.h"

/* Not one that is mostly tmpfs, which no ending would free. */
static bool is_tenants_subtree(const Inquiry *inquiry, Slot slot, unsigned rank) {
        const Turn *turn = inquiry->turn;
        const Cgroup *cgroup = &turn->cgroups[slot];

        return cgroup->inherited.is_subdivided && !cgroup->inherited.is_leaf &&
               (cgroup->inherited.whole_for & BIT(turn->index)) && is_offered_by_host(turn, slot) &&
               cgroup->memory.shared_bytes <= pinned_bytes(&cgroup->memory) / 2 &&
               slot_is_within(turn->cgroups, slot, inquiry->finding->arena) &&
               is_available(inquiry, slot, rank);
}

bool tenant_grows(const Inquiry *inquiry) {
        const Turn *turn = inquiry->turn;

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (is_tenants_subtree(inquiry, slot, turn->rule->n_targets) && is_growing(turn, slot))
                        return true;
        return false;
}

/* The gentlest choice that frees something: its largest workload, or else the least that holds most of it. */
static Slot part_to_end(const Inquiry *inquiry, const Tally *tenants, unsigned rank) {
        const Turn *turn = inquiry->turn;
        Tally sizes = { .top = SLOT_NONE };
        Slot innermost = tenants->top;

        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                if (!slot_is_within(turn->cgroups, slot, tenants->top))
                        continue;
                if (is_candidate(inquiry, slot, rank))
                        tally_add(&sizes, slot, (double)held_bytes(turn, slot));
                else if (is_tenants_subtree(inquiry, slot, rank) &&
                         slot_is_within(turn->cgroups, slot, innermost) &&
                         score(inquiry, slot) >= INNER_PART * tenants->top_score)
                        innermost = slot;
        }
        return sizes.top_score >= memory_that_matters(&turn->frame->host) ? sizes.top : innermost;
}

Slot tenant_part_to_blame(const Inquiry *inquiry, unsigned rank) {
        const Turn *turn = inquiry->turn;
        Tally tenants = { .top = SLOT_NONE }, inside = tenants, outside = tenants;

        if (inquiry->finding->cause != RESOURCE_MEMORY)
                return SLOT_NONE;
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if (is_tenants_subtree(inquiry, slot, rank))
                        tally_add(&tenants, slot, score(inquiry, slot));
        if (tenants.top == SLOT_NONE || !is_big_enough(inquiry, tenants.top))
                return SLOT_NONE;

        tally_add(&outside, SLOT_NONE, unowned_bytes(inquiry, tenants.top));
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                if (!is_workload(inquiry, slot))
                        continue;
                if (!slot_is_within(turn->cgroups, slot, tenants.top))
                        tally_add(&outside, slot, score(inquiry, slot));
                else if (turn->cgroups[slot].populated)
                        tally_add(&inside, slot, score(inquiry, slot));
        }
        if (outside.top_score > tenants.top_score || inside.top_score >= INNER_PART * tenants.top_score)
                return SLOT_NONE;
        /* Of several that grow, one that is big enough answers for itself. */
        return inside.top != SLOT_NONE && is_candidate(inquiry, inside.top, rank) &&
                               is_big_enough(inquiry, inside.top)
                       ? inside.top
                       : part_to_end(inquiry, &tenants, rank);
}
