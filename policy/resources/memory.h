/* SPDX-License-Identifier: MIT */
#pragma once

/* The memory of the host, of a limited subtree or of a NUMA node. */

#include "policy/resource.h"

extern const ResourceType resource_memory;

/* A change that stands out from the host's breathing. */
double move_bytes(const View *view);

/* It has lately run into its own memory.high or memory.max. */
bool is_at_own_limit(const View *view, Slot slot);

/* The pages that it takes in without keeping them for good. */
double turnover_bytes_per_sec(const View *view, Slot slot);

/* What could be dropped or swapped out. */
uint64_t reclaimable_bytes(const View *view, Slot slot);

/* Most of that is not cache. */
bool reclaim_would_swap(const View *view, Slot slot);

/* What can be taken without the sufferer's cache. The sufferer may be SLOT_NONE. */
double spare_bytes_beside(const View *view, Slot sufferer);
