/* SPDX-License-Identifier: MIT */
#pragma once

/* A workload's pod, and its memory against what it has requested. */

#include "policy/view.h"

/* SLOT_NONE if it is in none. */
Slot pod_of(const View *view, Slot slot);

/* Whether the rule judges it as the kubelet would. */
static inline bool is_judged_as_pod(const View *view, unsigned rule, Slot slot) {
        return view->config->rules[rule].pick == PICK_KUBELET && pod_of(view, slot) != SLOT_NONE;
}

/* Negative while it has some of its request left. One whose request is not known is over it while it grows.
 */
double pod_excess_bytes(const View *view, Slot slot);

/* The kubelet evicts the lowest first: over its request, then by priority, then by excess. */
#define POD_ORDER_BITS 53 /* so a double holds it */
uint64_t pod_order(const View *view, Slot slot);
