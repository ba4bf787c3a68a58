/* SPDX-License-Identifier: MIT */
#pragma once

/* Which batch work the standing claims already make give way. */

#include "policy/view.h"

/* Whether it has the least weight for the disks or the CPUs. */
bool yields_by_weight(const View *view, Slot slot, Resource resource);

/* Whether it, or a part of it, is made to swap by a standing memory.high. */
bool has_swap_limit(const View *view, Slot slot);

/* Whether io.cost limits this family of disks, so that weights count there. */
bool disk_has_weights(const View *view, Device family);
