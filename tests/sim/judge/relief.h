/* SPDX-License-Identifier: MIT */
#pragma once

/* Judges whether the service gets the relief that the rules could give it. */

#include "tests/sim/judge/referee.h"

/* How long one trouble has stalled the service while a rule had the cure. */
typedef struct StallRecord {
        uint64_t unbroken_usec[RULES_MAX];
        uint64_t total_usec;
        uint64_t calm_usec;
        unsigned n_relapses;
} StallRecord;

typedef struct ReliefJudge {
        StallRecord stalls[TROUBLES_MAX];
        double cache_bytes;     /* the service's */
        uint64_t blocked_usec;  /* by our hold, without a break */
        uint64_t needless_usec; /* in all, with a hold while nobody is to blame */
} ReliefJudge;

/* After each tick. */
void judge_relief(ReliefJudge *judge, Referee *referee, uint64_t tick_usec);
