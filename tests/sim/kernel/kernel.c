/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel/kernel.h"

#include <string.h>

#include "tests/sim/kernel/cpus.h"
#include "tests/sim/kernel/disks.h"
#include "tests/sim/kernel/memory.h"

#define BLOCKED_SHARE_MAX 0.95
#define LOCK_WAIT_FACTOR 2 /* a holder at half its pace keeps the lock all the time */
#define WAITS_PER_SEC 200  /* for compaction or an NFS server */

static void stall_on_others(Tick *tick, Workload *workload) {
        const Demand *demand = &workload->demand;

        if (workload->frozen)
                return;
        workload_stall(workload, RESOURCE_IO, demand->waits_on_ring ? 1 : demand->remote_wait_share);
        workload_stall(workload, RESOURCE_MEMORY, demand->compaction_share);
        tick->machine->remote_requests += demand->remote_wait_share * WAITS_PER_SEC * tick->seconds;
        tick->machine->compaction_stalls += demand->compaction_share * WAITS_PER_SEC * tick->seconds;
}

static void block_waiters(Tick *tick) {
        Machine *machine = tick->machine;
        Workload *waiter = &machine->workloads[machine->lock_waiter];
        double lock_share = 0;

        FOREACH_WORKLOAD(workload, machine) {
                const Share *share = share_of(tick, workload);

                workload->blocked_share = lesser(share->journal_wait_share, BLOCKED_SHARE_MAX);
                if (workload->holds_lock)
                        lock_share = greater(lock_share,
                                             workload->frozen ? 1 : LOCK_WAIT_FACTOR * share->held_share);
        }
        if (waiter->running)
                waiter->blocked_share = greater(waiter->blocked_share, lesser(lock_share, BLOCKED_SHARE_MAX));
}

static void count_stalls(const Tick *tick, const Workload *workload, double *counters) {
        for (Resource r = 0; r < RESOURCE_COUNT; r++) {
                double *some = &counters[stall_counter(r, STALL_SOME)];

                *some = greater(*some, workload->stall_share[r] * tick->usec);
                counters[stall_counter(r, STALL_FULL)] = *some * KERNEL_FULL_PART;
        }
        if (tick->machine->has_probes && !tick->machine->probes_are_blind) {
                counters[COUNTER_PROBE_MEMSTALL_USEC] += workload->stall_share[RESOURCE_MEMORY] * tick->usec;
                counters[COUNTER_PROBE_IOWAIT_USEC] += workload->stall_share[RESOURCE_IO] * tick->usec;
        }
}

/* A parent is stalled as much as its worst child; everything else adds up. */
static void account(Tick *tick) {
        Machine *machine = tick->machine;

        for (unsigned i = machine->n_live; i-- > 0;) {
                Slot slot = machine->order[i];
                double *counters = tick->shares[slot].counters;

                count_stalls(tick, &machine->workloads[slot], counters);
                for (Counter c = 0; c < COUNTER_COUNT; c++)
                        machine->totals[slot].counters[c] += counters[c];
                if (slot == SLOT_ROOT)
                        continue;
                double *above = tick->shares[machine->cgroups[slot].parent].counters;
                counters[COUNTER_OWN_LIMIT_HITS] = counters[COUNTER_CPU_THROTTLED_USEC] = 0;
                for (Counter c = 0; c < COUNTER_COUNT; c++)
                        above[c] = c < COUNTER_PROBE_MEMSTALL_USEC ? greater(above[c], counters[c])
                                                                   : above[c] + counters[c];
        }
}

void kernel_tick(Machine *machine, uint64_t elapsed_usec) {
        static Tick tick; /* too large to clear whole, or for the stack */

        tick.machine = machine;
        tick.usec = (double)elapsed_usec;
        tick.seconds = tick.usec / SEC(1);
        machine->now_usec += elapsed_usec;
        memset(tick.shares, 0, machine->n_slots * sizeof(tick.shares[0]));
        FOREACH_WORKLOAD(workload, machine) {
                double *stalls = workload->stall_share;

                share_of(&tick, workload)->waiting_share =
                        greater(stalls[RESOURCE_MEMORY], stalls[RESOURCE_IO]);
                stalls[RESOURCE_MEMORY] = stalls[RESOURCE_IO] = stalls[RESOURCE_CPU] = 0;
                stall_on_others(&tick, workload);
        }
        share_cpus(&tick);
        share_disks(&tick);
        share_memory(&tick);
        block_waiters(&tick);
        account(&tick);
}
