/* SPDX-License-Identifier: MIT */

#include "policy/yielding.h"

bool yields_by_weight(const View *view, Slot slot, Resource resource) {
        FOREACH_STANDING(claim, view->standing)
                if (resource != RESOURCE_MEMORY &&
                    claim->claim.knob == (resource == RESOURCE_IO ? KNOB_IO_WEIGHT : KNOB_CPU_WEIGHT) &&
                    standing_is_in_force(claim) && slot_is_within(view->cgroups, slot, claim->claim.slot))
                        return true;
        return false;
}

bool has_swap_limit(const View *view, Slot slot) {
        FOREACH_STANDING(claim, view->standing)
                if (claim->claim.knob == KNOB_MEMORY_HIGH && standing_is_in_force(claim) &&
                    slots_are_related(view->cgroups, slot, claim->claim.slot))
                        return true;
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
