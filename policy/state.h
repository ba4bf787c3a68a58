/* SPDX-License-Identifier: MIT */
#pragma once

/* What policy remembers between frames. */

#include "policy/policy.h"
#include "policy/rates.h"

/* A rule that cannot end its target may freeze it, listed or not: that is the step after its last. */
#define LADDER_MAX (STEPS_MAX + 1)
#define PENDING_MAX 32
#define DISMISSALS_MAX 64

/* Whom a throttle is for, and by which measure. */
typedef struct Sufferer {
        Slot slot;
        uint64_t cgroup_id;
        Counter counter;
        double threshold_share;
} Sufferer;

/* Totals at one moment, for averages over longer than the rates reach. */
typedef struct Mark {
        uint64_t usec;
        uint64_t stall_usec; /* the sufferer's */
        uint64_t cpu_usec;   /* the sufferer's */
        DiskUse disk;
} Mark;

/* All that one rule has done to one target in one incident. It stays until the incident closes. The steps for
 * the host as a whole are a hold on the root. */
typedef struct Hold {
        uint32_t id; /* 0: a free entry */
        unsigned rule;
        Slot slot;
        uint64_t cgroup_id;
        Resource cause;
        unsigned step; /* the latest */
        uint64_t since_usec;

        uint32_t throttle_token; /* 0: not throttled */
        unsigned throttle_step;
        Device device;
        bool has_relapsed;   /* the limit is as loose as is known to be harmless */
        Limit unheld;        /* its use before */
        Limit disk_capacity; /* what the whole disk did then */
        Limit limit;
        Limit last_calm; /* the limit before the latest easing; 0 if it was last tightened */
        Sufferer sufferer;
        Mark since_limit;

        uint32_t freeze_token; /* 0: not frozen */
        unsigned freeze_step;

        bool ending; /* signalled, and not yet gone */
        uint32_t ending_token;
        unsigned n_failed_endings;
        Process victim;

        uint32_t evict_token; /* 0: no answer is awaited */
        unsigned evict_step;
        uint64_t evicting_until_usec; /* till then, no later step is taken */

        unsigned repeats[LADDER_MAX];
        uint64_t barred_until_usec[LADDER_MAX];
        uint32_t told_skips;
        bool told_exhausted;
        uint64_t exhausted_until_usec;
        unsigned lock_waits;
} Hold;

/* The step that an incident is waiting on. */
typedef struct Step {
        uint32_t token;
        uint32_t hold_id;
        const Action *action;
        bool started;
        bool counts_as_kill; /* towards the limit, unless it turns out to have ended nobody */
        uint64_t since_usec; /* of the current state, or of the start */
} Step;

/* Each rule has one. */
typedef struct Incident {
        IncidentState state;
        Reason dismissal;
        Event about; /* the latest diagnosis; `incident` is 0 until it has been announced */
        uint64_t opened_usec;
        uint64_t woke_usec;
        uint64_t short_since_usec; /* 0: not short */
        uint64_t last_short_usec;
        uint64_t last_stall_usec;
        uint64_t last_needed_usec; /* when the holds were last needed */
        uint64_t dismissal_since_usec;
        bool observed;
        bool told_full;
        Step step;

        /* These outlive the incident. */
        unsigned relapses;
        unsigned n_kills;
        uint64_t eased_usec;
        uint64_t kills_usec[KILL_LIMIT_MAX];
} Incident;

/* A step is told when its result is known, even if its incident or its rule has gone by then. */
typedef struct Pending {
        uint32_t token; /* 0: a free entry */
        uint64_t woke_usec;
        Event event;
} Pending;

typedef struct Dismissal {
        uint64_t cgroup_id;
        Reason reason;
        uint64_t seen_usec;
} Dismissal;

/* An operator has released this cgroup, and it is left alone for a time. By path: its unit may restart. */
typedef struct Exemption {
        uint64_t until_usec;
        char path[CGROUP_PATH_MAX];
} Exemption;

struct Policy {
        const Config *config;
        uint64_t last_incident_id;
        uint32_t last_token;
        uint64_t sized_headroom_bytes; /* when sizes were last sampled */
        uint64_t counted_usec;
        uint64_t vigil_free_bytes; /* the most since memory was last seen to be taken */
        uint64_t vigil_headroom_bytes;
        uint64_t vigil_until_usec;
        uint64_t paused_until_usec; /* 0: not paused */
        Hold holds[HOLDS_MAX];
        Exemption exemptions[EXEMPTIONS_MAX];
        Dismissal dismissals[DISMISSALS_MAX];
        Pending pending[PENDING_MAX];
        Incident incidents[RULES_MAX];
        Evidence evidence[RULES_MAX];
        Rates rates;

        /* Only in a replay. */
        uint64_t step_actions[RULES_MAX]; /* each step's action, as its index plus one */
        uint32_t rules_without_triggers;
};

/* One rule's turn in one frame. */
typedef struct Turn {
        Policy *policy;
        const Frame *frame;
        const Cgroup *cgroups;
        const Rates *rates;
        uint64_t now_usec;
        Decisions *out;
        unsigned index;
        const Rule *rule;
        Incident *incident;
} Turn;

static inline Turn turn_of(Policy *policy, const Frame *frame, Decisions *out, unsigned rule) {
        return (Turn){
                .policy = policy,
                .frame = frame,
                .cgroups = frame->cgroups,
                .rates = &policy->rates,
                .now_usec = frame->now_usec,
                .out = out,
                .index = rule,
                .rule = &policy->config->rules[rule],
                .incident = &policy->incidents[rule],
        };
}

#define FOREACH_HOLD(hold, policy)                                                                           \
        for (__typeof__((policy)->holds[0]) *(hold) = (policy)->holds; (hold) < (policy)->holds + HOLDS_MAX; \
             (hold)++)                                                                                       \
                if ((hold)->id != 0)

static inline uint32_t next_token(Policy *policy) {
        /* Loans are numbered from these too, so leave room to multiply by the steps. */
        return policy->last_token = policy->last_token % (UINT32_MAX / LADDER_MAX - 1) + 1;
}

static inline void count_kill(const Turn *turn) {
        turn->incident->kills_usec[turn->incident->n_kills++ % KILL_LIMIT_MAX] = turn->now_usec;
}

static inline void emit(Decisions *out, const Event *event) {
        if (out->n_events < EVENTS_MAX)
                out->events[out->n_events++] = *event;
}
