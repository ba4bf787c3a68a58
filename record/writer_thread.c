/* SPDX-License-Identifier: MIT */
#include "record/writer_thread.h"

#include <poll.h>

#include "common/base/limitation.h"
#include "common/base/log.h"

#define STOP_TIMEOUT_USEC SEC(2)

static void write_batch(Job *job) {
        RecordWriter *record_writer = container_of(job, RecordWriter, job);

        archive_write(&record_writer->archive, &record_writer->batch);
}

static void finish_batch(Job *job) {
        RecordWriter *record_writer = container_of(job, RecordWriter, job);

        spool_drop_front(&record_writer->recorder.spool, record_writer->batch.length);
        if (record_writer->archive.error < 0)
                limitation_set(
                        LIMITATION_RECORDS,
                        "Cannot write an incident's record (%s), so it is lost or cut short: see that " RECORDS_DIR
                        " is writable and has room.",
                        error_text(record_writer->archive.error));
        else
                limitation_clear(LIMITATION_RECORDS);
        record_writer_kick(record_writer);
}

void record_writer_kick(RecordWriter *record_writer) {
        if (record_writer->job.busy || record_writer->recorder.spool.length == 0)
                return;
        record_writer->batch = record_writer->recorder.spool;
        record_writer->job = (Job){ .run = write_batch, .done = finish_batch };
        worker_submit(&record_writer->worker, &record_writer->job);
}

int record_writer_start(RecordWriter *record_writer, const Config *config) {
        record_writer->archive.folder = RECORDS_DIR;
        recorder_init(&record_writer->recorder);
        recorder_set_config(&record_writer->recorder, config);
        return worker_start(&record_writer->worker, "record-writer");
}

void record_writer_stop(RecordWriter *record_writer) {
        record_writer_kick(record_writer);
        for (struct pollfd done = { .fd = record_writer->worker.event_fd, .events = POLLIN };
             record_writer->job.busy && poll(&done, 1, STOP_TIMEOUT_USEC / MSEC(1)) > 0;)
                worker_collect(&record_writer->worker);
}
