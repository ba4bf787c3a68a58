/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes down what policy is given and what it decides, so that a replay can decide the same. Nothing
 * allocates. */

#include "record/target_parts.h"

/* Digests of what was last taken down: a frame is stored as its changes. */
typedef struct FrameWriter {
        uint64_t disks[HOST_DISKS_MAX];
        TargetWriter targets;
        struct {
                uint64_t id;
                uint32_t revision; /* of its identity, plus one */
                uint32_t shape;
                uint32_t figures;
        } cgroups[CGROUPS_MAX];
} FrameWriter;

/* False if the spool is full. After that, the next frame must be `whole`. */
bool frame_writer_add_frame(FrameWriter *writer, Spool *spool, uint32_t audience, const Frame *frame,
                            const Decisions *decisions, bool whole);
