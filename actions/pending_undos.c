/* SPDX-License-Identifier: MIT */
#include "actions/pending_undos.h"

#include <string.h>

#include "actions/undo.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

void pending_undos_add(PendingUndos *undos, UndoEntry entry) {
        undos->entries[undos->n_entries++] = entry;
}

static bool is_due(const PendingUndos *undos, const UndoEntry *entry, const Decisions *decisions) {
        unsigned allowed = 0, older = 0;

        for (unsigned i = 0; i < decisions->n_undos; i++)
                if (decisions->undos[i].id == entry->undo_id)
                        allowed = decisions->undos[i].count;
        for (const UndoEntry *other = undos->entries; other < entry; other++)
                older += other->undo_id == entry->undo_id;
        return older >= allowed;
}

static void send_undo_signal(Job *job) {
        PendingUndos *undos = container_of(job, PendingUndos, job);

        undos->error = undo_signal(undos->context->fs, &undos->signal);
}

static void report_undo_signal(Job *job) {
        const PendingUndos *undos = container_of(job, PendingUndos, job);

        if (undos->error < 0)
                log_message(LOG_ERR, undos->error, "Cannot send the undo signal to %s",
                            ESCAPED(undos->signal.cgroup.path));
}

/* The record is struck out first: an undo runs at most once. Returns false to be tried again. */
static bool run_undo(PendingUndos *undos, ActionContext *context, const UndoEntry *entry) {
        ledger_mark(context->ledger, entry->record, RECORD_RESERVED);
        if (entry->kind == RECORD_SIGNAL) {
                undos->context = context;
                undos->signal = entry->record->signal;
                undos->job = (Job){ .run = send_undo_signal, .done = report_undo_signal };
                worker_submit(&context->writer, &undos->job);
        } else if (helper_send(context->helper_fd, &(HelperRequest){ .kind = HELPER_UNDO_COMMAND,
                                                                     .invocation = entry->record->command }) <
                   0) {
                ledger_mark(context->ledger, entry->record, entry->kind);
                return false;
        }
        ledger_mark(context->ledger, entry->record, RECORD_FREE);
        return true;
}

void pending_undos_reconcile(PendingUndos *undos, ActionContext *context, const Decisions *decisions) {
        uint64_t now_usec = clock_now_usec();

        undos->has_due = false;
        for (unsigned i = undos->n_entries; i-- > 0;) {
                UndoEntry *entry = &undos->entries[i];

                if (!is_due(undos, entry, decisions))
                        continue;
                undos->has_due = true;
                if (now_usec < undos->next_undo_usec)
                        return;
                if (!undos->job.busy && run_undo(undos, context, entry)) {
                        memmove(entry, entry + 1, (--undos->n_entries - i) * sizeof(*entry));
                        undos->next_undo_usec = now_usec + UNDO_SIGNAL_GAP_USEC;
                }
        }
        if (undos->has_due)
                undos->next_undo_usec = now_usec + UNDO_SIGNAL_GAP_USEC;
}

uint64_t pending_undos_deadline_usec(const PendingUndos *undos) {
        return undos->has_due ? undos->next_undo_usec : USEC_NEVER;
}
