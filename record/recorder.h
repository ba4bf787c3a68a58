/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a record of each incident. On the loop it only fills a spool, and allocates nothing; what does not
 * fit is left out. */

#include "record/frame_writer.h"

#define SPOOL_BYTES KIB(512)

typedef struct Recording {
        uint64_t incident; /* 0: a free entry */
        uint64_t opened_usec;
        uint64_t next_sample_usec;
        Slot sufferer;
        uint64_t sufferer_id;
        Slot culprit; /* in the latest evidence */
} Recording;

typedef struct Recorder {
        Spool spool;
        Spool memory;         /* policy's, before the current frame; empty if it could not be taken */
        uint32_t with_frames; /* the recordings that still get frames */
        Recording recordings[RULES_MAX];
        uint64_t spool_words[SPOOL_BYTES / sizeof(uint64_t)];
        uint64_t memory_words[KIB(32) / sizeof(uint64_t)];
        SavedConfig config; /* empty if it is too long */
        FrameWriter writer;
} Recorder;

/* The recorder must be all zeroes. This brings its buffers into memory. */
void recorder_init(Recorder *recorder);

/* At start and after each reload, which ends the frames of the open records. */
void recorder_set_config(Recorder *recorder, const Config *config);

/* Before and after policy_step(). */
void recorder_prepare(Recorder *recorder, const Policy *policy, const Frame *frame);
void recorder_take_frame(Recorder *recorder, const Policy *policy, const Frame *frame,
                         const Decisions *decisions);

/* After policy_reconfigure(). */
void recorder_take_events(Recorder *recorder, uint64_t now_usec, const Decisions *decisions);
