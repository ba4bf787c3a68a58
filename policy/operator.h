/* SPDX-License-Identifier: MIT */
#pragma once

/* What an operator has asked for: a pause of all action, or an exemption for one workload. */

#include "policy/state.h"

/* Carries out the frame's instruction, and ends a pause whose time is up. */
void operator_obey(Policy *policy, const Frame *frame, Decisions *out);

/* Whether acting on this cgroup would touch one that an operator has released. */
bool operator_spares(const Turn *turn, Slot slot);
