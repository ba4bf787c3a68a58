/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps each knob at the strictest of its original value and all claims on it, and restores it when the
 * last claim goes. A knob has at most one job under way, so its writes never overtake each other. */

#include "actions/setting.h"

#define CLAIMED_KNOBS_MAX (CLAIMS_MAX + HOLDS_MAX) /* with room for those on their way back */

typedef struct Claimant {
        uint32_t token; /* 0: a free entry */
        bool listed;    /* in the latest decisions */
        bool asked;     /* the job under way, or an earlier one, was for it too */
        bool started;
        bool answered;
} Claimant;

typedef struct ClaimedKnob {
        ActionContext *context; /* NULL: a free entry */
        bool wanted;
        Limit limit;
        Claimant claimants[8];
        uint64_t due_usec;
        bool given_up;
        bool told_stuck;

        /* The worker's, while the job is busy. */
        Job job;
        Worker *worker;
        bool job_restores;
        bool job_is_new_step;
        Limit job_limit;
        Setting setting;
        Result result;
} ClaimedKnob;

typedef struct Claims {
        unsigned n_used; /* none beyond these has ever been */
        ClaimedKnob knobs[CLAIMED_KNOBS_MAX];
} Claims;

void claims_reconcile(Claims *claims, ActionContext *context, const Frame *frame, const Decisions *decisions);

/* When claims_reconcile() next has something to do. */
uint64_t claims_deadline_usec(const Claims *claims);
