/* SPDX-License-Identifier: MIT */
#pragma once

/* What policy wants after a frame. Claims and pending undos are the complete list, not a change to it:
 * whatever is in force and no longer listed gets undone, so policy cannot forget to release something. */

#include "common/model/event.h"

#define INCIDENTS_MAX 32
#define HOLDS_MAX 1024     /* each is one action on one cgroup */
#define HOLDS_FOR_ENDING 4 /* of those: a table full of throttles must not stop the last resort */
#define CLAIMS_MAX (3 * HOLDS_MAX)
#define STANDING_CLAIMS_MAX 1024
#define WORKING_SETS_MAX 512
#define DISK_MODELS_MAX 256
#define PENDING_UNDOS_MAX HOLDS_MAX
#define ORDERS_MAX (2 * MEMBERS_MAX)
#define EVENTS_MAX 256
#define BEGUN_MAX 128
#define TARGET_PATHS_MAX (4 * HOLDS_MAX)

typedef enum Knob {
        KNOB_FREEZE,
        KNOB_MEMORY_HIGH,
        KNOB_IO_MAX,
        KNOB_CPU_MAX,
        KNOB_CPU_WEIGHT,
        KNOB_MEMORY_MAX,
        KNOB_MEMORY_LOW,
        KNOB_CPU_WEIGHT_RAISED,
        KNOB_IO_WEIGHT,
        KNOB_IO_WEIGHT_RAISED,
        KNOB_IO_COST,
        KNOB_COUNT,
} Knob;

#define WEIGHT_IDLE 0 /* for the CPUs: cpu.idle */
#define WEIGHT_LEAST 1
#define WEIGHT_RAISED 1001 /* ten times the default, and a number that nobody else would choose */

/* "Keep this knob at least this strict." */
typedef struct Claim {
        uint32_t token; /* a new token asks for a Result; 0 asks for none */
        Slot slot;
        Knob knob;
        Device device;
        Limit limit;
        bool needs_stock; /* it is dropped if somebody else has set the knob, even to a looser value */
} Claim;

/* "Leave this many of the signals or commands sent under `id` in force; undo the others." */
typedef struct PendingUndo {
        uint32_t id;
        unsigned count;
        const Action *action;
} PendingUndo;

/* An action that is carried out once. */
typedef struct Order {
        uint32_t token;
        uint32_t undo_id;
        const Action *action;
        Slot slot;
        Scope scope;
        Process victim;        /* pid 0: choose one by scope */
        uint64_t amount_bytes; /* to reclaim, or to free by ending growers */
        /* Nobody named the cgroup, so only processes of it are ended: those that grow within `look_usec`. */
        bool ends_growers;
        uint64_t look_usec;
        Event context; /* what a command is told */
} Order;

/* A table that had no room for something in this frame. */
typedef enum Overflow {
        OVERFLOW_INCIDENTS = 1 << 0,
        OVERFLOW_HOLDS = 1 << 1,
        OVERFLOW_EVENTS = 1 << 2,
        OVERFLOW_PREVENTION = 1 << 3,
} Overflow;

typedef enum LogPlace {
        LOGS_NOWHERE,
        LOGS_IN_JOURNAL,
        LOGS_IN_FILES, /* a container runtime's */
} LogPlace;

typedef struct Decisions {
        uint64_t deadline_usec;
        Sampling sampling;          /* at that deadline */
        HeadroomMarks sizing_marks; /* below these, any sample of headroom takes in sizes too */
        uint32_t patient_rules;     /* their triggers can wait for the next full frame, which is due anyway */
        LogPlace wants_log_sender;
        unsigned overflows;
        Claim claims[CLAIMS_MAX];
        unsigned n_claims;
        Claim standing_claims[STANDING_CLAIMS_MAX]; /* those of prevention, which belong to no incident */
        unsigned n_standing_claims;
        Slot measured[WORKING_SETS_MAX]; /* to be read in the next frame, even if they do not run */
        unsigned n_measured;
        PendingUndo undos[PENDING_UNDOS_MAX];
        unsigned n_undos;
        Order orders[ORDERS_MAX];
        unsigned n_orders;
        const Event *begun[BEGUN_MAX]; /* the steps just taken; each is told once its result is known */
        unsigned n_begun;
        unsigned n_events;
        Event events[EVENTS_MAX];
        const char *target_paths[TARGET_PATHS_MAX]; /* what the events' lists point into */
        unsigned n_target_paths;
} Decisions;
