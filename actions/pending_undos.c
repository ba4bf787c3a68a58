/* SPDX-License-Identifier: MIT */
#include "actions/pending_undos.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

#define ID_BUCKETS 256

void pending_undos_add(PendingUndos *undos, UndoEntry entry) {
        undos->entries[undos->n_entries++] = entry;
}

/* Of the entries under one id, the oldest stay. */
static void mark_due(PendingUndos *undos, const Decisions *decisions) {
        uint16_t first[ID_BUCKETS] = { 0 }, next[PENDING_UNDOS_MAX], n_kept[PENDING_UNDOS_MAX];

        /* The chains count from 1. */
        for (unsigned i = 0; i < decisions->n_undos; i++) {
                next[i] = first[decisions->undos[i].id % ID_BUCKETS];
                first[decisions->undos[i].id % ID_BUCKETS] = i + 1;
                n_kept[i] = 0;
        }
        for (UndoEntry *undo = undos->entries; undo < undos->entries + undos->n_entries; undo++) {
                unsigned link = first[undo->undo_id % ID_BUCKETS];

                while (link != 0 && decisions->undos[link - 1].id != undo->undo_id)
                        link = next[link - 1];
                undo->is_due = link == 0 || n_kept[link - 1]++ >= decisions->undos[link - 1].count;
        }
}

/* The record is struck out first: an undo runs at most once. It stays only if it is to be tried again. */
static int attempt_undo(ActionContext *context, UndoAttempt *attempt) {
        LedgerEntry *entry = &attempt->undo->entry;
        UndoRecord record;
        int r = ledger_read(context->ledger, *entry, &record);

        if (r < 0)
                return r;
        ledger_erase(context->ledger, *entry);
        if (record.kind == UNDO_SIGNAL)
                memcpy(attempt->path, record.signal.cgroup.path, sizeof(attempt->path));
        attempt->timeout_usec = record.kind == UNDO_COMMAND ? record.command.timeout_usec : 0;
        r = record.kind == UNDO_DAMAGED ? -EBADMSG : attempt->undo->type->undo(context, &record);
        if (r == -EAGAIN)
                return ledger_rewrite(context->ledger, *entry, &record) ?: r;
        ledger_remove(context->ledger, entry);
        return r;
}

static void run_batch(Job *job) {
        PendingUndos *undos = container_of(job, PendingUndos, job);

        for (unsigned i = 0; i < undos->n_attempts; i++)
                undos->attempts[i].error = attempt_undo(undos->context, &undos->attempts[i]);
}

static void hold_back_others(PendingUndos *undos, Recipient recipient, uint64_t until_usec) {
        for (UndoEntry *other = undos->entries; other < undos->entries + undos->n_entries; other++)
                if (recipients_overlap(other->recipient, recipient))
                        other->earliest_usec = until_usec;
}

static void start_batch(PendingUndos *undos);

static void finish_batch(Job *job) {
        PendingUndos *undos = container_of(job, PendingUndos, job);
        uint64_t now_usec = clock_now_usec();
        unsigned n_left = 0;

        for (const UndoAttempt *attempt = undos->attempts; attempt < undos->attempts + undos->n_attempts;
             attempt++) {
                const UndoEntry *undo = attempt->undo;

                hold_back_others(undos, undo->recipient, now_usec + UNDO_GAP_USEC);
                if (undo->type->goes_to_helper && attempt->error < 0)
                        undos->n_commands = less_by(undos->n_commands, 1);
                else if (undo->type->goes_to_helper)
                        undos->commands_lost_usec =
                                max_u64(undos->commands_lost_usec,
                                        now_usec + attempt->timeout_usec + HELPER_GRACE_USEC);
                if (attempt->error == -EBADMSG)
                        log_message(LOG_ERR, attempt->error, "Dropped a damaged record of the ledger");
                else if (attempt->error < 0 && undo->entry.size == 0)
                        log_message(LOG_ERR, attempt->error, "Cannot send the undo signal to %s",
                                    ESCAPED(attempt->path));
        }
        for (unsigned i = 0; i < undos->n_entries; i++)
                if (undos->entries[i].entry.size != 0)
                        undos->entries[n_left++] = undos->entries[i];
        undos->n_entries = n_left;
        start_batch(undos);
}

static uint64_t earliest_usec(const PendingUndos *undos, const UndoEntry *undo) {
        if (!undo->is_due)
                return USEC_NEVER;
        return undo->type->goes_to_helper && undos->n_commands >= HELPER_UNDO_COMMANDS_MAX
                       ? max_u64(undos->commands_lost_usec, undo->earliest_usec)
                       : undo->earliest_usec;
}

static void start_batch(PendingUndos *undos) {
        uint64_t now_usec = clock_now_usec();

        if (undos->job.busy)
                return;
        if (now_usec >= undos->commands_lost_usec)
                undos->n_commands = 0;
        undos->n_attempts = 0;
        for (unsigned i = undos->n_entries; i-- > 0 && undos->n_attempts < UNDO_BATCH_MAX;) {
                UndoEntry *undo = &undos->entries[i];

                if (now_usec < earliest_usec(undos, undo))
                        continue;
                undos->attempts[undos->n_attempts++].undo = undo;
                hold_back_others(undos, undo->recipient, USEC_NEVER);
                if (undo->type->goes_to_helper) {
                        undos->n_commands++;
                        undos->commands_lost_usec =
                                max_u64(undos->commands_lost_usec, now_usec + HELPER_GRACE_USEC);
                }
        }
        undos->job = (Job){ .run = run_batch, .done = finish_batch };
        if (undos->n_attempts > 0)
                worker_submit(&undos->context->writer, &undos->job);
}

void pending_undos_reconcile(PendingUndos *undos, const Decisions *decisions) {
        if (undos->n_entries == 0)
                return;
        mark_due(undos, decisions);
        start_batch(undos);
}

void pending_undos_take_reply(PendingUndos *undos, const HelperReply *reply) {
        if (reply->result < 0)
                log_message(LOG_ERR, 0, "An undo command failed: %s", ESCAPED(reply->detail));
        undos->n_commands = less_by(undos->n_commands, 1);
        start_batch(undos);
}

uint64_t pending_undos_deadline_usec(const PendingUndos *undos) {
        uint64_t deadline_usec = USEC_NEVER;

        for (unsigned i = 0; i < undos->n_entries && !undos->job.busy; i++)
                deadline_usec = min_u64(deadline_usec, earliest_usec(undos, &undos->entries[i]));
        return deadline_usec;
}
