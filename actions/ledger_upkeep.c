/* SPDX-License-Identifier: MIT */
#include "actions/ledger_upkeep.h"

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/log.h"

#define CHECK_USEC MSEC(400) /* with the knobs' own check, to share a wake-up */
#define RETRY_USEC SEC(5)    /* each attempt takes what room there is, and gives it back */

static void run(Job *job) {
        LedgerUpkeep *upkeep = container_of(job, LedgerUpkeep, job);
        ActionContext *context = upkeep->claims->context;

        upkeep->is_watched = context->ledger->file.path &&
                             write_watch_add(&context->write_watch, context->ledger->file.path) > 0;
        ledger_mend(context->ledger);
        enabled_controllers_release(&context->enabled_controllers, context->fs, context->ledger,
                                    upkeep->claimed_knobs);
}

static void tell(LedgerUpkeep *upkeep, const Ledger *ledger) {
        unsigned n_mends = ledger->n_mends;
        int error = ledger->error;

        if (error < 0)
                limitation_set(
                        LIMITATION_LEDGER,
                        "Cannot write the undo ledger %s (%s), so no step is taken that needs an undo: make 640 KiB of room there.",
                        ledger->file.path, error_text(error));
        else if (n_mends != upkeep->n_mends_told || limitation_text(LIMITATION_LEDGER))
                log_warning(
                        "The undo ledger %s was damaged or missing, and has been written anew. Nothing was lost.",
                        ledger->file.path);
        if (error == 0)
                limitation_clear(LIMITATION_LEDGER);
        upkeep->n_mends_told = n_mends;
}

static void finish(Job *job) {
        LedgerUpkeep *upkeep = container_of(job, LedgerUpkeep, job);
        const ActionContext *context = upkeep->claims->context;
        const Ledger *ledger = context->ledger;
        /* A file that was written anew is not the one that is watched. */
        upkeep->awaits_alarm = upkeep->is_watched && ledger->error == 0 &&
                               ledger->n_mends == upkeep->n_mends_told &&
                               upkeep->n_alarms_before_job == context->write_watch.n_alarms;

        tell(upkeep, ledger);
        upkeep->due_usec =
                next_tick_usec(clock_now_usec(), upkeep->awaits_alarm ? WATCHED_RECHECK_USEC
                                                 : ledger->error < 0 && ledger->n_entries == 0 ? RETRY_USEC
                                                                                               : CHECK_USEC);
}

void ledger_upkeep_init(LedgerUpkeep *upkeep, const Claims *claims) {
        *upkeep = (LedgerUpkeep){ .claims = claims, .job = { .run = run, .done = finish } };
        tell(upkeep, claims->context->ledger);
}

void ledger_upkeep_advance(LedgerUpkeep *upkeep, uint64_t now_usec) {
        if (now_usec < ledger_upkeep_deadline_usec(upkeep))
                return;
        upkeep->claimed_knobs = claims_knobs_in_use(upkeep->claims);
        upkeep->n_alarms_before_job = upkeep->claims->context->write_watch.n_alarms;
        worker_submit(&upkeep->claims->context->writer, &upkeep->job);
}

void ledger_upkeep_take_alarm(LedgerUpkeep *upkeep) {
        if (upkeep->awaits_alarm)
                upkeep->due_usec = min_u64(upkeep->due_usec, next_tick_usec(clock_now_usec(), CHECK_USEC));
}

uint64_t ledger_upkeep_deadline_usec(const LedgerUpkeep *upkeep) {
        const Ledger *ledger = upkeep->claims->context->ledger;

        if (upkeep->job.busy || (ledger->n_entries == 0 && ledger->error == 0))
                return USEC_NEVER;
        /* A write that has failed raises no alarm. */
        return ledger->error < 0 && upkeep->awaits_alarm ? 0 : upkeep->due_usec;
}
