/* SPDX-License-Identifier: MIT */
#pragma once

/* What kinds of work each cgroup holds, itself or below. */

#include "policy/view.h"

typedef enum Content {
        CONTENT_BATCH = 1 << 0, /* that may be throttled */
        CONTENT_OTHER = 1 << 1, /* any other work */
        CONTENT_PROTECTED = 1 << 2,
        CONTENT_OFF_LIMITS = 1 << 3,
} Content;

typedef struct Subtrees {
        uint8_t contents[CGROUPS_MAX];
        SlotSet batch;     /* the outermost cgroups that hold only batch work */
        SlotSet protected; /* the outermost members of the group */
        SlotSet trimmed;   /* the outermost members of such groups that hold nothing off limits */
} Subtrees;

void subtrees_find(Subtrees *subtrees, const View *view);

static inline bool holds_only_batch(const Subtrees *subtrees, Slot slot) {
        return slot != SLOT_ROOT && subtrees->contents[slot] == CONTENT_BATCH;
}
