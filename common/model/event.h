/* SPDX-License-Identifier: MIT */
#pragma once

/* An Event is one decision, complete enough to be told without the state that led to it. */

#include "common/model/frame.h"

typedef enum EventType {
        EVENT_INCIDENT,
        EVENT_ACTION,
        EVENT_SKIPPED,
        EVENT_DISMISSED,
        EVENT_RELEASED,
        EVENT_RESOLVED,
        EVENT_EXHAUSTED,
        EVENT_OPERATOR,
        EVENT_UPDATE,  /* a later finding of an open incident, which leads to no step */
        EVENT_CHECKED, /* what a step did for the sufferer */
        EVENT_TYPE_COUNT,
} EventType;

/* X(constant, the word in RELIEF_RESULT, the clause in a sentence) */
#define REASONS(X)                                                                                           \
        X(OK, "ok", "")                                                                                      \
        X(OBSERVED, "observed", "the mode is observe")                                                       \
        X(EASED, "eased", "")                                                                                \
        /* A stall is dismissed. */                                                                          \
        X(OWN_LIMIT, "own-limit", "only its own limit holds it back")                                        \
        X(OUR_HOLD, "our-hold", "reliefd is holding it")                                                     \
        X(IDLE_WAIT, "idle-wait", "the disk is not busy")                                                    \
        X(RECOVERING, "recovering", "memory is no longer short and its cache is refilling")                  \
        X(COMPACTION, "compaction", "it waits for the kernel to make huge pages")                            \
        X(OUR_RECLAIM, "our-reclaim", "it reads back what reliefd took to find its working set")             \
        X(REMOTE_WAIT, "remote-wait", "it waits for an NFS server")                                          \
        /* Nobody is acted on. */                                                                            \
        X(NOT_A_TARGET, "not-a-target", "no rule may hold it")                                               \
        X(OWN_LOAD, "own-load", "its own load is the cause")                                                 \
        X(NO_CULPRIT, "no-culprit", "no workload uses enough to be the cause")                               \
        X(UNOWNED_MEMORY, "shared-memory",                                                                   \
          "shared memory (tmpfs or System V) that no running workload owns is the cause")                    \
        X(KERNEL_MEMORY, "kernel-memory", "memory that belongs to no workload is the cause")                 \
        X(STEADY, "steady", "at its pace, memory is not about to run out")                                   \
        X(LOG_FLOOD, "log-flood", "it floods its log, and what writes logs is never held")                   \
        /* A step is skipped. */                                                                             \
        X(NOT_ALLOWED, "not-allowed", "its group does not allow it")                                         \
        X(NO_SWAP, "no-swap", "its memory is not cache, and there is too little swap to take it")            \
        X(AT_FLOOR, "at-floor", "it is down to the floor already")                                           \
        X(NEGLIGIBLE, "negligible", "its throttle leaves it too little to matter")                           \
        X(FREES_NOTHING, "frees-nothing", "that would not free the memory that is missing")                  \
        X(SHARED_MEMORY, "shared-memory", "it holds shared memory (tmpfs or System V), which outlives it")   \
        X(WATCHDOG, "watchdog", "its watchdog would abort it")                                               \
        X(POD, "pod", "its liveness probes would fail")                                                      \
        X(LAST_RUNNING, "last-running", "no other job is running")                                           \
        X(NO_TIME, "no-time", "memory is about to run out")                                                  \
        X(KILL_LIMIT, "kill-limit", "too little is left of the rule's kill-limit")                           \
        X(NO_STEP_LEFT, "no-step-left", "no step is left that can help")                                     \
        X(TOO_MANY_HOLDS, "too-many-holds", "as many workloads are held as reliefd has room for")            \
        X(NOT_A_POD, "not-a-pod", "it is not in a pod whose name is known")                                  \
        X(NOT_NAMED, "not-named", "nobody named it, and it may be a login")                                  \
        X(CLEAN_EXIT, "clean-exit", "a clean exit would pass for finished work")                             \
        X(BACKLOG, "backlog", "what it has written would still go to the disk")                              \
        X(UNTESTED, "untested",                                                                              \
          "it is not yet known whether protected work needs the memory that is kept for it")                 \
        /* A step is checked. */                                                                             \
        X(SWAPPING, "swapping", "its disk use is swap, and everybody's reclaim would wait for it")           \
        X(HELPED, "helped", "the stalled workload did better")                                               \
        X(UNCLEAR, "unclear", "its effect could not be told yet")                                            \
        X(NO_EFFECT, "no-effect", "the stalled workload did no better")                                      \
        X(BACKFIRED, "made-worse", "the stalled workload did worse")                                         \
        X(NO_BITE, "no-bite", "the kernel let it use as much as before")                                     \
        /* A step did not take. */                                                                           \
        X(GONE, "gone", "it has exited")                                                                     \
        X(REFUSED, "refused", "it holds something that reliefd must not touch")                              \
        X(FOREIGN, "foreign", "someone else has set that knob")                                              \
        X(UNAVAILABLE, "unavailable", "that cannot be done here")                                            \
        X(FAILED, "failed", "it failed")                                                                     \
        X(BUDGET, "budget", "a disruption budget refuses it")                                                \
        /* A hold ends. */                                                                                   \
        X(CALM, "calm", "the stall is over")                                                                 \
        X(HOLD_LIMIT, "hold-limit", "the hold reached its time limit")                                       \
        X(TIMEOUT, "timeout", "it did not take effect in time")                                              \
        X(MADE_WORSE, "made-worse", "it holds a lock that the stalled workload needs")                       \
        X(PROLONGS, "prolongs-stall", "its wait for a turn keeps the stalled workload short of memory")      \
        X(ENDING, "ending", "the hold would delay its exit")                                                 \
        X(TESTED, "tested", "it need no longer wait to learn how much memory protected work needs")          \
        X(ASKED_TO_STOP, "asked-to-stop", "its runtime has asked it to stop")                                \
        X(RELOAD, "reload", "its rule has changed")                                                          \
        X(STOPPING, "stopping", "reliefd is stopping")                                                       \
        /* An operator steps in. */                                                                          \
        X(PAUSED, "paused", "an operator has paused reliefd")                                                \
        X(RESUMED, "resumed", "")                                                                            \
        X(EXPIRED, "expired", "")                                                                            \
        X(RELEASED, "released", "an operator has released it")

typedef enum Reason {
#define X(constant, word, clause) REASON_##constant,
        REASONS(X)
#undef X
        REASON_COUNT,
} Reason;

/* A throttle's setting. Memory: bytes. I/O: bytes and operations a second. CPU: µs a second.
 * For shed, the weight in percent. */
typedef struct Limit {
        uint64_t amount;
        uint64_t operations; /* 0: no limit */

        /* In a claim on a disk, where the two above are for reads, and 0 leaves any of the four out. */
        uint64_t write_amount;
        uint64_t write_operations;
} Limit;

/* The cgroups that an event is about, the chief one first. The paths belong to whoever made the event, so one
 * who keeps it must copy them. */
typedef struct TargetList {
        const char *const *paths;
        unsigned count; /* 0: the event's target alone, if it has one */
} TargetList;

/* A set of culprits, and the parent that holds their budget. */
#define MEMBERS_MAX 256
#define TARGETS_MAX (MEMBERS_MAX + 1)

typedef struct Event {
        EventType type;
        Reason reason;
        bool is_minor; /* for the incident's record only, as a budget's later changes are */
        uint64_t incident;
        char rule[CONFIG_NAME_MAX];
        Mode mode;

        Resource cause;
        Confirm confirmed_by;
        uint64_t numa_nodes;            /* those whose memory is short, if the host's is not */
        char sufferer[CGROUP_PATH_MAX]; /* empty: the host itself is short of headroom */
        Names sufferer_names;
        Resource stalled_on;
        double stall_share;
        uint64_t stall_usec; /* the sufferer's, in one window of the rule's condition */
        uint64_t headroom_bytes;
        bool is_under_pods_limit; /* that headroom is */
        bool is_beside_claims;    /* or it leaves out what is kept for protected work */

        char target[CGROUP_PATH_MAX]; /* the chief one; empty: none */
        Names target_names;
        TargetList targets;
        double use_share; /* all the targets', of the disk or the CPUs */
        uint64_t use_bytes;
        double growth_bytes_per_sec;

        bool has_host_steps;   /* so the rule acts even with nobody to hold */
        bool is_others_target; /* this rule may not hold the culprit, and one that has not woken may */
        bool has_action;
        ActionType action;
        char action_name[CONFIG_NAME_MAX];
        int signal;
        Limit limit;        /* for all the targets together */
        bool is_hard_limit; /* it is memory.max */
        Device device;
        Result result; /* of an operator's event, only `detail`, which says who asked */
        uint64_t reaction_usec;
        uint64_t duration_usec; /* of the hold or the incident that ends, or that an operator asks for */
} Event;

extern const char *const event_type_names[EVENT_TYPE_COUNT];
extern const char *const instruction_names[INSTRUCTION_KIND_COUNT];
extern const char *const reason_words[REASON_COUNT];
extern const char *const reason_clauses[REASON_COUNT];

Reason outcome_reason(Outcome outcome);
