/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel.h"

#include <string.h>

#define FREE_WATERMARK_SHARE 0.005
#define QUEUE_GROWTH_MAX 20.0 /* how much longer a request takes on a saturated disk */
#define HEAVY_CPU_SHARE 0.9   /* the most that outweighing workloads take from the others */
#define HEAP_RECLAIM_WEIGHT 0.5
#define RECLAIM_STALL_SHARE 0.3 /* of a workload that recycles its own pages at a limit */
#define HITS_PER_SEC 100

/* What one workload wants and gets in one tick. */
typedef struct Share {
        double refault_operations_per_sec;
        double operations_per_sec;
        double cpus;
        double counters[COUNTER_COUNT];
        double disk_operations;
} Share;

typedef struct Tick {
        Machine *machine;
        double seconds;
        double usec;
        Share shares[MACHINE_SLOTS];
} Tick;

static Share *share_of(Tick *tick, const Workload *workload) {
        return &tick->shares[workload - tick->machine->workloads];
}

static double capped(double amount, double cap) {
        return cap > 0 && cap < amount ? cap : amount;
}

static double pace(const Workload *workload) {
        return workload->frozen ? 0 : 1.0 / (1U << workload->n_signals);
}

static double wanted_cpus(const Machine *machine, const Workload *workload) {
        return lesser(workload->demand.cpus * pace(workload), machine->n_cpus);
}

static void share_cpus(Tick *tick) {
        Machine *machine = tick->machine;
        double heavy = 0, light = 0;

        FOREACH_WORKLOAD(workload, machine) {
                Share *share = share_of(tick, workload);

                share->cpus = capped(capped(wanted_cpus(machine, workload), workload->own_caps.cpus),
                                     workload->our_caps.cpus);
                *(workload->demand.outweighs_others ? &heavy : &light) += share->cpus;
        }
        double for_heavy = lesser(heavy, greater(HEAVY_CPU_SHARE * machine->n_cpus, machine->n_cpus - light));
        double for_light = lesser(light, machine->n_cpus - for_heavy);

        FOREACH_WORKLOAD(workload, machine) {
                Share *share = share_of(tick, workload);
                double wanted = wanted_cpus(machine, workload);

                if (wanted <= 0)
                        continue;
                double got = share->cpus *
                             (workload->demand.outweighs_others ? for_heavy / heavy : for_light / light);
                workload->stall_share[RESOURCE_CPU] = greater(1 - got / wanted, 0);
                share->counters[COUNTER_CPU_USEC] = got * tick->usec;
                /* The kernel counts the time spent throttled on each CPU, not the work that was put off. */
                share->counters[COUNTER_CPU_THROTTLED_USEC] =
                        (1 - share->cpus / wanted) * greater(wanted, 1) * tick->usec;
        }
}

static double missed_bytes_per_sec(const Workload *workload) {
        const Demand *demand = &workload->demand;

        if (workload->frozen || workload->cache_bytes >= demand->file_bytes)
                return 0;
        return demand->touch_bytes_per_sec * (1 - workload->cache_bytes / demand->file_bytes);
}

static double wanted_operations_per_sec(const Workload *workload, const Share *share) {
        return share->refault_operations_per_sec +
               workload->demand.direct_operations_per_sec * pace(workload);
}

static void page_in(Workload *workload, Share *share, double bytes) {
        workload->cache_bytes = lesser(workload->cache_bytes + bytes, workload->demand.file_bytes);
        share->counters[COUNTER_REFAULT_BYTES] += bytes;
}

static void serve_requests(Tick *tick, Workload *workload, double load) {
        Share *share = share_of(tick, workload);
        double wanted = wanted_operations_per_sec(workload, share);

        if (wanted <= 0)
                return;
        double own_load = share->operations_per_sec / DISK_OPERATIONS_PER_SEC;
        double queueing = 1 / greater(1 - (load - own_load), 1 / QUEUE_GROWTH_MAX);
        double stall = lesser(greater(own_load * queueing, 1 - share->operations_per_sec / wanted), 1);
        double refault_part = share->refault_operations_per_sec / wanted;

        share->disk_operations = share->operations_per_sec / greater(load, 1) * tick->seconds;
        page_in(workload, share, share->disk_operations * refault_part * DISK_OPERATION_BYTES);
        workload->stall_share[RESOURCE_IO] = stall;
        /* The kernel counts only some refaults as memory stall, but all of them as I/O. */
        workload->stall_share[RESOURCE_MEMORY] = stall * refault_part / 2;
}

static void share_disk(Tick *tick) {
        double load = 0;

        FOREACH_WORKLOAD(workload, tick->machine) {
                Share *share = share_of(tick, workload);

                if (workload->demand.file_is_sparse)
                        page_in(workload, share, missed_bytes_per_sec(workload) * tick->seconds);
                else
                        share->refault_operations_per_sec =
                                lesser(missed_bytes_per_sec(workload) / DISK_OPERATION_BYTES,
                                       DISK_OPERATIONS_PER_SEC);
                share->operations_per_sec = capped(capped(wanted_operations_per_sec(workload, share),
                                                          workload->own_caps.operations_per_sec),
                                                   workload->our_caps.operations_per_sec);
                load += share->operations_per_sec / DISK_OPERATIONS_PER_SEC;
        }
        FOREACH_WORKLOAD(workload, tick->machine) {
                serve_requests(tick, workload, load);
                if (workload->demand.waits_on_ring)
                        workload->stall_share[RESOURCE_IO] = 1;
        }
        tick->machine->disk_busy_usec += (tick->machine->disk_is_degraded ? 1 : lesser(load, 1)) * tick->usec;
}

static double evict(Tick *tick, Workload *workload, double cache_bytes, double heap_bytes) {
        cache_bytes = lesser(cache_bytes, workload->cache_bytes);
        if (heap_bytes > 0)
                heap_bytes = lesser(lesser(heap_bytes, workload->heap_bytes),
                                    machine_swap_free_bytes(tick->machine));
        workload->cache_bytes -= cache_bytes;
        workload->heap_bytes -= heap_bytes;
        workload->swap_bytes += heap_bytes;
        share_of(tick, workload)->counters[COUNTER_RECLAIMED_BYTES] += cache_bytes + heap_bytes;
        return cache_bytes + heap_bytes;
}

static void grow_within_limit(Tick *tick, Workload *workload) {
        const Demand *demand = &workload->demand;
        Share *share = share_of(tick, workload);
        double before = workload->heap_bytes;

        workload->swap_bytes = lesser(workload->swap_bytes, demand->heap_bytes);
        workload->heap_bytes =
                lesser(before + (workload->frozen ? 0 : demand->growth_bytes_per_sec) * tick->seconds,
                       demand->heap_bytes - workload->swap_bytes);

        double resident = workload->heap_bytes + workload->cache_bytes;
        double excess = resident - capped(capped(resident, workload->own_caps.memory_bytes),
                                          workload->our_caps.memory_bytes);
        if (excess <= 0)
                return;
        excess -= evict(tick, workload, excess, excess - lesser(excess, workload->cache_bytes));
        share->counters[COUNTER_LIMIT_HITS] = share->counters[COUNTER_OWN_LIMIT_HITS] =
                HITS_PER_SEC * tick->seconds;
        workload->stall_share[RESOURCE_MEMORY] =
                greater(workload->stall_share[RESOURCE_MEMORY], RECLAIM_STALL_SHARE);
        /* Above memory.high with nothing to reclaim, it crawls. */
        if (excess > 1) {
                workload->heap_bytes =
                        lesser(workload->heap_bytes, greater(before, workload->heap_bytes - excess));
                workload->stall_share[RESOURCE_MEMORY] = 1;
        }
}

static void oom_kill(Machine *machine) {
        const Workload *largest = machine->workloads;

        FOREACH_WORKLOAD(workload, machine)
                if (workload->heap_bytes > largest->heap_bytes)
                        largest = workload;
        machine->n_oom_kills++;
        machine_end(machine, largest - machine->workloads);
}

/* Everybody loses pages in proportion to what they have. */
static void reclaim(Tick *tick) {
        Machine *machine = tick->machine;

        for (unsigned pass = 0; pass < 4; pass++) {
                double missing = FREE_WATERMARK_SHARE * machine->ram_bytes - machine_free_bytes(machine);

                if (missing < 1)
                        return;
                double heap_weight = machine_swap_free_bytes(machine) >= 1 ? HEAP_RECLAIM_WEIGHT : 0,
                       pool = 1;
                FOREACH_WORKLOAD(workload, machine)
                        pool += workload->cache_bytes + heap_weight * workload->heap_bytes;
                FOREACH_WORKLOAD(workload, machine)
                        machine->reclaimed_bytes +=
                                evict(tick, workload, workload->cache_bytes * missing / pool,
                                      heap_weight * workload->heap_bytes * missing / pool);
        }
        if (machine_free_bytes(machine) < 0)
                oom_kill(machine);
}

/* A parent is stalled as much as its worst child; everything else adds up. */
static void account(Tick *tick) {
        Machine *machine = tick->machine;
        double stalls[MACHINE_SLOTS][RESOURCE_COUNT] = { 0 };

        FOREACH_WORKLOAD(workload, machine) {
                Share *share = share_of(tick, workload);

                if (machine->has_probes && !machine->probes_are_blind) {
                        share->counters[COUNTER_PROBE_MEMSTALL_USEC] =
                                workload->stall_share[RESOURCE_MEMORY] * tick->usec;
                        share->counters[COUNTER_PROBE_IOWAIT_USEC] =
                                workload->stall_share[RESOURCE_IO] * tick->usec;
                }
                Slot slot = workload - machine->workloads;
                for (Slot up = slot; up != SLOT_NONE; up = machine->cgroups[up].parent) {
                        Totals *totals = &machine->totals[up];

                        for (Counter c = COUNTER_PROBE_MEMSTALL_USEC; c < COUNTER_COUNT; c++)
                                totals->counters[c] += share->counters[c];
                        totals->disk_operations += share->disk_operations;
                        totals->disk_bytes += share->disk_operations * request_bytes(workload);
                        for (Resource r = 0; r < RESOURCE_COUNT; r++)
                                stalls[up][r] = greater(stalls[up][r], workload->stall_share[r]);
                        share->counters[COUNTER_OWN_LIMIT_HITS] = 0;
                        share->counters[COUNTER_CPU_THROTTLED_USEC] = 0;
                }
        }
        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                for (Resource r = 0; r < RESOURCE_COUNT; r++) {
                        double *counters = machine->totals[slot].counters;

                        counters[stall_counter(r, STALL_SOME)] += stalls[slot][r] * tick->usec;
                        counters[stall_counter(r, STALL_FULL)] +=
                                stalls[slot][r] * tick->usec * KERNEL_FULL_PART;
                }
        }
}

void kernel_tick(Machine *machine, uint64_t elapsed_usec) {
        Tick tick = { .machine = machine, .seconds = (double)elapsed_usec / SEC(1), .usec = elapsed_usec };

        machine->now_usec += elapsed_usec;
        FOREACH_WORKLOAD(workload, machine)
                memset(workload->stall_share, 0, sizeof(workload->stall_share));
        share_cpus(&tick);
        share_disk(&tick);
        FOREACH_WORKLOAD(workload, machine)
                grow_within_limit(&tick, workload);
        reclaim(&tick);
        account(&tick);
}
