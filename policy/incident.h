/* SPDX-License-Identifier: MIT */
#pragma once

/* A rule's incident, from the wake-up to the all-clear. */

#include "policy/state.h"

void incident_advance(const Turn *turn);

/* Releases what it holds and closes it. */
void incident_close(const Turn *turn, Reason reason);

/* The time between full samples that it needs in its present state. */
uint64_t incident_tick_usec(const Policy *policy, const Incident *incident);
