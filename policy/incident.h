/* SPDX-License-Identifier: MIT */
#pragma once

/* An incident is one contention's shortage, from the first finding to the all-clear, whichever rules find it.
 */

#include "common/model/evidence.h"
#include "policy/budget.h"
#include "policy/check.h"
#include "policy/incident_state.h"

/* One rule's part in it. */
typedef struct RulePart {
        uint64_t short_since_usec; /* 0: not short */
        uint64_t last_short_usec;
        uint64_t past_slight_usec; /* for how much of this shortage the stall has been more than slight */
        uint64_t relapse_usec;     /* when the first severe stall began that followed one which passed */
        uint64_t exhausted_usec;   /* when it last had targets to blame, and no step for them */
        uint64_t own_load_usec;    /* when the sufferer itself was last found to be the cause */
        uint64_t waits_until_usec; /* for the gateway or a queue, which hold up no other rule */
        bool has_observed;         /* it has told the step that it would take */
        Reason reason;             /* of its latest finding */
        uint64_t reason_since_usec;
} RulePart;

typedef struct FreezeTrial {
        bool is_open;
        bool is_for_slight_stall;     /* and the stall has stayed so */
        uint64_t spares_until_usec;   /* an early one is given time, however severe the stall gets */
        double refault_bytes_per_sec; /* the sufferer's, at the start */
} FreezeTrial;

/* The latest step. Its holds have the tokens from the first to the last. */
typedef struct Step {
        uint8_t rule;
        uint8_t action;
        bool has_started;
        uint32_t first_token;
        uint32_t last_token; /* 0: none has been taken */
        uint64_t since_usec;
        FreezeTrial trial;
} Step;

/* Whom that step was for, and by which measure. */
typedef struct Sufferer {
        Slot slot; /* SLOT_NONE: it was headroom that was short */
        uint64_t cgroup_id;
        Resource resource;
        StallKind kind;
        double threshold_share;
} Sufferer;

typedef struct Incident {
        IncidentState state; /* IDLE: a free entry */
        Contention contention;
        uint64_t opened_usec;
        uint64_t last_short_usec;
        uint64_t last_blamed_usec; /* when a rule with steps last found targets to blame */
        uint64_t last_needed_usec; /* when the holds were last needed */
        uint64_t eased_usec;
        uint64_t stall_passed_usec; /* when a stall last passed during a freeze */
        unsigned n_thawed;          /* since the last step */

        Step step;
        Sufferer sufferer;
        Check check;
        Budget budget;
        Average while_short;  /* of the total alone */
        bool has_helped;      /* a step that is in force has */
        bool awaits_recovery; /* a step was undone for blocking the sufferer, which may only have gone idle */
        bool awaits_test; /* its culprits are held until it is known whether a claim is worth their lives */
        double blocked_cpu_share;
        double usual_cpu_share; /* the sufferer's, as known before anything helped */
        double lasting_stall;   /* in thresholds, over twice step-after */
        double found_stall;     /* the same, of this frame's findings */
        double tolerated_stall; /* the same: what a harsher step did not lower */

        RulePart parts[RULES_MAX];
        unsigned n_told_extensions; /* of a throttle, to further culprits */
        uint64_t told_findings;     /* bits index Reason */
        uint64_t told_exhausted;
        uint64_t told_skips[ACTIONS_MAX]; /* the same */

        /* The weightiest of the latest findings. */
        unsigned rule;
        Event about; /* `incident` is 0 until it has been announced */
        Members members;
        Evidence evidence;
} Incident;

_Static_assert(REASON_COUNT <= 64, "a bit for each");

typedef struct Incidents {
        uint64_t last_id;
        unsigned n_used; /* none beyond these has ever been */
        Incident table[INCIDENTS_MAX];
} Incidents;

#define FOREACH_INCIDENT(incident, incidents)                                                                \
        for (__typeof__((incidents)->table[0]) *(incident) = (incidents)->table;                             \
             (incident) < (incidents)->table + (incidents)->n_used; (incident)++)                            \
                if ((incident)->state != INCIDENT_IDLE)

static inline bool step_is_unverified(const Incident *incident) {
        return incident->state == INCIDENT_ACTING || incident->state == INCIDENT_VERIFYING;
}

static inline bool step_has_token(const Step *step, uint32_t token) {
        return token >= step->first_token && token <= step->last_token && token != 0;
}
