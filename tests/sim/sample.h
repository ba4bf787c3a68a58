/* SPDX-License-Identifier: MIT */
#pragma once

#include "tests/sim/machine.h"

/* Fills in what the daemon would read. */
void machine_sample(Machine *machine, Sampling sampling, Frame *frame);
