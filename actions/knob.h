/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup files that holds set. Failures are -errno. */

#include "common/model/decisions.h"

#define KNOB_NUMBERS_MAX 8

/* The numbers in a knob's file, as the kernel reads them back; "max" is UINT64_MAX. */
typedef struct KnobValue {
        uint64_t numbers[KNOB_NUMBERS_MAX];
} KnobValue;

const char *knob_file(Knob knob);
Knob knob_by_file(const char *file); /* KNOB_COUNT if there is none */
unsigned knob_count_numbers(Knob knob);
const char *knob_controller(Knob knob); /* NULL if it needs none */

int knob_read(int dir_fd, Knob knob, Device device, KnobValue *ret);
int knob_write(int dir_fd, Knob knob, Device device, const KnobValue *value);

/* The limit as a value, but nowhere looser than the original. */
KnobValue knob_strictest(Knob knob, const KnobValue *original, Limit limit);

bool knob_values_equal(const KnobValue *a, const KnobValue *b);
