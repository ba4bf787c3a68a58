/* SPDX-License-Identifier: MIT */
#include "record/writer_thread.h"

#include <poll.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "common/base/log.h"

#define STOP_TIMEOUT_USEC SEC(2)

/* A write costs far more than a frame, so frames that hold no event share one. */
#define BATCH_USEC SEC(2)
#define BATCH_MOST_SPOOL_DIVISOR 8

/* A flooded disk can take seconds over one fsync(), and that loses nothing. */
#define HUNG_SECONDS 15

static void check_folder(Job *job) {
        archive_check(&container_of(job, RecordWriter, job)->archive);
}

static void write_batch(Job *job) {
        RecordWriter *record_writer = container_of(job, RecordWriter, job);

        archive_write(&record_writer->archive, &record_writer->batch);
}

static void finish_job(Job *job) {
        RecordWriter *record_writer = container_of(job, RecordWriter, job);
        const Archive *archive = &record_writer->archive;

        spool_drop_front(&record_writer->recorder.spool, record_writer->batch.length);
        if (archive->error < 0)
                limitation_set(
                        LIMITATION_RECORDS,
                        "Cannot write incident records (%s), so they are lost or cut short: see that %s is writable and has room.",
                        error_text(archive->error), archive->folder);
        else if (archive->n_whole != record_writer->n_whole)
                limitation_clear(LIMITATION_RECORDS);
        record_writer->n_whole = archive->n_whole;
        record_writer_kick(record_writer, false);
}

static void submit(RecordWriter *record_writer, void (*run)(Job *job)) {
        record_writer->batch = record_writer->recorder.spool;
        record_writer->job = (Job){ .run = run, .done = finish_job };
        record_writer->submitted_usec = clock_now_usec();
        record_writer->is_urgent = false;
        worker_submit(&record_writer->worker, &record_writer->job);
}

static bool is_hung(const RecordWriter *record_writer) {
        return record_writer->job.busy &&
               clock_now_usec() - record_writer->submitted_usec > SEC(HUNG_SECONDS);
}

static bool is_due(const RecordWriter *record_writer) {
        const Spool *spool = &record_writer->recorder.spool;

        return spool->length > 0 &&
               (record_writer->is_urgent || spool->length > spool->capacity / BATCH_MOST_SPOOL_DIVISOR ||
                clock_now_usec() - record_writer->submitted_usec >= BATCH_USEC);
}

void record_writer_kick(RecordWriter *record_writer, bool is_urgent) {
        record_writer->is_urgent |= is_urgent;
        /* It may be the loop that was away, as it is for the first sample of a very large host. */
        if (is_hung(record_writer))
                worker_collect(&record_writer->worker);
        if (is_hung(record_writer))
                limitation_set(
                        LIMITATION_RECORDS,
                        "Cannot write incident records (no answer for %d s), so they may be lost or cut short: check the disk that holds %s.",
                        HUNG_SECONDS, record_writer->archive.folder);
        if (!record_writer->job.busy && is_due(record_writer))
                submit(record_writer, write_batch);
}

int record_writer_start(RecordWriter *record_writer, const Config *config) {
        record_writer->archive.folder = RECORDS_DIR;
        recorder_init(&record_writer->recorder);
        recorder_set_config(&record_writer->recorder, config);
        int r = worker_start_for_disk(&record_writer->worker, "record-writer");
        if (r >= 0)
                submit(record_writer, check_folder);
        return r;
}

void record_writer_stop(RecordWriter *record_writer) {
        struct pollfd done = { .fd = record_writer->worker.event_fd, .events = POLLIN };

        record_writer_kick(record_writer, true);
        while (record_writer->job.busy && !is_hung(record_writer) &&
               poll(&done, 1, STOP_TIMEOUT_USEC / MSEC(1)) > 0)
                worker_collect(&record_writer->worker);
}
