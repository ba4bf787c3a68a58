/* SPDX-License-Identifier: MIT */
#pragma once

/* What the engine asks of a resource. Each is one file in resources/, and the engine knows them only by this
 * table. */

#include "common/model/effect.h"
#include "policy/view.h"

/* The thing that is short. */
typedef struct Contention {
        Resource resource;
        Slot subtree; /* the root, or the cgroup whose limit sufferer and culprits share */
        Device disk;  /* the family */
        uint64_t numa_nodes;
        CpuSet cpus;
} Contention;

/* One cgroup's stall, or the host's want of headroom. */
typedef struct Symptom {
        unsigned rule;
        Slot sufferer; /* SLOT_NONE: it is headroom that is short */
        const Condition *condition;
        double stall_share;
        bool is_beside_claims; /* the headroom is short only once what is kept for protected work is left out
                                */
} Symptom;

/* A symptom, and the contention that it waits on. */
typedef struct Finding {
        Symptom symptom;
        Confirm confirmed_by;
        Contention contention;
        Reason dismissal;   /* OK: the contention is really short */
        bool has_own_limit; /* so it may go on stalling whatever is done to others */
} Finding;

typedef void (*FindingVisitor)(const Finding *finding, void *userdata);

typedef enum Measure {
        BY_USE,
        BY_GROWTH,
        BY_CHURN,
        BY_BACKLOG,
} Measure;

/* How a finding's contention is short. */
typedef struct Shortage {
        const Finding *finding;
        Measure measure;
        double deficit; /* of memory, in bytes: what the culprits must give up */
        bool deficit_is_a_guess;
        bool is_filled_by_sufferer; /* of a disk */
        double excess_margin_bytes; /* the part of the deficit that is not worth a further ending */
        double least_score;         /* less does not count as use at all */
        double unowned_score;       /* of no workload */
        Reason unowned_reason;
        bool is_no_danger;    /* it gives no reason to end anything */
        double severity;      /* the stall, in multiples of the least that is worth an ending */
        bool is_slight;       /* the stall is under the rule's end-above */
        bool is_caught_early; /* it is slight, and the sufferer can soon read back what it has lost */
        bool is_mild;         /* it is slight, or under twice that while memory is not about to run out */
        bool may_pass;        /* it is mild, and there is time to see whether it lasts */
        uint64_t time_left_usec;
        double growers_bytes;     /* what all who grow have taken */
        double least_grown_bytes; /* one that has grown by less had its memory before the shortage */
        /* With "pick = kubelet", when it is pods within their requests that grow. */
        bool is_owed_to_pods;       /* those that are over their requests must make room */
        bool blames_within_request; /* none can */
} Shortage;

/* The workloads of a contention. They do not overlap. */
typedef struct Workloads {
        unsigned count;
        Slot slots[CGROUPS_MAX];
} Workloads;

/* Sums of scores. */
typedef struct Scores {
        double targets;
        double later_targets; /* which the rule prefers less */
        double others;
        double sufferer;
} Scores;

typedef struct Members {
        unsigned count;
        Slot slots[MEMBERS_MAX]; /* the chief one first */
} Members;

static inline bool members_have(const Members *members, Slot slot) {
        for (unsigned i = 0; i < members->count; i++)
                if (members->slots[i] == slot)
                        return true;
        return false;
}

/* Once, and only while there is room. */
static inline void members_add(Members *members, Slot slot) {
        if (members->count < MEMBERS_MAX && !members_have(members, slot))
                members->slots[members->count++] = slot;
}

/* What a step is judged by: at one moment, or on average. */
typedef struct Vitals {
        double stall_share; /* the sufferer's */
        double cpu_share;   /* the sufferer's, and so its progress */
        Load held;          /* the use of those that are held */
        Load others;
        Load total; /* what the contention delivered */
} Vitals;

/* What a budget is worked out from. */
typedef struct BudgetBasis {
        const Contention *contention;
        Slot sufferer; /* SLOT_NONE: there is none, or it has gone */
        double threshold_share;
        Vitals vitals;
        Load while_short; /* what the contention has delivered, on average */
        Load capacity;
        Load unheld; /* the culprits' use before the first step */
        Load limit;
        double backlog_bytes;
        bool is_draining;    /* the queue from before the first step */
        bool culprits_yield; /* by their weight, where they compete with the sufferer */
        bool culprits_wait;  /* they yield, and one is kept waiting, so it wants more than it uses */
} BudgetBasis;

typedef struct ResourceType {
        Knob knob;
        /* Rates share one controller, and their budget can go on a parent. Memory is a stock. */
        bool is_rate;
        unsigned stalls; /* the resources whose stalls its shortage can cause */

        /* Visits the contentions that the sufferer waits on, or its dismissal. False leaves it to the next
         * type. */
        bool (*diagnose)(const View *view, const Symptom *symptom, FindingVisitor visit, void *userdata);

        /* Blame. `measure` is optional, and comes first. */
        void (*measure)(const View *view, const Workloads *workloads, Shortage *shortage);
        double (*score)(const View *view, const Shortage *shortage, Slot slot);
        bool (*explains)(const Shortage *shortage, const Scores *scores);
        /* Optional. Whether the first step with these effects should wait for more evidence. */
        bool (*is_doubtful)(const Shortage *shortage, double use_share, unsigned effects);
        /* Optional. How long the shortage is bound to last, whatever the culprits do. */
        uint64_t (*certain_usec)(const View *view, const Contention *contention, const Members *members);
        /* Optional. Whether the sufferer waits for queued work, which no step can take back. */
        bool (*waits_behind_queue)(const View *view, const Symptom *symptom);

        /* OK, or why a step with these effects on one of the members cannot help. */
        Reason (*why_futile)(const View *view, const Shortage *shortage, const Members *members, Slot slot,
                             unsigned effects, bool may_end);
        /* Optional. Whether it is plain, without a check, that freezing this member is not enough. */
        bool (*freeze_falls_short)(const View *view, const Shortage *shortage, const Members *members,
                                   Slot slot);
        /* Optional. What ending it takes off the deficit. Without this, one ending is tried at a time. */
        double (*freed)(const View *view, Slot slot);
        /* With `freed`. The culprit that has taken most is ended first. */
        double (*taken)(const View *view, const Shortage *shortage, Slot slot, bool is_stopped);

        /* Budgets. */
        Load (*use)(const View *view, const Contention *contention, Slot slot);
        Device (*device)(const View *view, const Contention *contention, Slot slot); /* optional */
        Load (*total)(const View *view, const Contention *contention);
        /* Optional. Whether it has work waiting right now, so that `total` shows its capacity. */
        bool (*has_queue)(const View *view, const Contention *contention);
        double (*backlog_bytes)(const View *view, Slot slot); /* optional */
        /* Optional. Whether a culprit that yields spends most of its time waiting, for whatever reason. */
        bool (*is_kept_waiting)(const View *view, Slot slot);
        Load (*first_budget)(const BudgetBasis *basis); /* of a rate */
        /* The least that is safe for one held cgroup, which has this share of the budget. */
        Load (*floor)(const View *view, const BudgetBasis *basis, const Action *action, Slot slot,
                      double share);
        /* How much the limit's amount could grow before the sufferer feels it again. */
        double (*room)(const View *view, const BudgetBasis *basis);
        /* Optional. The part of that which needs no long calm to show. Below 0, the limit is too high by as
         * much. */
        double (*sure_room)(const View *view, const BudgetBasis *basis);
        /* Optional. The amount past which it is never eased while the sufferer is at work. */
        double (*ceiling)(const BudgetBasis *basis);
        bool (*is_at_work)(const View *view, const BudgetBasis *basis);

        /* Checks; both are optional. A step's effect cannot be told yet; it hurts the sufferer another way.
         */
        bool (*is_settling)(const View *view, const BudgetBasis *basis);
        bool (*backfires)(const View *view, const BudgetBasis *basis, const Members *held);
} ResourceType;

/* The cgroups that may be using it. An idle one uses no disk and no CPU, but it keeps its memory. */
static inline const SlotSet *possible_users(const View *view, const ResourceType *type) {
        return type->is_rate ? &view->rates->busy : NULL;
}

static inline double threshold_share(const Condition *condition) {
        return (double)condition->threshold_usec / (double)condition->window_usec;
}

static inline Load load_scaled(Load load, double factor) {
        return (Load){ factor * load.amount, factor * load.operations };
}

static inline Load load_sum(Load a, Load b) {
        return (Load){ a.amount + b.amount, a.operations + b.operations };
}

static inline Load load_larger(Load a, Load b) {
        return (Load){ larger(a.amount, b.amount), larger(a.operations, b.operations) };
}

static inline bool has_small_requests(Load load) {
        return load.operations * SMALL_REQUEST_BYTES > load.amount;
}

static inline bool is_sufferers_own(const View *view, const Symptom *symptom, Slot slot) {
        return symptom->sufferer != SLOT_NONE && slot_is_within(view->cgroups, slot, symptom->sufferer);
}

static inline MemoryPool pool_of(const View *view, const Finding *finding) {
        return finding->symptom.is_beside_claims ? pool_beside_claims(view->host, view->claimed)
                                                 : host_pool(view->host, finding->contention.subtree);
}

/* A finding of the symptom in the host's own contention of this resource. */
static inline Finding finding_of(const Symptom *symptom, Resource resource, Reason dismissal) {
        return (Finding){ .symptom = *symptom, .contention.resource = resource, .dismissal = dismissal };
}
