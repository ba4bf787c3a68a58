/* SPDX-License-Identifier: MIT */
#pragma once

/* The thread that takes the recorder's spool to the archive. The disk may be the very thing that is stalled,
 * so nothing else shares it. */

#include "common/base/worker.h"
#include "record/archive.h"
#include "record/recorder.h"

typedef struct RecordWriter {
        Worker worker;
        Job job;
        Spool batch; /* the start of the recorder's spool, while the job is busy */
        uint64_t submitted_usec;
        bool is_urgent;   /* the spool holds an event */
        unsigned n_whole; /* the archive's, after the last job */
        Archive archive;
        Recorder recorder;
} RecordWriter;

/* The writer must be all zeroes. */
int record_writer_start(RecordWriter *record_writer, const Config *config);
void record_writer_stop(RecordWriter *record_writer);

/* Call it after each frame: the recorder may have something new, or the disk may have hung. What is not
 * urgent waits for a later call. */
void record_writer_kick(RecordWriter *record_writer, bool is_urgent);
