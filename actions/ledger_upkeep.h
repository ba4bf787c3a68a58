/* SPDX-License-Identifier: MIT */
#pragma once

/* While the ledger has entries, or its file has failed: mends the file, and disables the controllers that no
 * knob needs any more. */

#include "actions/claims.h"

typedef struct LedgerUpkeep {
        const Claims *claims;
        uint64_t due_usec;
        unsigned n_mends_told;
        Job job;
        unsigned n_alarms_before_job;
        bool is_watched;
        bool awaits_alarm;
        unsigned claimed_knobs; /* the writer's, while the job is busy */
} LedgerUpkeep;

void ledger_upkeep_init(LedgerUpkeep *upkeep, const Claims *claims);
void ledger_upkeep_advance(LedgerUpkeep *upkeep, uint64_t now_usec);
void ledger_upkeep_take_alarm(LedgerUpkeep *upkeep);
uint64_t ledger_upkeep_deadline_usec(const LedgerUpkeep *upkeep);
