/* SPDX-License-Identifier: MIT */
#include "common/model/inherited_traits.h"

InheritedTraits inherited_traits_alone(const Cgroup *cgroups, Slot slot) {
        const Cgroup *cgroup = &cgroups[slot];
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
        return inherited;
}

static uint32_t ranked_later(const Config *config, const Membership *inner, const Membership *outer) {
        uint32_t rules = 0;

        for (unsigned r = 0; r < config->n_rules; r++)
                if (inner->rank[r] > outer->rank[r])
                        rules |= BIT(r);
        return rules;
}

InheritedTraits inherited_traits_imposed(const Cgroup *cgroups, Slot slot, const Config *config) {
        const Cgroup *cgroup = &cgroups[slot], *parent = &cgroups[cgroup->parent];
        InheritedTraits imposed = cgroup->inherited;

        imposed.whole_for &= ~ranked_later(config, &cgroup->membership, &parent->membership);
        imposed.has_leaf_below |= imposed.is_leaf;
        imposed.is_subdivided = is_made_by_tenant(cgroup->tenant_length, parent);
        return imposed;
}

bool inherited_traits_restrict(InheritedTraits *traits, const InheritedTraits *imposed) {
        bool takes_away = (traits->whole_for & ~imposed->whole_for) ||
                          (traits->allowed_actions & ~imposed->allowed_actions) ||
                          (imposed->traits & ~traits->traits) ||
                          (imposed->has_leaf_below && !traits->has_leaf_below) ||
                          (imposed->is_subdivided && !traits->is_subdivided);

        traits->whole_for &= imposed->whole_for;
        traits->allowed_actions &= imposed->allowed_actions;
        traits->traits |= imposed->traits;
        traits->has_leaf_below |= imposed->has_leaf_below;
        traits->is_leaf &= !imposed->has_leaf_below;
        traits->is_subdivided |= imposed->is_subdivided;
        return takes_away;
}

/* A match that holds something untouchable is not a workload; its largest parts that do not, are. */
uint32_t inherited_target_of(const Cgroup *cgroups, Slot slot) {
        const Cgroup *cgroup = &cgroups[slot];
        uint32_t by_host = cgroup->membership.by_host;

        if (cgroup->parent == SLOT_NONE)
                return 0;
        uint32_t named = cgroup->membership.matched_by | ~cgroups[cgroup->parent].inherited.whole_for;
        return cgroup->inherited.whole_for & ((named & ~by_host) | (cgroup->inherited.is_leaf ? by_host : 0));
}

static void restrict_ancestors(Cgroup *cgroups, Slot slot, const Config *config) {
        for (; slot != SLOT_ROOT; slot = cgroups[slot].parent) {
                InheritedTraits imposed = inherited_traits_imposed(cgroups, slot, config);

                if (!inherited_traits_restrict(&cgroups[cgroups[slot].parent].inherited, &imposed))
                        return;
        }
}

void inherited_traits_refresh(Cgroup *cgroups, Slot n_slots, const Config *config) {
        FOREACH_CGROUP(slot, cgroups, n_slots)
                cgroups[slot].inherited = inherited_traits_alone(cgroups, slot);
        FOREACH_CGROUP(slot, cgroups, n_slots)
                restrict_ancestors(cgroups, slot, config);
        FOREACH_CGROUP(slot, cgroups, n_slots)
                cgroups[slot].inherited.target_of = inherited_target_of(cgroups, slot);
}
