/* SPDX-License-Identifier: MIT */
#pragma once

/* memory.low for protected work, and what that leaves to batch work. */

#include "policy/prevention/standing.h"
#include "policy/prevention/trimming.h"

void memory_claims_list(Listing *listing, WorkingSets *sets, const Subtrees *subtrees);

/* Brings `claimed` up to date with the frame. */
void memory_claims_count(ClaimedMemory *claimed, const Context *context, const WorkingSets *sets,
                         const Subtrees *subtrees);
