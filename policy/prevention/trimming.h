/* SPDX-License-Identifier: MIT */
#pragma once

/* The table of working sets, and when memory is taken from each: to test a claim that holds batch work back,
 * or because its group is trimmed. */

#include "policy/context.h"
#include "policy/prevention/subtrees.h"
#include "policy/prevention/working_set.h"

typedef struct WorkingSets {
        uint64_t given_back_bytes; /* by all, those that have gone too */
        uint64_t n_measurements;
        uint64_t swap_paid_until_usec; /* what has been written to swap takes the allowance until then */
        SlotSet reclaimed;
        unsigned count;
        WorkingSet table[WORKING_SETS_MAX];
} WorkingSets;

#define FOREACH_WORKING_SET(set, sets)                                                                       \
        for (__typeof__((sets)->table[0]) *(set) = (sets)->table; (set) < (sets)->table + (sets)->count;     \
             (set)++)

/* Follows the tree, and takes in the frame's results. */
void working_sets_follow(WorkingSets *sets, const Context *context, const Subtrees *subtrees);

/* Reviews each, and orders the next steps. */
void working_sets_advance(WorkingSets *sets, const Context *context, const Subtrees *subtrees,
                          Growth *growth);

/* Whether reliefd may, and can, take memory from it. */
bool is_testable(const WorkingSet *set, const View *view, const Subtrees *subtrees);

/* Whether it has answered lately, and since the claims began to hold batch work back. */
bool is_tested(const WorkingSet *set, const View *view);

/* For how long none needs a look, up to RECENT_USEC. */
uint64_t working_sets_rest_usec(const WorkingSets *sets, const View *view, const Subtrees *subtrees);
