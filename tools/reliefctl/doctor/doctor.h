/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

/* Makes every check, of that configuration or else of the installed one. Needs root. */
json_t *doctor_examine(const char *config_path);
void doctor_print(const json_t *report);
