/* SPDX-License-Identifier: MIT */
#pragma once

/* memory.high for batch work that grows into swap. If the host does that swapping, free memory runs out while
 * the pages are being written, and whoever needs a page must write some too, at the back of the queue.
 * memory.low is no help against that. At a limit of its own, only batch work waits. */

#include "policy/prevention/standing.h"
#include "policy/prevention/subtrees.h"

void swap_limits_list(Listing *listing, const Subtrees *subtrees);
