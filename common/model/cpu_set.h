/* SPDX-License-Identifier: MIT */
#pragma once

/* A set of CPU numbers. An empty one stands for "not known". */

#include <stdbool.h>

#include "common/model/units.h"

#define CPUS_MAX 1024

typedef struct CpuSet {
        uint64_t words[CPUS_MAX / 64];
} CpuSet;

static inline void cpu_set_add(CpuSet *set, unsigned cpu) {
        if (cpu < CPUS_MAX)
                set->words[cpu / 64] |= BIT(cpu % 64);
}

static inline bool cpu_set_has(const CpuSet *set, unsigned cpu) {
        return cpu < CPUS_MAX && (set->words[cpu / 64] & BIT(cpu % 64));
}

static inline void cpu_set_merge(CpuSet *set, const CpuSet *other) {
        for (unsigned i = 0; i < ELEMENTSOF(set->words); i++)
                set->words[i] |= other->words[i];
}

/* The CPUs from `first` on. */
static inline CpuSet cpu_set_of(unsigned first, unsigned count) {
        CpuSet set = { 0 };

        for (unsigned cpu = first; cpu < first + count; cpu++)
                cpu_set_add(&set, cpu);
        return set;
}

static inline unsigned cpu_set_count_shared(const CpuSet *a, const CpuSet *b) {
        unsigned count = 0;

        for (unsigned i = 0; i < ELEMENTSOF(a->words); i++)
                if (a->words[i] & b->words[i])
                        count += __builtin_popcountll(a->words[i] & b->words[i]);
        return count;
}

static inline unsigned cpu_set_count(const CpuSet *set) {
        return cpu_set_count_shared(set, set);
}

/* True too where either is not known. */
static inline bool cpu_sets_may_overlap(const CpuSet *a, const CpuSet *b) {
        return cpu_set_count_shared(a, b) > 0 || cpu_set_count(a) == 0 || cpu_set_count(b) == 0;
}
