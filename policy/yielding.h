/* SPDX-License-Identifier: MIT */
#pragma once

/* Which batch work the standing claims already make give way. */

#include "policy/view.h"

/* Whether it has the least weight for the disks or the CPUs. */
bool yields_by_weight(const View *view, Slot slot, Resource resource);

/* Whether a standing memory.high, which makes it or a part of it swap, accounts for this much stall. */
bool stalls_at_swap_limit(const View *view, Slot slot, double stall_share);

/* Whether io.cost limits this family of disks, so that weights count there. */
bool disk_has_weights(const View *view, Device family);
