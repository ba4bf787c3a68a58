/* SPDX-License-Identifier: MIT */
#pragma once

/* What must be known or in place before an incident: which services have a watchdog, and the controller
 * that blame for a disk needs. One request at a time, so that it never crowds out an action. */

#include "common/protocol/helper_request.h"
#include "sense/tree.h"

typedef struct UnitSetup {
        Tree *tree;
        int helper_fd;
        uint64_t busy_until_usec; /* 0: no request is under way */
        uint64_t retry_usec;      /* of the questions that failed; 0: there are none */
        uint64_t backoff_usec;
        Slot slot;
} UnitSetup;

bool unit_setup_is_due(const UnitSetup *unit_setup);
void unit_setup_advance(UnitSetup *unit_setup);
void unit_setup_take_reply(UnitSetup *unit_setup, const HelperReply *reply);
