/* SPDX-License-Identifier: MIT */
#pragma once

/* What must be known or in place before an incident: which services have a watchdog, and the controllers
 * that blame and throttles need. One errand at a time, so that it never crowds out an action. */

#include "common/protocol/errand.h"
#include "sense/tree.h"

typedef struct Groundwork {
        Tree *tree;
        int helper_fd;
        uint64_t busy_until_usec; /* 0: no errand is under way */
        uint64_t retry_usec;      /* of the questions that failed; 0: there are none */
        uint64_t backoff_usec;
        Slot slot;
        unsigned resources;
} Groundwork;

bool groundwork_is_due(const Groundwork *groundwork);
void groundwork_advance(Groundwork *groundwork);
void groundwork_take_reply(Groundwork *groundwork, const ErrandReply *reply);
