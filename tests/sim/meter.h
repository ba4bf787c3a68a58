/* SPDX-License-Identifier: MIT */
#pragma once

/* Counts a workload's bad seconds: those of which it loses 30% to stalls and to waits that are no
 * pressure, and all of them once it is dead. */

#include "tests/sim/machine.h"

typedef struct Meter {
        Slot slot;
        uint64_t id;
        uint64_t read_usec;
        double lost_usec; /* in this second */
        unsigned bad_seconds;
} Meter;

Meter meter_new(const Machine *machine, Slot slot);

/* Call it after each tick. */
void meter_read(Meter *meter, const Machine *machine);

static inline bool meter_workload_lives(const Meter *meter, const Machine *machine) {
        return machine_has(machine, meter->slot, meter->id);
}
