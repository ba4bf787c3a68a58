/* SPDX-License-Identifier: MIT */
#pragma once

/* A file keeps one list of targets, which the parts before an event bring up to date. The event then says how
 * many of the list are its own. So a set of hundreds is not spelt out again with each change to its budget.
 */

#include "record/spool.h"

/* Digests of the paths that the file has. */
typedef struct TargetWriter {
        unsigned count; /* set it to 0 for a new file */
        uint64_t digests[TARGETS_MAX];
} TargetWriter;

/* False if the spool is full. Nothing allocates. */
bool target_writer_add(TargetWriter *writer, Spool *spool, uint32_t audience, PartKind kind,
                       TargetList targets);

typedef struct TargetReader {
        SavedTarget targets[TARGETS_MAX];
} TargetReader;

/* Gives a list that has only its count a copy of its paths. False, with an empty list, if one is missing. */
bool target_reader_fill(const TargetReader *reader, TargetList *list);

/* Empty if there is no memory. */
TargetList target_list_copy(TargetList list);
void target_list_free(TargetList *list);
