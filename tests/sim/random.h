/* SPDX-License-Identifier: MIT */
#pragma once

/* SplitMix64: the same numbers with every libc. */

#include <stdbool.h>

#include "common/model/units.h"

static inline double uniform(uint64_t *state, double low, double high) {
        uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

        bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
        return low + (high - low) * (double)((bits ^ bits >> 31) >> 11) / (double)BIT(53);
}

static inline unsigned below(uint64_t *state, unsigned count) {
        return (unsigned)uniform(state, 0, count);
}

static inline bool chance(uint64_t *state, double probability) {
        return uniform(state, 0, 1) < probability;
}
