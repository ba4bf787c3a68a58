/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define KNOB_NUMBERS_MAX 8

/* The numbers in a knob's file, as the kernel reads them back; "max" is UINT64_MAX. */
typedef struct KnobValue {
        uint64_t numbers[KNOB_NUMBERS_MAX];
} KnobValue;

static inline bool knob_values_equal(const KnobValue *a, const KnobValue *b) {
        return memcmp(a, b, sizeof(*a)) == 0;
}
