/* SPDX-License-Identifier: MIT */
#pragma once

/* An incident's record is two files of JSON lines, each line a part. The log is what "explain" tells; the
 * frames are what "replay" needs. docs/architecture.md describes them. */

#include "common/model/decisions.h"
#include "common/model/evidence.h"
#include "record/codec.h"

#define RECORD_VERSION 2
#define RECORDS_DIR "/var/lib/reliefd/incidents"
#define LOG_SUFFIX ".jsonl"
#define FRAMES_SUFFIX ".frames"

typedef enum PartKind {
        /* The log. */
        PART_OPENING,
        PART_EVIDENCE,
        PART_EVENT,
        PART_SAMPLE,
        PART_TARGET,

        /* The frames: first the configuration and policy's checkpoint, */
        PART_CONFIG,
        PART_CHECKPOINT,
        PART_CHECKPOINT_PIECE,
        PART_CHECKPOINT_END,
        /* then for each frame what was new in it, what was decided, and last the frame itself. */
        PART_HOST,
        PART_DISK,
        PART_CGROUP,
        PART_IDENTITY,
        PART_RESULT,
        PART_LOCKS,
        PART_LOCK_WAIT,
        PART_INSTRUCTION,
        PART_DECIDED_TARGET,
        PART_TOLD,
        PART_BEGUN,
        PART_FRAME,
        PART_KIND_COUNT,
} PartKind;

typedef struct Opening {
        uint32_t version;
        char release[32];
        char role[CONFIG_NAME_MAX];
        uint64_t incident;
        uint64_t at_usec; /* on the monotonic clock, as all times are but the next */
        uint64_t realtime_usec;
        Slot n_slots;
} Opening;

typedef struct DatedEvent {
        uint64_t at_usec;
        Event event;
} DatedEvent;

typedef struct StallSample {
        uint64_t at_usec;
        uint64_t stall_usec[RESOURCE_COUNT]; /* the sufferer's totals */
        uint64_t resident_bytes;             /* the sufferer's */
        uint64_t headroom_bytes;
} StallSample;

typedef struct SavedConfig {
        char text[KIB(64)];
} SavedConfig;

typedef struct SavedTarget {
        char path[CGROUP_PATH_MAX];
} SavedTarget;

typedef struct CheckpointTag {
        char release[32];
        char digest[32];
} CheckpointTag;

/* So many bytes of the policy: these words, and zeroes after them. */
typedef struct CheckpointPiece {
        uint64_t offset;
        uint64_t size;
        uint64_t words[62];
} CheckpointPiece;

typedef struct CheckpointEnd {
        uint64_t checksum; /* of the pieces */
} CheckpointEnd;

typedef struct SavedCgroup {
        Cgroup cgroup;
        char path[CGROUP_PATH_MAX]; /* only when the slot has a new cgroup */
} SavedCgroup;

typedef struct SavedLocks {
        unsigned n_waits;
} SavedLocks;

/* Room for any part. */
typedef union PartData {
        Opening opening;
        Evidence evidence;
        DatedEvent event;
        StallSample sample;
        SavedConfig config;
        SavedTarget target;
        CheckpointTag tag;
        CheckpointPiece piece;
        CheckpointEnd end;
        SavedCgroup cgroup;
        Identity identity;
        SavedLocks locks;
        Instruction instruction;
        Event decision;
} PartData;

typedef struct PartType {
        const char *name;
        const Field *fields;
        size_t size;       /* of a struct, or of as much of its start as is stored */
        unsigned n_places; /* a part's index is below this */
} PartType;

extern const PartType part_types[PART_KIND_COUNT];

static inline bool part_is_of_log(PartKind kind) {
        return kind < PART_CONFIG;
}
