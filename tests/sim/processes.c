/* SPDX-License-Identifier: MIT */
#include "tests/sim/processes.h"

static double size_bytes(const Workload *workload) {
        return workload->heap_bytes + workload->swap_bytes;
}

static double growers_bytes(const Workload *workload) {
        return greater(size_bytes(workload) - workload->demand.steady_bytes, 0);
}

/* The growers' sizes and paces are as 4 : 5 : 6 and so on. */
static double largest_growers_share(unsigned n_growers) {
        return n_growers > 0 ? (n_growers + 3) / (n_growers * (n_growers + 7) / 2.0) : 0;
}

static double largest_grower_bytes(const Workload *workload) {
        return growers_bytes(workload) * largest_growers_share(workload->demand.n_growers);
}

static double steady_process_bytes(const Workload *workload) {
        const Demand *demand = &workload->demand;

        return demand->n_steady_processes > 0 ? demand->steady_bytes / demand->n_steady_processes : 0;
}

double workload_largest_process_bytes(const Workload *workload) {
        if (workload_count_processes(workload) == 1)
                return size_bytes(workload);
        return greater(largest_grower_bytes(workload), steady_process_bytes(workload));
}

unsigned workload_count_growers_holding(const Workload *workload, double bytes) {
        double left_bytes = growers_bytes(workload);
        unsigned n_growers = workload->demand.n_growers, count = 0;

        if (workload->grown_bytes_per_sec <= 0)
                return 0;
        for (; count < n_growers && (count == 0 || growers_bytes(workload) - left_bytes < bytes); count++)
                left_bytes *= 1 - largest_growers_share(n_growers - count);
        return count;
}

static void shrink(Workload *workload, double bytes) {
        double kept_share = greater(1 - bytes / greater(size_bytes(workload), 1), 0);

        workload->heap_bytes *= kept_share;
        workload->swap_bytes *= kept_share;
}

void machine_end_growers(Machine *machine, Slot slot, unsigned count) {
        Workload *workload = &machine->workloads[slot];
        Demand *demand = &workload->demand;

        if (count >= workload_count_processes(workload)) {
                machine_end(machine, slot);
                return;
        }
        for (; count > 0 && demand->n_growers > 0; count--) {
                double share = largest_growers_share(demand->n_growers);

                shrink(workload, largest_grower_bytes(workload));
                demand->heap_bytes -= share * (demand->heap_bytes - demand->steady_bytes);
                demand->growth_bytes_per_sec *= 1 - share;
                demand->n_growers--;
        }
}

void machine_end_largest_process(Machine *machine, Slot slot) {
        Workload *workload = &machine->workloads[slot];
        double bytes = steady_process_bytes(workload);

        if (workload_count_processes(workload) == 1 || largest_grower_bytes(workload) >= bytes) {
                machine_end_growers(machine, slot, 1);
                return;
        }
        shrink(workload, bytes);
        workload->demand.heap_bytes -= bytes;
        workload->demand.steady_bytes -= bytes;
        workload->demand.n_steady_processes--;
}
