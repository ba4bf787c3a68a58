/* SPDX-License-Identifier: MIT */
#pragma once

/* The list of results that the doctor prints. */

#include "tools/reliefctl/output.h"

typedef enum Grade {
        GRADE_OK,
        GRADE_WARNING,
        GRADE_FAILED,
} Grade;

/* Adds a check's result. Any grade but OK comes with a fix. */
void note(json_t *checks, const char *check, Grade grade, const char *message, const char *fix);

Grade grade_of(const json_t *check);
