/* SPDX-License-Identifier: MIT */
#pragma once

/* "targets = host" offers leaves. A tenant makes its own, and could make each too small to be blamed, or
 * leave its memory charged to none. So what a tenant has spread out is also judged as a whole. */

#include "policy/score.h"

bool tenant_grows(const Inquiry *inquiry);

/* SLOT_NONE unless a tenant outscores every other workload, and none of its own stands out. */
Slot tenant_part_to_blame(const Inquiry *inquiry, unsigned rank);
