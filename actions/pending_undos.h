/* SPDX-License-Identifier: MIT */
#pragma once

/* Signals and commands that are in force and have an undo. Their records are in the ledger. */

#include "actions/task.h"
#include "actions/undo.h"

/* So that a crowd's undos do not keep the writer from an urgent step. */
#define UNDO_BATCH_MAX 32

typedef struct UndoEntry {
        const TaskType *type;
        uint32_t undo_id;
        bool is_due;
        Recipient recipient;
        LedgerEntry entry; /* cleared once it is undone */
        uint64_t earliest_usec;
} UndoEntry;

typedef struct UndoAttempt {
        UndoEntry *undo;
        int error;
        uint64_t timeout_usec;      /* of a command */
        char path[CGROUP_PATH_MAX]; /* of a signal's cgroup */
} UndoAttempt;

typedef struct PendingUndos {
        ActionContext *context;
        unsigned n_entries;
        unsigned n_commands;         /* that the helper has not answered yet */
        uint64_t commands_lost_usec; /* when it never will */

        /* The worker's while the job is busy, with the ledger entries that they lead to. */
        Job job;
        unsigned n_attempts;
        UndoAttempt attempts[UNDO_BATCH_MAX];

        UndoEntry entries[LEDGER_ENTRIES_MAX]; /* oldest first */
} PendingUndos;

void pending_undos_add(PendingUndos *undos, UndoEntry entry);

/* Undoes what the decisions no longer list: the newest first, and one at a time for each recipient. */
void pending_undos_reconcile(PendingUndos *undos, const Decisions *decisions);
void pending_undos_take_reply(PendingUndos *undos, const HelperReply *reply);
uint64_t pending_undos_deadline_usec(const PendingUndos *undos);
