/* SPDX-License-Identifier: MIT */
#include "tests/sim/meter.h"

#define BAD_SHARE 0.3

Meter meter_new(const Machine *machine, Slot slot) {
        return (Meter){ .slot = slot, .id = machine->cgroups[slot].id, .read_usec = machine->now_usec };
}

void meter_read(Meter *meter, const Machine *machine) {
        const Workload *workload = &machine->workloads[meter->slot];
        double lost_share = meter_workload_lives(meter, machine) && !workload->frozen
                                    ? lesser(workload_worst_stall(workload) + workload->blocked_share, 1)
                                    : 1;

        while (meter->read_usec < machine->now_usec) {
                uint64_t until_usec = min_u64((meter->read_usec / SEC(1) + 1) * SEC(1), machine->now_usec);

                meter->lost_usec += lost_share * (double)(until_usec - meter->read_usec);
                meter->read_usec = until_usec;
                if (until_usec % SEC(1) == 0) {
                        meter->bad_seconds += meter->lost_usec > BAD_SHARE * SEC(1);
                        meter->lost_usec = 0;
                }
        }
}
