/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes spooled parts to the records' files, and keeps their folder within its bounds. It blocks. */

#include "record/spool.h"

#define RECORDS_KEPT_MAX 200
#define LOG_BYTES_MAX KIB(256)
#define FRAMES_BYTES_MAX MIB(4)
#define ALL_FRAMES_BYTES_MAX MIB(32)

typedef struct RecordFile {
        FILE *stream; /* NULL once it is closed, full or has failed */
        uint64_t bytes;
} RecordFile;

typedef struct Archive {
        const char *folder;
        int error; /* the latest, as -errno; 0 again once a record is closed whole */
        RecordFile logs[RULES_MAX];
        RecordFile frames[RULES_MAX];
        PartData data;
} Archive;

void archive_write(Archive *archive, const Spool *spool);
