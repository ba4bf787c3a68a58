/* SPDX-License-Identifier: MIT */
#pragma once

/* Signals and commands that are in force and have an undo. */

#include "actions/context.h"

typedef struct UndoEntry {
        uint32_t undo_id;
        RecordKind kind;
        Record *record;
} UndoEntry;

typedef struct PendingUndos {
        UndoEntry entries[LEDGER_RECORDS]; /* oldest first */
        unsigned n_entries;
        uint64_t next_undo_usec;
        bool has_due;

        Job job;
        ActionContext *context;
        SignalRecord signal;
        int error;
} PendingUndos;

void pending_undos_add(PendingUndos *undos, UndoEntry entry);

/* Undoes what the decisions no longer list, one at a time. */
void pending_undos_reconcile(PendingUndos *undos, ActionContext *context, const Decisions *decisions);
uint64_t pending_undos_deadline_usec(const PendingUndos *undos);
