/* SPDX-License-Identifier: MIT */

#include "policy/yielding.h"

#include "policy/stall.h"

bool yields_by_weight(const View *view, Slot slot, Resource resource) {
        FOREACH_STANDING(claim, view->standing)
                if (resource != RESOURCE_MEMORY &&
                    claim->claim.knob == (resource == RESOURCE_IO ? KNOB_IO_WEIGHT : KNOB_CPU_WEIGHT) &&
                    standing_is_in_force(claim) && slot_is_within(view->cgroups, slot, claim->claim.slot))
                        return true;
        return false;
}

bool stalls_at_swap_limit(const View *view, Slot slot, double stall_share) {
        FOREACH_STANDING(claim, view->standing) {
                if (claim->claim.knob != KNOB_MEMORY_HIGH || !standing_is_in_force(claim) ||
                    !slots_are_related(view->cgroups, slot, claim->claim.slot))
                        continue;
                Slot limited =
                        slot_is_within(view->cgroups, slot, claim->claim.slot) ? slot : claim->claim.slot;

                if (stall_share_of(view, limited, RESOURCE_MEMORY, STALL_SOME) >= HALF * stall_share)
                        return true;
        }
        return false;
}

bool disk_has_weights(const View *view, Device family) {
        FOREACH_STANDING(claim, view->standing) {
                const Disk *disk = claim->claim.knob == KNOB_IO_COST
                                           ? host_find_disk(view->host, claim->claim.device)
                                           : NULL;

                if (disk && disk->family == family && standing_is_in_force(claim) && !claim->is_lifted)
                        return true;
        }
        return false;
}
