/* SPDX-License-Identifier: MIT */
#pragma once

/* Writes spooled parts to the records' files. It blocks.
 *
 * It uses no stdio: exit() would flush a stream that is stuck on a hung disk, and so hang too. */

#include "record/retention.h"
#include "record/spool.h"

#define LOG_BYTES_MAX MIB(1)

typedef struct RecordFile {
        bool is_open; /* false once it is closed or has failed */
        int fd;
        uint64_t bytes;
        uint64_t most_bytes;
        char *unwritten; /* lines share a write, which costs more than making one */
        size_t n_unwritten;
} RecordFile;

typedef struct OpenRecord {
        RecordFile log;
        RecordFile frames;
        Slot n_slots;
} OpenRecord;

typedef struct Archive {
        const char *folder;
        int error;        /* the latest, as -errno; 0 again once a record is closed whole */
        unsigned n_whole; /* records that were */
        OpenRecord records[INCIDENTS_MAX];
        Retention retention;
        PartData data;
} Archive;

/* Makes the folder and its parent, and sets `error` unless a file can be written there. */
void archive_check(Archive *archive);

void archive_write(Archive *archive, const Spool *spool);
