/* SPDX-License-Identifier: MIT */
#pragma once

/* One look at the evidence for one rule: who is stalled (assess.c), for want of what (diagnose.c), and
 * because of whom (blame.c). */

#include "policy/state.h"

/* In rising order of importance. */
typedef enum Verdict {
        VERDICT_UNKNOWN, /* too little evidence yet */
        VERDICT_CALM,
        VERDICT_ELSEWHERE, /* a stall, but not one for this rule */
        VERDICT_DISMISSED,
        VERDICT_SHORT,
} Verdict;

typedef struct Ranked {
        Slot slot;
        double score;
} Ranked;

typedef struct Finding {
        Verdict verdict;
        Reason reason; /* why it is dismissed, or why the culprit is not acted on */

        Slot sufferer; /* SLOT_NONE: it is headroom that is short */
        Confirm confirmed_by;
        const Condition *condition;
        double stall_share;

        Resource cause;
        Slot arena; /* the root, or the cgroup whose limit is shared by sufferer and culprit */
        Device family;

        Slot culprit;
        double use_share;
        bool by_growth;
        Ranked ranking[CANDIDATES_MAX];
} Finding;

static inline double threshold_share(const Condition *condition) {
        return (double)condition->threshold_usec / (double)condition->window_usec;
}

static inline bool stall_is_mild(const Finding *finding) {
        return finding->stall_share < 1.5 * threshold_share(finding->condition);
}

static inline bool finding_has_target(const Finding *finding) {
        return finding->verdict == VERDICT_SHORT && finding->reason == REASON_OK;
}

Finding assess(const Turn *turn);

/* Worked out once for all of a frame's sufferers. Indexed like Host.disks; start with zeroes. */
typedef struct DiskHogs {
        bool known[HOST_DISKS_MAX];
        bool takes_memory[HOST_DISKS_MAX];
} DiskHogs;

void diagnose(const Turn *turn, Finding *finding, DiskHogs *hogs);
void blame(const Turn *turn, Finding *finding);
void evidence_gather(const Turn *turn, const Finding *finding, Evidence *ret);
