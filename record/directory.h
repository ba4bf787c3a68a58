/* SPDX-License-Identifier: MIT */
#pragma once

/* The folder of records. Their files are named NUMBER-INCIDENT: the wall clock may step, so a number gives
 * their order. */

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

typedef struct RecordName {
        uint64_t number;
        uint64_t incident;
} RecordName;

typedef struct RecordPath {
        char text[PATH_MAX];
} RecordPath;

RecordPath record_path(const char *folder, RecordName name, const char *suffix);

typedef struct RecordDirectory {
        RecordName *records; /* the oldest first */
        size_t n_records;
} RecordDirectory;

/* Returns 0 or -errno. */
int record_directory_init(RecordDirectory *directory, const char *folder);
void record_directory_deinit(RecordDirectory *directory);
