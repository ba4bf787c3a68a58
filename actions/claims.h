/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps each knob at the strictest of its original value and all claims on it, and restores it when the
 * last claim goes. A knob is in at most one job at a time, so its writes never overtake each other. */

#include "actions/setting.h"

#define CLAIMED_KNOBS_MAX                                                                                    \
        (CLAIMS_MAX + STANDING_CLAIMS_MAX + HOLDS_MAX) /* with room for those on their way back */

/* Enough to spare the loop a wake-up for each knob, and too few to keep the writer from an urgent step. */
#define RECHECK_BATCH_MAX 32

typedef struct Claims Claims;

typedef struct Claimant {
        uint32_t token;
        bool listed; /* in the latest decisions */
        bool asked;  /* the job under way, or an earlier one, was for it too */
        bool started;
        bool answered;
} Claimant;

typedef enum KnobWait {
        KNOB_WAITS_FOR_TIME,
        KNOB_WAITS_FOR_RECHECK,
        KNOB_WAITS_FOR_RECLAIMER,
        KNOB_WAITS_FOR_WORKER, /* which has its setting meanwhile */
} KnobWait;

typedef struct ClaimedKnob {
        Claims *claims; /* NULL: a free entry */
        struct ClaimedKnob *next_in_bucket;
        KnobWait wait;
        uint64_t due_usec;
        uint64_t claimed_usec;       /* when it was first wanted */
        uint64_t failing_since_usec; /* for want of its controller, or 0 */
        bool wanted;
        bool needs_stock; /* as all of its claims do */
        bool given_up;
        bool told_stuck;
        Limit limit;
        unsigned n_claimants;
        Claimant claimants[INCIDENTS_MAX];

        Job job;
        bool job_restores;
        bool job_is_new_step;
        bool job_reclaims;
        bool job_needs_stock;
        bool is_watched;
        bool is_settled; /* in full effect, and as it was written */
        Limit job_limit;
        Result result;
        Setting setting;
} ClaimedKnob;

struct Claims {
        ActionContext *context;
        uint64_t due_usec;
        ClaimedKnob *reclaiming; /* one at a time, so that the release of another never waits in that queue */

        Job recheck_job;
        unsigned n_alarms_before_recheck;
        uint64_t alarm_due_usec;
        uint64_t alarms_paid_until_usec;
        unsigned n_rechecked;
        ClaimedKnob *rechecked[RECHECK_BATCH_MAX];

        unsigned n_used; /* all beyond these are free */
        ClaimedKnob knobs[CLAIMED_KNOBS_MAX];
};

/* It must be all zeroes. */
void claims_init(Claims *claims, ActionContext *context);

void claims_reconcile(Claims *claims, const Frame *frame, const Decisions *decisions);

/* Has the watched knobs read again soon. */
void claims_take_alarm(Claims *claims);

/* The knobs that are claimed, or on their way back, anywhere; the bits index Knob. */
unsigned claims_knobs_in_use(const Claims *claims);

/* When claims_reconcile() next has something to do. */
uint64_t claims_deadline_usec(const Claims *claims);
