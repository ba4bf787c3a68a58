/* SPDX-License-Identifier: MIT */
#pragma once

/* The culprits of a finding: the fewest targets whose use, together, explains the shortage. */

#include "common/model/evidence.h"
#include "policy/resource.h"

typedef struct Ranked {
        Slot slot;
        double score;
} Ranked;

typedef struct Blame {
        Shortage shortage;
        Reason reason;   /* OK, or why nobody is acted on */
        Members members; /* with another reason, at most the one to name */
        double use_share;
        LogPlace wants_log_sender;
        Ranked ranking[CANDIDATES_MAX];
} Blame;

/* Room to work in, kept off the stack. */
typedef struct BlameSpace {
        Workloads workloads;
        float scores[CGROUPS_MAX]; /* indexed like the workloads */
} BlameSpace;

/* `incident` is the one whose holds say who has been tried. The finding must outlive the result. */
void blame_find(const View *view, BlameSpace *space, const Finding *finding, unsigned incident, Blame *ret);

/* Whether a target apart from this one is at work, and so may finish and give its memory back. */
bool another_job_runs(const View *view, unsigned rule, Slot target);
