/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes spooled parts to the records' files, and keeps their folder within its bounds. It blocks. */

#include <stdio.h>

#include "record/spool.h"

#define RECORDS_KEPT_MAX 200
#define LOG_BYTES_MAX MIB(1)

static inline uint64_t frames_bytes_max(Slot n_slots) {
        return MIB(4) + n_slots * KIB(4);
}

static inline uint64_t all_frames_bytes_max(Slot n_slots) {
        return max_u64(MIB(32), 3 * frames_bytes_max(n_slots));
}

typedef struct RecordFile {
        FILE *stream; /* NULL once it is closed or has failed */
        uint64_t bytes;
        uint64_t most_bytes;
} RecordFile;

typedef struct Archive {
        const char *folder;
        int error; /* the latest, as -errno; 0 again once a record is closed whole */
        RecordFile logs[INCIDENTS_MAX];
        RecordFile frames[INCIDENTS_MAX];
        PartData data;
} Archive;

void archive_write(Archive *archive, const Spool *spool);
