/* SPDX-License-Identifier: MIT */
#pragma once

/* Judges how holds are released, and how much is told. */

#include "tests/sim/judge/referee.h"

typedef struct CauseRecord {
        uint64_t stepped_usec;
        uint64_t released_usec;
        bool has_relapsed;
        unsigned n_incidents;
} CauseRecord;

typedef struct EventJudge {
        CauseRecord causes[RESOURCE_COUNT];
        uint64_t stalled_usec[RULES_MAX]; /* since when the service is well over a threshold; or 0 */
        unsigned n_told;                  /* neither minor nor an ending */
} EventJudge;

/* After each tick. */
void note_stalls(EventJudge *judge, const Referee *referee);

/* For the events of the latest frame. */
void judge_events(EventJudge *judge, Referee *referee);

/* At the end. */
void judge_telling(const EventJudge *judge, Referee *referee);
