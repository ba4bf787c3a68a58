/* SPDX-License-Identifier: MIT */
#pragma once

/* Parts on their way from the loop to the disk, in a fixed buffer. Most of a part is zeroes, which take no
 * room here. Nothing allocates. */

#include "record/format.h"

typedef struct Spool {
        uint64_t *words;
        size_t capacity;
        size_t length; /* both in words */
} Spool;

typedef struct PartHeader {
        uint32_t audience; /* a bit for each open record that the part goes to */
        uint16_t kind;
        uint16_t index;
} PartHeader;

/* False, with nothing added, if there is no room. */
bool spool_add(Spool *spool, PartHeader header, const void *data);

/* Reads the part at `*position`, and moves that on. */
PartHeader spool_read(const Spool *spool, size_t *position, void *ret_data);

/* Adds all of another spool's parts, for a new audience. */
bool spool_add_all(Spool *spool, const Spool *from, uint32_t audience);

void spool_drop_front(Spool *spool, size_t n_words);
