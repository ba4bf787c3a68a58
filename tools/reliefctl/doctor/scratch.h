/* SPDX-License-Identifier: MIT */
#pragma once

/* A cgroup of the doctor's own, with a process in it to act on. The process dies with the doctor. */

#include "common/base/cgroupfs.h"
#include "common/model/frame.h"

/* Shared with the process. */
typedef struct Pulse {
        volatile uint64_t n_beats;
        volatile uint64_t n_signals;
} Pulse;

typedef struct Scratch {
        Cgroupfs fs;
        char path[48];
        int fd;
        char controllers[256]; /* those that the root had enabled before */
        Pulse *pulse;
        pid_t pids[2];
        unsigned n_pids;
} Scratch;

/* Each returns 0 or -errno. */
int scratch_init(Scratch *scratch);
void scratch_deinit(Scratch *scratch);

/* Adds a process. One that spins does so at the lowest priority, on the same CPU as the other. */
int scratch_spawn(Scratch *scratch, bool spins);
void scratch_empty(Scratch *scratch);

/* Whether the process shows life within the time. */
bool scratch_beats(const Scratch *scratch, uint64_t within_usec);
