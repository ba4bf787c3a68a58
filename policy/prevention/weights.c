/* SPDX-License-Identifier: MIT */

#include "policy/prevention/weights.h"

/* The kernel refuses a weight for an idle cgroup, which would fail a runtime that starts or updates one. */
static uint64_t least_weight(const Cgroup *cgroup, Resource resource) {
        return resource == RESOURCE_CPU && !(cgroup->inherited.traits & (TRAIT_CONTAINER | TRAIT_POD))
                       ? WEIGHT_IDLE
                       : WEIGHT_LEAST;
}

/* A weight ranks siblings only. So batch work that shares a branch with other work would still take that
 * branch's full share from protected work next to it, unless the protected branches weigh more. Where one of
 * those holds batch work too, no weight would help. */
static void raise_protected_branches(Listing *listing, const Subtrees *subtrees, Knob knob) {
        const View *view = &listing->context->view;
        SlotSet has_rival = { 0 }, is_hopeless = { 0 };

        FOREACH_SLOT(slot, view) {
                unsigned content = subtrees->contents[slot];

                if (slot != SLOT_ROOT && (content & CONTENT_BATCH) && (content & CONTENT_OTHER))
                        slot_set_add(content & CONTENT_PROTECTED ? &is_hopeless : &has_rival,
                                     view->cgroups[slot].parent);
        }
        FOREACH_SLOT(slot, view) {
                Slot parent = view->cgroups[slot].parent;

                if (slot != SLOT_ROOT && (subtrees->contents[slot] & CONTENT_PROTECTED) &&
                    slot_set_has(&has_rival, parent) && !slot_set_has(&is_hopeless, parent))
                        standing_list(listing, slot, knob, 0, (Limit){ .amount = WEIGHT_RAISED });
        }
}

void weights_list(Listing *listing, const Subtrees *subtrees, Resource resource) {
        const View *view = &listing->context->view;
        bool is_cpu = resource == RESOURCE_CPU;

        raise_protected_branches(listing, subtrees, is_cpu ? KNOB_CPU_WEIGHT_RAISED : KNOB_IO_WEIGHT_RAISED);
        FOREACH_SLOT_IN(slot, view, &subtrees->batch)
                standing_list(listing, slot, is_cpu ? KNOB_CPU_WEIGHT : KNOB_IO_WEIGHT, 0,
                              (Limit){ .amount = least_weight(&view->cgroups[slot], resource) });
}
