/* SPDX-License-Identifier: MIT */
#pragma once

/* Jobs that are all alike, and what starts them again when they end. */

#include "tests/sim/machine.h"

#define CROWD_MAX 200

typedef enum Life {
        LIFE_ONCE,
        LIFE_RESTARTS, /* under the same path, with a new id */
        LIFE_SHORT,    /* each successor has a new name */
        LIFE_RETRIES,  /* its shell runs the growers again */
        LIFE_COUNT,
} Life;

typedef struct Job {
        Slot slot;
        uint64_t id; /* 0: not running */
        uint64_t ran_usec;
        uint64_t due_usec; /* of its next start */
} Job;

typedef struct Crowd {
        char prefix[44]; /* of the paths; a number follows, unless there is only one job */
        const char *suffix;
        unsigned count;
        Workload model; /* its label, demand and habits */
        uint8_t traits;
        Life life;
        uint64_t life_usec; /* a job exits once it has run for this long; 0: never */

        bool is_stopped;
        uint64_t directed_usec;
        unsigned n_started;
        Job jobs[CROWD_MAX];
} Crowd;

/* Starts and ends the jobs that are due. Call it before each tick. */
void crowd_direct(Crowd *crowd, Machine *machine);

/* The jobs stay, idle, so that their holds have to be released and do not just vanish with them. */
void crowd_stop(Crowd *crowd, Machine *machine);

unsigned crowd_count_running(const Crowd *crowd, const Machine *machine);
