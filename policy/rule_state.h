/* SPDX-License-Identifier: MIT */
#pragma once

/* What is remembered of a rule, across its incidents. */

#include "common/model/event.h"
#include "policy/tuning.h"

typedef struct RuleState {
        uint64_t awake_since_usec;
        uint64_t just_fired_until_usec; /* a tick after a trigger has ended its rest, or until a step */
        uint64_t last_stall_usec;
        uint64_t woke_usec; /* by the trigger of its latest shortage */
        uint64_t last_short_usec;
        uint64_t dismissal_since_usec;
        Reason dismissal;
        unsigned relapses;
        uint64_t eased_usec; /* 0: it has taken a step since */
        bool is_awake;       /* so it wants full samples */
        unsigned n_kills;
        uint64_t kills_usec[KILL_LIMIT_MAX];
        uint64_t victims[KILL_LIMIT_MAX]; /* names_hash() of each that was a container; else 0 */
} RuleState;

/* A stall comes in bursts: it has paused, not ended, until a whole window has passed without it. */
uint64_t rule_pause_usec(const Rule *rule);

/* Whether its first step is an ending or an eviction: the tables keep room for such a rule. */
bool rule_only_ends(const Config *config, const Rule *rule);

/* How many more targets its kill-limit allows now. */
unsigned rule_kills_left(const RuleState *state, const Rule *rule, uint64_t now_usec);
void rule_count_kill(RuleState *state, uint64_t now_usec, uint64_t victim);

/* When it last ended that container, within its kill-limit's time; else 0. */
uint64_t rule_ended_usec(const RuleState *state, const Rule *rule, uint64_t victim, uint64_t now_usec);

/* A step soon after an easing doubles the calm that the next needs. */
void rule_note_step(RuleState *state, const Rule *rule, uint64_t now_usec);
