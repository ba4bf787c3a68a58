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

typedef struct Shelf {
        RecordName *records; /* the oldest first */
        size_t n_records;
} Shelf;

/* Returns 0 or -errno. */
int shelf_init(Shelf *shelf, const char *folder);
void shelf_deinit(Shelf *shelf);
