/* SPDX-License-Identifier: MIT */
#pragma once

/* A container that was ended for memory, and takes it again after a restart, gets a memory.max in place of
 * another ending. The kernel then ends it inside its own cgroup, before anybody else is short, and its
 * runtime sees an ordinary OOM kill. */

#include "policy/context.h"

/* Whether this run of it began after it was last ended or limited. */
bool has_come_back(const Context *context, const Incident *incident, Slot slot);

void hard_limit_set(const Context *context, Hold *hold, double deficit);

/* Releases it once its container has run for a while without growing, or has much more room than it had. */
void hard_limit_review(const Context *context, Hold *hold);
