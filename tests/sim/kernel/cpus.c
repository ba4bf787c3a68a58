/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel/cpus.h"

/* In the order in which they are served. */
typedef enum Priority {
        PRIORITY_REALTIME,
        PRIORITY_HEAVY,
        PRIORITY_NORMAL,
        PRIORITY_LEAST,
        PRIORITY_COUNT,
} Priority;

/* The most that each takes of what is left, while those after it want some. */
static const double greatest_shares[PRIORITY_COUNT] = { 0.95, 0.9, 0.99, 1 };

typedef struct Pool {
        double cpus;
        double wanted[PRIORITY_COUNT];
        double served_share[PRIORITY_COUNT];
} Pool;

static bool holds_protected_work(const Machine *machine, Slot slot) {
        FOREACH_WORKLOAD(workload, machine) {
                Slot inner = machine_slot(machine, workload);

                if ((machine->cgroups[inner].membership.groups & BIT(GROUP_PROTECTED)) &&
                    slot_is_within(machine->cgroups, inner, slot))
                        return true;
        }
        return false;
}

/* A weight ranks siblings only. Inside a slice of batch work it changes nothing for the services. */
static void find_least_weights(const Machine *machine, bool *ret) {
        Slot asked = SLOT_ROOT;
        bool matters = true;

        ret[SLOT_ROOT] = false;
        for (unsigned i = 1; i < machine->n_live; i++) {
                Slot slot = machine->order[i], parent = machine->cgroups[slot].parent;
                bool is_set = machine->workloads[slot].has_least_weight;

                if (is_set && parent != asked) {
                        asked = parent;
                        matters = parent == SLOT_ROOT || holds_protected_work(machine, parent);
                }
                ret[slot] = ret[parent] || (is_set && matters);
        }
}

static Priority priority_of(const Workload *workload, bool has_least_weight) {
        if (workload->demand.is_realtime)
                return PRIORITY_REALTIME;
        if (has_least_weight)
                return PRIORITY_LEAST;
        return workload->demand.outweighs_others || workload->has_raised_weight ? PRIORITY_HEAVY
                                                                                : PRIORITY_NORMAL;
}

static double wanted_cpus(Tick *tick, const Pool *pools, const Workload *workload) {
        const Demand *demand = &workload->demand;
        double awake_share = demand->is_synchronous ? 1 - 0.9 * share_of(tick, workload)->waiting_share : 1;

        return lesser(demand->cpus * workload_pace(workload) * awake_share, pools[demand->cpu_pool].cpus);
}

static double allowed_share(const Tick *tick, const Workload *workload) {
        return workload->demand.is_realtime
                       ? 1
                       : tick->budgets[machine_slot(tick->machine, workload)].allowed_share;
}

static void apply_quotas(Tick *tick, const Pool *pools) {
        const Machine *machine = tick->machine;

        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                const Workload *workload = &machine->workloads[slot];

                tick->budgets[slot] = (Budget){
                        .use = workload->demand.is_realtime ? 0 : wanted_cpus(tick, pools, workload),
                        .limit = stricter(workload->own_caps.cpus, workload->our_caps.cpus),
                };
        }
        tick_apply_limits(tick);
        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                const Budget *budget = &tick->budgets[slot];
                double use = lesser(budget->use, machine->n_cpus);

                /* The kernel counts the time spent throttled on each CPU, not the work that was put off. */
                if (budget->limit > 0 && use > budget->limit)
                        tick->shares[slot].counters[COUNTER_CPU_THROTTLED_USEC] =
                                (1 - budget->limit / use) * greater(use, 1) * tick->usec;
        }
}

static void serve(Pool *pool) {
        double left = pool->cpus;

        for (Priority p = 0; p < PRIORITY_COUNT; p++) {
                double later = 0;

                for (Priority q = p + 1; q < PRIORITY_COUNT; q++)
                        later += pool->wanted[q];
                double got = lesser(pool->wanted[p], greater(greatest_shares[p] * left, left - later));
                pool->served_share[p] = pool->wanted[p] > 0 ? got / pool->wanted[p] : 1;
                left -= got;
        }
}

void share_cpus(Tick *tick) {
        Machine *machine = tick->machine;
        Pool pools[MACHINE_CPU_POOLS] = { 0 };
        unsigned n_pools = max_u64(machine->n_cpu_pools, 1);
        static bool least[MACHINE_SLOTS];

        for (unsigned i = 0; i < n_pools; i++)
                pools[i].cpus = machine_pool_cpus(machine, i);
        find_least_weights(machine, least);
        apply_quotas(tick, pools);
        FOREACH_WORKLOAD(workload, machine)
                pools[workload->demand.cpu_pool]
                        .wanted[priority_of(workload, least[machine_slot(machine, workload)])] +=
                        wanted_cpus(tick, pools, workload) * allowed_share(tick, workload);

        machine->triggers_are_starved = true;
        for (unsigned i = 0; i < n_pools; i++) {
                serve(&pools[i]);
                machine->triggers_are_starved &= pools[i].wanted[PRIORITY_REALTIME] >= 0.99 * pools[i].cpus;
        }
        FOREACH_WORKLOAD(workload, machine) {
                Share *share = share_of(tick, workload);
                Priority priority = priority_of(workload, least[machine_slot(machine, workload)]);
                double wanted = wanted_cpus(tick, pools, workload), allowed = allowed_share(tick, workload);
                double got_share = allowed * pools[workload->demand.cpu_pool].served_share[priority];

                if (wanted <= 0)
                        continue;
                workload_stall(workload, RESOURCE_CPU, (1 - got_share) * (1 - workload->blocked_share));
                share->counters[COUNTER_CPU_USEC] = wanted * got_share * tick->usec;
                share->held_share = 1 - allowed;
        }
}
