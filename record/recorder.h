/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps a record of each incident. On the loop it only fills a spool, and allocates nothing; what does not
 * fit is left out. */

#include "record/checkpoint.h"
#include "record/frame_writer.h"

/* The spool's capacity follows the number of cgroups, and memory past the base is touched only when it is
 * needed. A cgroup's part of a checkpoint and of a first frame is about 1 KiB. */
#define SPOOL_BASE_BYTES KIB(512)
#define SPOOL_BYTES_PER_CGROUP KIB(4)

typedef struct Recording {
        uint64_t incident; /* 0: a free entry */
        uint64_t opened_usec;
        uint64_t next_sample_usec;
        Slot sufferer;
        uint64_t sufferer_id;
        Slot culprit; /* in the latest evidence */
        size_t budget_changes_bytes;
} Recording;

typedef struct Recorder {
        Spool spool;
        Slot most_slots;
        CheckpointWriter checkpoint;
        uint32_t with_frames; /* the recordings that still get frames */
        Recording recordings[INCIDENTS_MAX];
        TargetWriter log_targets[INCIDENTS_MAX];
        char role[CONFIG_NAME_MAX];
        SavedConfig config; /* empty if it is too long */
        FrameWriter writer;
        uint64_t checkpoint_words[MIB(2) / sizeof(uint64_t)];
        uint64_t spool_words[(SPOOL_BASE_BYTES + CGROUPS_MAX * SPOOL_BYTES_PER_CGROUP) / sizeof(uint64_t)];
} Recorder;

/* The recorder must be all zeroes. This brings as much of its buffers into memory as a small host needs. */
void recorder_init(Recorder *recorder);

/* At start and after each reload, which ends the frames of the open records. */
void recorder_set_config(Recorder *recorder, const Config *config);

/* Before and after policy_step(). */
void recorder_prepare(Recorder *recorder, const Policy *policy, const Frame *frame);
void recorder_take_frame(Recorder *recorder, const Policy *policy, const Frame *frame,
                         const Decisions *decisions);

/* After policy_reconfigure(). */
void recorder_take_events(Recorder *recorder, uint64_t now_usec, const Decisions *decisions);
