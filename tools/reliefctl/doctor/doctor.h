/* SPDX-License-Identifier: MIT */
#pragma once

#include "tools/reliefctl/doctor/scratch.h"
#include "tools/reliefctl/output.h"

typedef enum Grade {
        GRADE_OK,
        GRADE_WARNING,
        GRADE_FAILED,
} Grade;

/* Adds a check's result. Any grade but OK comes with a fix. */
void note(json_t *checks, const char *check, Grade grade, const char *message, const char *fix);

void check_trigger(json_t *checks, Scratch *scratch);
void check_actions(json_t *checks, Scratch *scratch, const Config *config);
