/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds slots by a number that belongs to them: a hash table in fixed space. It starts as zeroes. */

#include "common/model/slot_set.h"

#define SLOT_INDEX_BUCKETS 2039 /* a prime, since the kernel's numbers come at even strides */

_Static_assert(CGROUPS_MAX < UINT16_MAX, "a link is a slot plus one");

typedef struct SlotIndex {
        uint16_t first[SLOT_INDEX_BUCKETS];
        uint16_t next[CGROUPS_MAX];
} SlotIndex;

static inline void slot_index_add(SlotIndex *index, uint64_t key, Slot slot) {
        index->next[slot] = index->first[key % SLOT_INDEX_BUCKETS];
        index->first[key % SLOT_INDEX_BUCKETS] = slot + 1;
}

/* It must have been added with this key. */
static inline void slot_index_remove(SlotIndex *index, uint64_t key, Slot slot) {
        uint16_t *link = &index->first[key % SLOT_INDEX_BUCKETS];

        while (*link != slot + 1)
                link = &index->next[*link - 1];
        *link = index->next[slot];
}

/* Those with the key, and a few others. */
#define FOREACH_INDEXED(slot, index, key)                                                                    \
        for (Slot slot = (index)->first[(key) % SLOT_INDEX_BUCKETS] - 1U; (slot) != SLOT_NONE;               \
             (slot) = (index)->next[slot] - 1U)
