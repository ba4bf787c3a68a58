/* SPDX-License-Identifier: MIT */
#pragma once

/* An eviction takes its time, and its rule goes on meanwhile. Only that target's ladder waits. */

#include "policy/state.h"

/* An eviction ends the whole pod, so it must be allowed for each of its containers. */
Reason why_not_evict(const Turn *turn, const Hold *hold, const Action *action);

void eviction_begin(Hold *hold, unsigned step, uint32_t token);

/* Takes in the API server's answer, if this frame has it. */
void eviction_follow(const Turn *turn, Hold *hold);

/* It has been asked for or granted, and the pod still has time to leave. */
bool eviction_is_under_way(const Turn *turn, const Hold *hold);

bool eviction_bars(const Turn *turn, const Hold *hold, unsigned step);
