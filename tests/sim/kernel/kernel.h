/* SPDX-License-Identifier: MIT */
#pragma once

/* How the modelled kernel shares out memory, the disks and the CPUs, and whom that stalls. */

#include "tests/sim/machine.h"

#define KERNEL_TICK_USEC MSEC(100)
#define KERNEL_FULL_PART 0.8 /* of a "some" stall that is also "full" */

void kernel_tick(Machine *machine, uint64_t elapsed_usec);
