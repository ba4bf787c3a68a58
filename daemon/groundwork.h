/* SPDX-License-Identifier: MIT */
#pragma once

/* What must be known or in place before an incident: which services have a watchdog, and the controllers
 * that blame and throttles need. One errand at a time, so that it never crowds out an action. */

#include "common/protocol/errand.h"
#include "daemon/sense/tree.h"

typedef struct Groundwork {
        Tree *tree;
        int helper_fd;
        uint64_t busy_until_usec; /* 0: no errand is under way */
        Slot slot;
        unsigned resources;
} Groundwork;

void groundwork_advance(Groundwork *groundwork);
void groundwork_take_reply(Groundwork *groundwork, const ErrandReply *reply);
