/* SPDX-License-Identifier: MIT */
#pragma once

#include "tests/sim/sim.h"

/* Prints the host's true state, and what policy made of the latest frame. */
void trace_frame(const Sim *sim);
