/* SPDX-License-Identifier: MIT */

#include "policy/pods.h"

#include <string.h>

#define EXCESS_BITS (POD_ORDER_BITS - 33)

Slot pod_of(const View *view, Slot slot) {
        const Identity *identity = view->cgroups[slot].identity;

        if (!identity || identity->pod_length == 0)
                return SLOT_NONE;
        while (strlen(view->cgroups[slot].path) > identity->pod_length && slot != SLOT_ROOT)
                slot = view->cgroups[slot].parent;
        return slot;
}

double pod_excess_bytes(const View *view, Slot slot) {
        const Identity *identity = view->cgroups[slot].identity;
        Slot pod = pod_of(view, slot);
        double bytes = (double)pinned_bytes(&view->cgroups[pod].memory);

        if (identity->has_request)
                return bytes - (double)identity->request_bytes;
        return growing_bytes_per_sec(view->growth, pod) > 0 ? bytes : 0;
}

uint64_t pod_order(const View *view, Slot slot) {
        double excess = pod_excess_bytes(view, slot);
        uint64_t priority = (uint64_t)((int64_t)view->cgroups[slot].identity->priority - INT32_MIN);

        return (uint64_t)(excess <= 0) << (POD_ORDER_BITS - 1) | priority << EXCESS_BITS |
               less_by(BIT(EXCESS_BITS) - 1, (uint64_t)larger(excess, 0) / MIB(1));
}
