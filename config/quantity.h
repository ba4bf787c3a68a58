/* SPDX-License-Identifier: MIT */
#pragma once

/* Times, sizes and percentages as people type them. */

#include "common/model/config.h"

/* Each returns NULL, or what is wrong as the rest of a sentence about the text: "needs a unit, ...". */
const char *time_parse(const char *text, uint64_t *ret_usec);
/* A size or a percentage, more than 0. */
const char *amount_parse(const char *text, Amount *ret_amount);
/* The same, or 0. */
const char *amount_or_zero_parse(const char *text, Amount *ret_amount);
bool count_parse(const char *text, unsigned least, unsigned most, unsigned *ret_count);

typedef struct QuantityText {
        char text[32];
} QuantityText;

/* Exact: the text parses to the same value. */
QuantityText time_format(uint64_t usec);
QuantityText amount_format(Amount amount);
