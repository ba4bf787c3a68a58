/* SPDX-License-Identifier: MIT */
#include "record/archivist.h"

#include <poll.h>

#include "common/base/limitation.h"
#include "common/base/log.h"

#define STOP_TIMEOUT_USEC SEC(2)

static void write_batch(Job *job) {
        Archivist *archivist = container_of(job, Archivist, job);

        archive_write(&archivist->archive, &archivist->batch);
}

static void finish_batch(Job *job) {
        Archivist *archivist = container_of(job, Archivist, job);

        spool_drop_front(&archivist->recorder.spool, archivist->batch.length);
        if (archivist->archive.error < 0)
                limitation_set(
                        LIMITATION_RECORDS,
                        "Cannot write an incident's record (%s), so it is lost or cut short: see that " RECORDS_DIR
                        " is writable and has room.",
                        error_text(archivist->archive.error));
        else
                limitation_clear(LIMITATION_RECORDS);
        archivist_kick(archivist);
}

void archivist_kick(Archivist *archivist) {
        if (archivist->job.busy || archivist->recorder.spool.length == 0)
                return;
        archivist->batch = archivist->recorder.spool;
        archivist->job = (Job){ .run = write_batch, .done = finish_batch };
        worker_submit(&archivist->worker, &archivist->job);
}

int archivist_start(Archivist *archivist, const Config *config) {
        archivist->archive.folder = RECORDS_DIR;
        recorder_init(&archivist->recorder);
        recorder_set_config(&archivist->recorder, config);
        return worker_start(&archivist->worker, "archivist");
}

void archivist_stop(Archivist *archivist) {
        archivist_kick(archivist);
        for (struct pollfd done = { .fd = archivist->worker.event_fd, .events = POLLIN };
             archivist->job.busy && poll(&done, 1, STOP_TIMEOUT_USEC / MSEC(1)) > 0;)
                worker_collect(&archivist->worker);
}
