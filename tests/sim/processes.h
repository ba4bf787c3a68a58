/* SPDX-License-Identifier: MIT */
#pragma once

/* The processes of a workload that has several, such as a login. */

#include "tests/sim/machine.h"

static inline unsigned workload_count_processes(const Workload *workload) {
        return max_u64(workload->demand.n_growers + workload->demand.n_steady_processes, 1);
}

double workload_largest_process_bytes(const Workload *workload);

/* How many of its growers, largest first, hold that much: at least one, if any of them grows. */
unsigned workload_count_growers_holding(const Workload *workload, double bytes);

/* The cgroup goes with its last process. */
void machine_end_largest_process(Machine *machine, Slot slot);
void machine_end_growers(Machine *machine, Slot slot, unsigned count);
