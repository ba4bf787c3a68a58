/* SPDX-License-Identifier: MIT */
#pragma once

/* Signals and commands that are in force and have an undo. */

#include "actions/context.h"

typedef struct Debt {
        uint32_t loan_id;
        RecordKind kind;
        Record *record;
} Debt;

typedef struct Loans {
        Debt debts[LEDGER_RECORDS]; /* oldest first */
        unsigned n_debts;
        uint64_t next_undo_usec;
        bool has_due;

        Job job;
        ActionContext *context;
        SignalRecord signal;
        int error;
} Loans;

void loans_add(Loans *loans, Debt debt);

/* Undoes what the decisions no longer list, one at a time. */
void loans_reconcile(Loans *loans, ActionContext *context, const Decisions *decisions);
uint64_t loans_deadline_usec(const Loans *loans);
