/* SPDX-License-Identifier: MIT */
#pragma once

#include "tests/sim/sim.h"

/* Prints what policy made of the latest frame, and now and then the host's true state. */
void trace_frame(Sim *sim);
