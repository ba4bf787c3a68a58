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
        SlotSet unchecked; /* for their controllers */
        SlotSet named;     /* services to ask about, which the operator has offered */
        SlotSet unnamed;   /* and those that only "targets = host" offers */
        SlotSet unanswered;
} UnitSetup;

bool unit_setup_is_due(const UnitSetup *unit_setup);

/* Call after the tree or the configuration has changed, and after a reply. It looks only at what the tree has
 * revised. */
void unit_setup_advance(UnitSetup *unit_setup);
void unit_setup_take_reply(UnitSetup *unit_setup, const HelperReply *reply);
