/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads a record's file part by part, as far as it is whole. */

#include <stdio.h>

#include "record/format.h"

typedef struct Reader {
        FILE *stream;
        json_t *line;
        PartKind kind;
        unsigned index;
        bool is_damaged; /* reading has stopped before the end of the file */
} Reader;

/* Returns 0 or -errno. */
int reader_init(Reader *reader, const char *path);
void reader_deinit(Reader *reader);

bool reader_next(Reader *reader);

/* Fills in part_types[kind].size bytes. */
bool reader_decode(Reader *reader, void *ret);
