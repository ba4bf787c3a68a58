/* SPDX-License-Identifier: MIT */
#pragma once

/* A random host with a random kind of trouble, all drawn from one seed. */

#include "tests/sim/sim.h"

typedef enum Trouble {
        TROUBLE_NONE,      /* the job fits */
        TROUBLE_OWN_LIMIT, /* the service stalls, but not because of anybody else */
        TROUBLE_LEAK,
        TROUBLE_PLATEAU,
        TROUBLE_SCAN,
        TROUBLE_FLOOD,
        TROUBLE_SPIN,
        TROUBLE_COUNT,
} Trouble;

/* Where the troublemaker runs. */
typedef enum Place {
        PLACE_BATCH,
        PLACE_UNLISTED,
        PLACE_NEVER,
        PLACE_UNTOUCHABLE,
        PLACE_COUNT,
} Place;

typedef struct Scenario {
        Sim *sim;
        Trouble trouble;
        Place place;
        unsigned allowed_types; /* in the batch group; bits index ActionType */
        bool has_faults;        /* some actions fail */
        uint64_t start_usec;    /* uptimes */
        uint64_t stop_usec;

        Slot service;
        Slot job; /* SLOT_NONE before it starts */
        uint64_t job_id;
        Demand job_demand;
        uint64_t random;
} Scenario;

Scenario scenario_new(uint64_t seed);
void scenario_free(Scenario *scenario);

/* Starts and stops the trouble when it is time. */
void scenario_direct(Scenario *scenario);

void scenario_print(const Scenario *scenario);

/* Configurations are loaded once and shared between scenarios. */
void scenario_free_configs(void);

/* Known from the names alone, so that it does not rest on the code under test. */
bool path_is_off_limits(const char *path);

static inline bool scenario_job_runs(const Scenario *scenario) {
        const Machine *machine = &scenario->sim->machine;

        return scenario->job != SLOT_NONE && machine->cgroups[scenario->job].id == scenario->job_id &&
               machine->workloads[scenario->job].running;
}
