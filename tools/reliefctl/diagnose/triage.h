/* SPDX-License-Identifier: MIT */
#pragma once

/* What is wrong between two surveys. docs/reliefctl.md lists the findings and their thresholds. */

#include "tools/reliefctl/diagnose/survey.h"
#include "tools/reliefctl/output.h"

json_t *triage_run(const Survey *before, const Survey *after);
