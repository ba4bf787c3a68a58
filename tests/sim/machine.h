/* SPDX-License-Identifier: MIT */
#pragma once

/* A modelled host: its cgroup tree and what runs in it. The model is meant to show each kind of trouble
 * in the counters where a kernel shows it, not to get the numbers right. */

#include "common/model/decisions.h"

#define MACHINE_SLOTS 24
#define MACHINE_DISK DEVICE(254, 0)
#define DISK_OPERATIONS_PER_SEC 500.0
#define DISK_OPERATION_BYTES ((double)KIB(64))

/* What a workload would do with the host to itself. */
typedef struct Demand {
        double heap_bytes; /* it grows to this, and drops to it at once */
        double growth_bytes_per_sec;
        bool heap_is_tmpfs;
        double file_bytes; /* touched at random through the page cache */
        double touch_bytes_per_sec;
        bool file_is_sparse; /* a miss costs no I/O */
        double direct_operations_per_sec;
        bool requests_are_small;
        double cpus;
        bool outweighs_others; /* for the CPUs */
        bool waits_on_ring;    /* in iowait, with no request to any disk */
} Demand;

/* Throttles, ours or its own. 0: none. */
typedef struct Caps {
        double memory_bytes;
        double operations_per_sec;
        double cpus;
} Caps;

typedef struct Workload {
        bool running;
        Demand demand;
        Caps own_caps;
        bool ignores_sigterm;
        bool never_freezes; /* a task is stuck in D state */
        uint64_t exit_delay_usec;

        Caps our_caps;
        bool frozen;
        unsigned n_signals; /* of the kind that is undone; each halves its direct I/O and its CPU use */
        double heap_bytes;  /* in RAM */
        double swap_bytes;
        double cache_bytes;
        double stall_share[RESOURCE_COUNT]; /* in the latest tick */
} Workload;

/* A cgroup's true totals, for its subtree. A Frame gets them only when it samples them. */
typedef struct Totals {
        double counters[COUNTER_COUNT];
        double disk_operations;
        double disk_bytes;
} Totals;

typedef struct Machine {
        const Config *config;
        uint64_t now_usec;
        double ram_bytes;
        double swap_bytes;
        unsigned n_cpus;
        double daemon_cpu_share; /* only reported: it takes nothing from the workloads */
        CpuSet daemon_cpus;
        bool has_probes;
        bool probes_are_blind; /* they see no stall, whatever PSI says */
        bool disk_is_degraded; /* always busy, however little it is asked */

        Slot n_slots;
        uint64_t last_id;
        Cgroup cgroups[MACHINE_SLOTS];
        char paths[MACHINE_SLOTS][64];
        Workload workloads[MACHINE_SLOTS];
        Totals totals[MACHINE_SLOTS];

        double kernel_bytes; /* in use, and no cgroup's */
        double orphaned_tmpfs_bytes;
        double reclaimed_bytes;
        double disk_busy_usec;
        unsigned n_oom_kills;
} Machine;

#define FOREACH_WORKLOAD(workload, machine)                                                                  \
        for (__typeof__((machine)->workloads[0]) *(workload) = (machine)->workloads;                         \
             (workload) < (machine)->workloads + (machine)->n_slots; (workload)++)                           \
                if ((workload)->running)

/* Makes the cgroup and its missing ancestors, and starts a workload in it. */
Slot machine_start(Machine *machine, const char *path, Demand demand);

/* Gives a workload at once the memory that it would have after running for long. */
void machine_warm_up(Machine *machine, Slot slot);

/* Ends every workload in the subtree and removes the cgroups. */
void machine_end(Machine *machine, Slot slot);

void machine_set_traits(Machine *machine, Slot slot, uint8_t traits);
void machine_set_config(Machine *machine, const Config *config);

double machine_free_bytes(const Machine *machine);
double machine_swap_free_bytes(const Machine *machine);
double machine_headroom_bytes(const Machine *machine);

/* Fills in what the daemon would read. Call machine_forget_gone() once policy has seen the frame. */
void machine_sample(Machine *machine, Sampling sampling, Frame *frame);
void machine_forget_gone(Machine *machine);

static inline double request_bytes(const Workload *workload) {
        return workload->demand.requests_are_small ? KIB(4) : DISK_OPERATION_BYTES;
}

static inline double lesser(double a, double b) {
        return a < b ? a : b;
}

static inline double greater(double a, double b) {
        return a > b ? a : b;
}
