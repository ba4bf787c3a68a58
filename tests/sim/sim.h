/* SPDX-License-Identifier: MIT */
#pragma once

/* Stands in for the daemon's event loop: joins a policy to a modelled host. */

#include "policy/policy.h"
#include "tests/sim/actuator.h"
#include "tests/sim/trace.h"
#include "tests/sim/triggers.h"

typedef struct Sim Sim;

struct Sim {
        Machine machine;
        Actuator actuator;
        Triggers triggers;
        Policy *policy;
        Frame frame;
        SlotSet changed;
        Cgroup last_fed[MACHINE_SLOTS];
        Decisions decisions;
        uint64_t booted_usec;
        bool trace;
        Tracer tracer;
        bool is_unguarded; /* policy sees no frame: the host as it would be with no daemon */

        uint64_t calm_tick_usec; /* longer ticks while nothing stalls or is held; 0: none */
        uint64_t lateness_usec;  /* after a frame, the loop does not run for half to all of this */
        uint64_t asleep_until_usec;
        unsigned n_frames;
        unsigned n_sizes_frames;
        unsigned n_full_frames;
        unsigned overflows;   /* of all frames so far */
        uint32_t fired_rules; /* since the last frame */
        uint64_t fired_usec;

        /* A standing wait for a file lock, seen whenever something is claimed. It slows nobody: for one
         * that does, see Machine.lock_waiter. */
        LockWait lock_wait;
        unsigned n_lock_waits;
        LockWait seen_lock_wait;

        /* Optional. Called with each frame before policy sees it. */
        void (*prepare)(Sim *sim, void *userdata);

        /* Called with each frame's decisions, before they take effect. */
        void (*observe)(Sim *sim, void *userdata);
        void *userdata;
};

/* Loads the text as a main configuration file. Aborts if it is refused. */
Config *config_from_text(const char *text);

/* A host of 1 GiB, two CPUs and one slow disk, with probes and no swap. Change it and start workloads, then
 * boot. */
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
