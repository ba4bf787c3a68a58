/* SPDX-License-Identifier: MIT */
#pragma once

/* Stands in for the daemon's event loop: joins a policy to a modelled host. */

#include "policy/policy.h"
#include "tests/sim/actuator.h"
#include "tests/sim/triggers.h"

typedef struct Sim Sim;

struct Sim {
        Machine machine;
        Actuator actuator;
        Triggers triggers;
        Policy *policy;
        Frame frame;
        Decisions decisions;
        uint64_t booted_usec;
        bool trace;

        /* A standing wait for a file lock, seen whenever something is claimed. */
        LockWait lock_wait;
        unsigned n_lock_waits;

        /* Optional. Called with each frame before policy sees it. */
        void (*prepare)(Sim *sim, void *userdata);

        /* Called with each frame's decisions, before they take effect. */
        void (*observe)(Sim *sim, void *userdata);
        void *userdata;
};

/* Loads the text as a main configuration file. Aborts if it is refused. */
Config *config_from_text(const char *text);

/* A host of 1 GiB and two CPUs, with probes and no swap. Change it and start workloads, then boot. */
Sim *sim_new(const Config *config);
void sim_free(Sim *sim);
void sim_boot(Sim *sim);

/* Advances by at most one kernel tick. */
void sim_advance(Sim *sim);
void sim_run(Sim *sim, uint64_t duration_usec);

void sim_instruct(Sim *sim, Instruction instruction);

/* NULL stops the daemon. */
void sim_reconfigure(Sim *sim, const Config *config);

static inline uint64_t sim_uptime_usec(const Sim *sim) {
        return sim->machine.now_usec - sim->booted_usec;
}
