/* SPDX-License-Identifier: MIT */
#include "actions/loans.h"

#include <string.h>

#include "actions/undo.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/text.h"

void loans_add(Loans *loans, Debt debt) {
        loans->debts[loans->n_debts++] = debt;
}

static bool is_due(const Loans *loans, const Debt *debt, const Decisions *decisions) {
        unsigned allowed = 0, older = 0;

        for (unsigned i = 0; i < decisions->n_loans; i++)
                if (decisions->loans[i].id == debt->loan_id)
                        allowed = decisions->loans[i].count;
        for (const Debt *other = loans->debts; other < debt; other++)
                older += other->loan_id == debt->loan_id;
        return older >= allowed;
}

static void send_undo_signal(Job *job) {
        Loans *loans = container_of(job, Loans, job);

        loans->error = undo_signal(loans->context->fs, &loans->signal);
}

static void report_undo_signal(Job *job) {
        const Loans *loans = container_of(job, Loans, job);

        if (loans->error < 0)
                log_message(LOG_ERR, loans->error, "Cannot send the undo signal to %s",
                            ESCAPED(loans->signal.cgroup.path));
}

/* The record is struck out first: an undo runs at most once. Returns false to be tried again. */
static bool repay(Loans *loans, ActionContext *context, const Debt *debt) {
        ledger_mark(context->ledger, debt->record, RECORD_RESERVED);
        if (debt->kind == RECORD_SIGNAL) {
                loans->context = context;
                loans->signal = debt->record->signal;
                loans->job = (Job){ .run = send_undo_signal, .done = report_undo_signal };
                worker_submit(&context->writer, &loans->job);
        } else if (errand_send(context->helper_fd, &(Errand){ .kind = ERRAND_UNDO_COMMAND,
                                                              .invocation = debt->record->command }) < 0) {
                ledger_mark(context->ledger, debt->record, debt->kind);
                return false;
        }
        ledger_mark(context->ledger, debt->record, RECORD_FREE);
        return true;
}

void loans_reconcile(Loans *loans, ActionContext *context, const Decisions *decisions) {
        uint64_t now_usec = clock_now_usec();

        loans->has_due = false;
        for (unsigned i = loans->n_debts; i-- > 0;) {
                Debt *debt = &loans->debts[i];

                if (!is_due(loans, debt, decisions))
                        continue;
                loans->has_due = true;
                if (now_usec < loans->next_undo_usec)
                        return;
                if (!loans->job.busy && repay(loans, context, debt)) {
                        memmove(debt, debt + 1, (--loans->n_debts - i) * sizeof(*debt));
                        loans->next_undo_usec = now_usec + UNDO_SIGNAL_GAP_USEC;
                }
        }
        if (loans->has_due)
                loans->next_undo_usec = now_usec + UNDO_SIGNAL_GAP_USEC;
}

uint64_t loans_deadline_usec(const Loans *loans) {
        return loans->has_due ? loans->next_undo_usec : USEC_NEVER;
}
