/* SPDX-License-Identifier: MIT */
#pragma once

/* Rebuilds a policy and its frames from a record: the reverse of frame_writer.h. */

#include "record/checkpoint.h"
#include "record/reader.h"
#include "record/target_parts.h"

typedef struct FrameReader {
        Config *recorded_config;
        Policy *policy; /* as it was before the first frame if the checkpoint is restored, and else new */
        CheckpointReader checkpoint;
        Frame frame;
        Decisions recorded; /* only its events, and the steps begun */

        bool tree_has_changed;
        bool has_frame;
        Cgroup cgroups[CGROUPS_MAX];
        bool is_listed[CGROUPS_MAX]; /* in the frame that is being read */
        Result results[RESULTS_MAX];
        LockWait lock_waits[LOCK_WAITS_MAX];
        Instruction instruction;
        Event begun[BEGUN_MAX];
        TargetReader targets;
        PartData data;
} FrameReader;

/* False at the end of the record, or where it is damaged. The reader must start as all zeroes. */
bool frame_reader_next(FrameReader *frames, Reader *reader);
void frame_reader_deinit(FrameReader *frames);

/* Works out what this configuration says of each cgroup. Call it after each frame is read. */
void frame_reader_apply_config(FrameReader *frames, const Config *config);
