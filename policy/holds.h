/* SPDX-License-Identifier: MIT */
#pragma once

/* The table of holds, and the claims and pending undos that follow from it. A hold is one action on one
 * cgroup in one incident. It stays after its release, to remember what was tried. */

#include "common/model/decisions.h"
#include "policy/backlog_cap.h"

/* In place of an action: while this is barred, the rule's blame passes over the cgroup. */
#define ACTION_NONE(rule) (ACTIONS_MAX + (rule))

typedef enum HoldPhase {
        HOLD_SETTLED,
        HOLD_ASKED,
        HOLD_STARTED,
} HoldPhase;

typedef struct Hold {
        uint32_t id; /* 0: a free entry */
        uint8_t incident;
        uint8_t rule;
        uint8_t action;    /* into Config.actions */
        bool is_on_parent; /* of the culprits */

        bool counts_as_kill; /* towards the limit, unless it turns out to have ended nobody */
        bool bars_members;   /* of a parent: its bar holds for the culprits inside too */
        Slot slot;           /* the root for a step that is for the host; SLOT_NONE while its unit is away */
        bool awaits_telling; /* it has been released, and the journal will say so with the last of its set */
        Slot parent;
        uint64_t cgroup_id;
        uint64_t empty_since_usec;

        unsigned count; /* how many times over it is in force, or was carried out */
        uint32_t token; /* of its latest step */
        HoldPhase phase;
        uint64_t since_usec;
        uint64_t forced_usec; /* when hold-limit last ran out */
        uint64_t barred_until_usec;
        Reason bar_reason;
        uint64_t leaves_by_usec; /* of an eviction: till then, no later step is taken */
        uint64_t freed_usec;
        unsigned n_failures;
        unsigned n_lock_waits;
        Reason release; /* other than OK: it is to be released in this frame */

        bool has_backlog; /* when its cgroup was last seen */
        Knob knob;        /* of a throttle */
        Device device;
        Limit limit;
        uint8_t weight_levels; /* above its cgroup, a branch has the least CPU weight too */
        BacklogCap backlog_cap;
        uint64_t limited_usec; /* when a hard limit was last chosen */
        uint64_t needed_usec;  /* and when its container last grew, or was away */
        uint64_t room_bytes;   /* and what that could have had then */
        Process victim;

        /* As last seen. */
        char path[CGROUP_PATH_MAX];
        Names names;
        bool is_container; /* so its name is what it is known by */
        Restart restart;
} Hold;

typedef struct Holds {
        uint32_t last_token;
        unsigned n_used; /* none beyond these is in use */
        Hold table[HOLDS_MAX];
} Holds;

#define FOREACH_HOLD(hold, holds)                                                                            \
        for (__typeof__((holds)->table[0]) *(hold) = (holds)->table;                                         \
             (hold) < (holds)->table + (holds)->n_used; (hold)++)                                            \
                if ((hold)->id != 0)

typedef enum HeldAs {
        HELD_AT_ALL = 1 << 0, /* it has an entry, in force or not */
        HELD_THROTTLED = 1 << 1,
        HELD_FROZEN = 1 << 2,
        HELD_ENDING = 1 << 3,
} HeldAs;

/* The table by cgroup, so that a host of thousands need not search it for each. */
typedef struct HoldIndex {
        uint8_t own[CGROUPS_MAX];
        uint8_t below[CGROUPS_MAX];
        Slot n_slots; /* beyond these, all are zero */
} HoldIndex;

void hold_index_build(HoldIndex *index, const Holds *holds, const Config *config, const Frame *frame);
bool is_held_within(const HoldIndex *index, const Cgroup *cgroups, Slot slot, unsigned held_as);
/* Or it has such a cgroup in its subtree. */
bool is_held_or_above(const HoldIndex *index, const Cgroup *cgroups, Slot slot, unsigned held_as);

uint32_t holds_next_token(Holds *holds);

Hold *hold_find(const Holds *holds, unsigned incident, unsigned action, Slot slot);
/* New if need be. NULL when the table is full, which for what is not an ending is a little sooner. */
Hold *hold_get(Holds *holds, const Frame *frame, unsigned incident, unsigned action, Slot slot,
               bool is_for_ending);
void hold_free(Holds *holds, Hold *hold, uint64_t now_usec);

/* Puts it on this cgroup, or brings it up to date with it. */
void hold_place(Hold *hold, const Cgroup *cgroups, Slot slot);

/* Of a CPU throttle: the outermost cgroup that it gives the least weight, and whether that one competes with
 * the branch of `slot`. */
Slot hold_weighed_branch(const Hold *hold, const Cgroup *cgroups);
bool hold_yields_to(const Hold *hold, const Cgroup *cgroups, Slot slot);

/* It is told as a throttle, but has no part in its incident's budget, and none of a throttle's effects. */
static inline bool hold_is_hard_limit(const Hold *hold) {
        return hold->count > 0 && hold->knob == KNOB_MEMORY_MAX;
}

unsigned hold_effects(const Hold *hold, const Config *config);
/* Whether it has something to undo. */
bool hold_is_in_force(const Hold *hold, const Config *config);
bool hold_is_ending(const Hold *hold, const Config *config);
bool hold_is_freeze(const Hold *hold, const Config *config);

void holds_declare(const Holds *holds, const HoldIndex *index, const Config *config, const Cgroup *cgroups,
                   Decisions *out);
