/* SPDX-License-Identifier: MIT */
#include "common/model/frame.h"

static void inherit_traits(Cgroup *cgroups, Slot slot) {
        Cgroup *cgroup = &cgroups[slot];
        InheritedTraits inherited = {
                .allowed_actions = cgroup->membership.allowed_actions,
                .is_leaf = slot != SLOT_ROOT,
        };

        /* The root holds PID 1 in a container, and says nothing about what is below it. */
        for (Slot up = slot; up != SLOT_ROOT; up = cgroups[up].parent) {
                inherited.traits |= cgroups[up].traits;
                /* Without the controller, its memory is charged to an ancestor that has it. */
                if (!cgroup->has_memory_controller && cgroups[up].has_memory_controller)
                        inherited.is_leaf = false;
        }
        if (slot != SLOT_ROOT && !(inherited.traits & TRAIT_UNTOUCHABLE))
                inherited.whole_for = cgroup->membership.offered_to;
        cgroup->inherited = inherited;
}

static uint32_t ranked_later(const Config *config, const Membership *inner, const Membership *outer) {
        uint32_t rules = 0;

        for (unsigned r = 0; r < config->n_rules; r++)
                if (inner->rank[r] > outer->rank[r])
                        rules |= BIT(r);
        return rules;
}

static void constrain_ancestors(Cgroup *cgroups, Slot slot, const Config *config) {
        const Cgroup *cgroup = &cgroups[slot];

        if (cgroup->parent != SLOT_NONE && is_made_by_tenant(cgroup->tenant_length, &cgroups[cgroup->parent]))
                cgroups[cgroup->parent].inherited.is_subdivided = true;
        for (Slot up = cgroup->parent; up != SLOT_NONE; up = cgroups[up].parent) {
                InheritedTraits *inherited = &cgroups[up].inherited;

                inherited->whole_for &= cgroup->inherited.whole_for &
                                        ~ranked_later(config, &cgroup->membership, &cgroups[up].membership);
                inherited->allowed_actions &= cgroup->membership.allowed_actions;
                inherited->traits |= cgroup->traits;
                if (cgroup->inherited.is_leaf)
                        inherited->is_leaf = false;
        }
}

/* A match that holds something untouchable is not a workload; its largest parts that do not, are. */
static uint32_t target_of(const Cgroup *cgroups, Slot slot) {
        const Cgroup *cgroup = &cgroups[slot];
        uint32_t by_host = cgroup->membership.by_host;

        if (cgroup->parent == SLOT_NONE)
                return 0;
        uint32_t named = cgroup->membership.matched_by | ~cgroups[cgroup->parent].inherited.whole_for;
        return cgroup->inherited.whole_for & ((named & ~by_host) | (cgroup->inherited.is_leaf ? by_host : 0));
}

void inherited_traits_refresh(Cgroup *cgroups, Slot n_slots, const Config *config) {
        FOREACH_CGROUP(slot, cgroups, n_slots)
                inherit_traits(cgroups, slot);
        FOREACH_CGROUP(slot, cgroups, n_slots)
                constrain_ancestors(cgroups, slot, config);
        FOREACH_CGROUP(slot, cgroups, n_slots)
                cgroups[slot].inherited.target_of = target_of(cgroups, slot);
}
