/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes down what policy is given and what it decides, so that a replay can decide the same. Each function
 * returns false when the spool is full. Nothing allocates. */

#include "record/spool.h"

/* Digests of what was last taken down: a frame is stored as its changes. */
typedef struct FrameWriter {
        uint64_t disks[HOST_DISKS_MAX];
        struct {
                uint64_t id;
                uint32_t shape;
                uint32_t figures;
        } cgroups[CGROUPS_MAX];
} FrameWriter;

/* What policy remembers, apart from the rates. It is small, and is taken before every frame that may open an
 * incident. */
bool frame_writer_add_memory(Spool *spool, const Policy *policy);

/* The rates are large, so they are taken only once an incident has opened and its first step is on its way.
 * They have seen that frame by then, and seeing it again changes nothing. */
bool frame_writer_add_rates(Spool *spool, uint32_t audience, const Policy *policy, const Frame *frame);

bool frame_writer_add_frame(FrameWriter *writer, Spool *spool, uint32_t audience, const Frame *frame,
                            const Decisions *decisions, bool whole);
