/* SPDX-License-Identifier: MIT */
#pragma once

/* A modelled host: its cgroup tree and what runs in it. The model is meant to show each kind of trouble
 * in the counters where a kernel shows it, not to get the numbers right. */

#include "common/model/decisions.h"

#define MACHINE_SLOTS 2560
#define MACHINE_DISKS 16
#define MACHINE_CPU_POOLS 3
#define MACHINE_PATH_MAX 64

/* The disk of a new host. Further disks have the next minor numbers. */
#define MACHINE_DISK DEVICE(254, 0)
#define DISK_OPERATIONS_PER_SEC 500.0
#define DISK_BYTES_PER_SEC ((double)MIB(40))

#define DISK_OPERATION_BYTES ((double)KIB(64))
#define WRITE_BACK_OPERATION_BYTES ((double)KIB(512))

/* What a workload would do with the host to itself. */
typedef struct Demand {
        double heap_bytes; /* it grows to this, and drops to it at once */
        double growth_bytes_per_sec;
        double heap_touch_bytes_per_sec; /* so it reads back what is in swap */
        bool heap_is_tmpfs;
        bool is_bound_to_node; /* to NUMA node 1; all others live on node 0 */

        /* Without either count it is one process. The growers share what the steady ones do not hold. */
        unsigned n_growers;
        unsigned n_steady_processes;
        double steady_bytes;

        unsigned disk;     /* that holds its files */
        double file_bytes; /* touched at random through the page cache */
        double touch_bytes_per_sec;
        bool file_is_sparse; /* a miss costs no I/O */
        double direct_operations_per_sec;
        double other_operations_per_sec[MACHINE_DISKS];
        bool requests_are_small;
        double write_bytes_per_sec; /* buffered */
        bool syncs;                 /* so it waits for the file system's journal */

        double cpus;
        unsigned cpu_pool;
        bool outweighs_others; /* for the CPUs */
        bool is_realtime;
        bool is_synchronous; /* it computes nothing while it waits for memory or the disk */

        /* Stalls that no neighbour causes. */
        bool waits_on_ring; /* in iowait, with no request to any disk */
        double remote_wait_share;
        double compaction_share;
} Demand;

/* Limits for a cgroup's whole subtree. 0: none. */
typedef struct Caps {
        double memory_bytes;
        double operations_per_sec; /* on the disk of its files; our own are in Workload.our_io_limits */
        double cpus;
} Caps;

/* Every cgroup has one. That of a slice does not run, but has limits and the backlog of its dead children. */
typedef struct Workload {
        bool running;
        unsigned label; /* for the test's own use */
        Demand demand;
        Caps own_caps;
        bool ignores_sigterm;
        bool never_freezes; /* a task is stuck in D state */
        uint64_t exit_delay_usec;
        bool has_own_low;        /* an operator's, which only keeps ours off */
        bool parent_writes_back; /* as for a file from before it had the io controller */
        bool holds_lock;         /* that Machine.lock_waiter needs */

        Caps our_caps;
        double our_hard_limit_bytes; /* the kernel kills it there */
        Limit our_io_limits[MACHINE_DISKS];
        bool has_least_weight;
        bool has_raised_weight;
        bool has_least_io_weight;
        double our_low_bytes;
        double reclaim_bytes; /* asked of its subtree, and taken in the next tick */
        bool frozen;
        unsigned n_signals; /* of the kind that is undone; each halves its I/O and its CPU use */

        double heap_bytes; /* in RAM */
        double swap_bytes;
        double cache_bytes;
        double dirty_bytes;
        double written_bytes; /* clean cache that nobody will read: the kernel drops it first */

        /* In the latest tick. */
        double stall_share[RESOURCE_COUNT];
        double blocked_share; /* on a lock or the journal, which is no pressure */
        double grown_bytes_per_sec;
        double swap_out_bytes_per_sec;
} Workload;

/* A cgroup's true totals, for its subtree. A Frame gets them only when it samples them. */
typedef struct Totals {
        double counters[COUNTER_COUNT];
        double disk_operations[MACHINE_DISKS];
        double disk_bytes[MACHINE_DISKS];
} Totals;

typedef struct MachineDisk {
        double operations_per_sec;
        double bytes_per_sec;
        unsigned parallelism;         /* it looks busy all the time at this fraction of what it can do */
        bool lacks_cgroup_write_back; /* the root is charged, so io.max misses buffered writes */
        bool has_queue;
        double active_usec;
        double busy_usec;
        double write_operations;
        double write_bytes;
        Limit our_model; /* io.cost */
} MachineDisk;

typedef struct Machine {
        const Config *config;
        uint64_t now_usec;

        double ram_bytes;
        double reserve_bytes;
        double oom_bytes; /* the free memory, inside the reserve, at which the kernel kills */
        double swap_bytes;
        bool swap_is_on_disk; /* else swapping costs nothing */
        unsigned swap_disk;
        double swap_queue_bytes; /* still to be written; while there is any, swap counts as no cgroup's
                                    reclaim */
        double node_bytes;       /* of NUMA node 1; 0: the host has one node */

        unsigned n_cpus;
        CpuSet cpu_pools[MACHINE_CPU_POOLS]; /* they do not overlap */
        unsigned n_cpu_pools;                /* 0: all CPUs are one pool, and no mask is known */
        uint64_t full_sample_cost_usec;
        uint64_t sampling_usec;
        double daemon_cpu_share; /* only reported: it takes nothing from the workloads */
        CpuSet daemon_cpus;

        MachineDisk disks[MACHINE_DISKS];
        unsigned n_disks;
        bool disk_is_degraded; /* always busy, however little it is asked */

        bool lacks_memory_reclaim;
        bool has_probes;
        bool probes_are_blind; /* they see no stall, whatever PSI says */
        Slot lock_waiter;      /* SLOT_ROOT: none */
        bool lock_is_seen;     /* it is a file lock */
        Slot log_sender;
        Slot pods; /* SLOT_ROOT: none. It has a cap of its own on memory */

        Slot n_slots;
        uint64_t last_id;
        bool tree_has_changed;
        Slot order[MACHINE_SLOTS]; /* the live cgroups, parents first */
        unsigned n_live;
        Cgroup cgroups[MACHINE_SLOTS];
        char paths[MACHINE_SLOTS][MACHINE_PATH_MAX];
        Workload workloads[MACHINE_SLOTS];
        Totals totals[MACHINE_SLOTS];

        double kernel_bytes; /* in use, and no cgroup's */
        double orphaned_tmpfs_bytes;
        double reclaimed_bytes;
        double compaction_stalls;
        double remote_requests;
        bool triggers_are_starved;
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

/* Frees the slots of removed cgroups. Call it once policy has seen them gone. */
void machine_forget_gone(Machine *machine);

/* Adds to the traits that follow from its name. */
void machine_set_traits(Machine *machine, Slot slot, uint8_t traits);
void machine_set_config(Machine *machine, const Config *config);

double machine_free_bytes(const Machine *machine);
double machine_swap_free_bytes(const Machine *machine);
double machine_headroom_bytes(const Machine *machine);
double machine_dirty_bytes(const Machine *machine);
double machine_node_free_bytes(const Machine *machine);

static inline double lesser(double a, double b) {
        return a < b ? a : b;
}

static inline double greater(double a, double b) {
        return a > b ? a : b;
}

static inline Slot machine_slot(const Machine *machine, const Workload *workload) {
        return (Slot)(workload - machine->workloads);
}

static inline bool machine_has(const Machine *machine, Slot slot, uint64_t id) {
        return machine->cgroups[slot].id == id && cgroup_is_live(&machine->cgroups[slot]);
}

static inline unsigned machine_pool_cpus(const Machine *machine, unsigned pool) {
        return machine->n_cpu_pools > 0 ? cpu_set_count(&machine->cpu_pools[pool]) : machine->n_cpus;
}

/* The most requests of that size that the disk serves in a second. */
static inline double disk_capacity(const MachineDisk *disk, double operation_bytes) {
        return lesser(disk->operations_per_sec, disk->bytes_per_sec / operation_bytes);
}

static inline double request_bytes(const Demand *demand) {
        return demand->requests_are_small ? KIB(4) : DISK_OPERATION_BYTES;
}

static inline double workload_resident_bytes(const Workload *workload) {
        return workload->heap_bytes + workload->cache_bytes + workload->dirty_bytes + workload->written_bytes;
}

static inline double workload_worst_stall(const Workload *workload) {
        const double *stalls = workload->stall_share;

        return greater(greater(stalls[RESOURCE_MEMORY], stalls[RESOURCE_IO]), stalls[RESOURCE_CPU]);
}
