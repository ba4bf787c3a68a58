/* SPDX-License-Identifier: MIT */
#pragma once

/* What happens to holds whatever the stall does: their targets leave, restart or become untouchable, they
 * hold a lock that the sufferer needs, or their time is up. */

#include "policy/context.h"

/* First in each frame: afterwards every hold's slot is a live cgroup, or SLOT_NONE. */
void holds_follow_tree(const Context *context);

void upkeep(const Context *context, Incident *incident);
