/* SPDX-License-Identifier: MIT */
#pragma once

/* Sets of cgroups, by which work passes over the thousands that do nothing. */

#include <stdbool.h>

#include "common/model/units.h"

#define CGROUPS_MAX 16384

/* An index into Frame.cgroups. Slots are reused; ids are not. */
typedef uint32_t Slot;
#define SLOT_ROOT ((Slot)0)
#define SLOT_NONE UINT32_MAX

typedef struct SlotSet {
        uint64_t words[CGROUPS_MAX / 64];
} SlotSet;

static inline void slot_set_add(SlotSet *set, Slot slot) {
        set->words[slot / 64] |= BIT(slot % 64);
}

static inline void slot_set_remove(SlotSet *set, Slot slot) {
        set->words[slot / 64] &= ~BIT(slot % 64);
}

static inline void slot_set_put(SlotSet *set, Slot slot, bool is_member) {
        (is_member ? slot_set_add : slot_set_remove)(set, slot);
}

static inline bool slot_set_has(const SlotSet *set, Slot slot) {
        return set->words[slot / 64] & BIT(slot % 64);
}

/* Where a set is only read, as from here on, NULL stands for every slot. */
static inline void slot_set_merge(SlotSet *set, const SlotSet *other, Slot n_slots) {
        for (Slot i = 0; i * 64 < n_slots; i++)
                set->words[i] |= other ? other->words[i] : UINT64_MAX;
}

/* The first member from `slot` on; at least `n_slots` if there is none. */
static inline Slot slot_set_next(const SlotSet *set, Slot slot, Slot n_slots) {
        for (; set && slot < n_slots; slot += 64 - slot % 64)
                if (set->words[slot / 64] >> slot % 64)
                        return slot + (Slot)__builtin_ctzll(set->words[slot / 64] >> slot % 64);
        return slot;
}

/* In the order of the slots. The set may change on the way. */
#define FOREACH_IN_SET(slot, set, n_slots)                                                                   \
        for (Slot slot = slot_set_next(set, 0, n_slots); (slot) < (n_slots);                                 \
             (slot) = slot_set_next(set, (slot) + 1, n_slots))
