/* SPDX-License-Identifier: MIT */
#pragma once

/* Policy's private state, as bytes that only the same build can use. Any other skips them, so policy can
 * change freely. */

#include "policy/policy.h"
#include "record/spool.h"

extern const char policy_source_digest[];

/* Nothing allocates. The writer must start as all zeroes, apart from its spool. */
typedef struct CheckpointWriter {
        Spool spool; /* the part that was taken before the frame */
        uint64_t checksum;
        bool is_taken;
} CheckpointWriter;

/* Before each frame that may open an incident. */
void checkpoint_begin(CheckpointWriter *writer, const Policy *policy);

/* After the frame, if it did. The rates are large, so they wait until the first step is on its way. False if
 * the spool is full. */
bool checkpoint_finish(const CheckpointWriter *writer, const Policy *policy, Spool *spool, uint32_t audience);

typedef struct CheckpointReader {
        uint64_t checksum;
        bool is_usable;   /* so far */
        bool is_restored; /* whole; otherwise the policy may hold some of it, and must be thrown away */
} CheckpointReader;

void checkpoint_read_part(CheckpointReader *reader, Policy *policy, PartKind kind, const PartData *data);
