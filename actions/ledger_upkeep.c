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
        const Ledger *ledger = upkeep->claims->context->ledger;

        tell(upkeep, ledger);
        upkeep->due_usec = next_tick_usec(
                clock_now_usec(), ledger->error < 0 && ledger->n_entries == 0 ? RETRY_USEC : CHECK_USEC);
}

void ledger_upkeep_init(LedgerUpkeep *upkeep, const Claims *claims) {
        *upkeep = (LedgerUpkeep){ .claims = claims, .job = { .run = run, .done = finish } };
        tell(upkeep, claims->context->ledger);
}

void ledger_upkeep_advance(LedgerUpkeep *upkeep, uint64_t now_usec) {
        if (now_usec < ledger_upkeep_deadline_usec(upkeep))
                return;
        upkeep->claimed_knobs = claims_knobs_in_use(upkeep->claims);
        worker_submit(&upkeep->claims->context->writer, &upkeep->job);
}

uint64_t ledger_upkeep_deadline_usec(const LedgerUpkeep *upkeep) {
        const Ledger *ledger = upkeep->claims->context->ledger;

        return !upkeep->job.busy && (ledger->n_entries > 0 || ledger->error < 0) ? upkeep->due_usec
                                                                                 : USEC_NEVER;
}
