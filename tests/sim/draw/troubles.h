/* SPDX-License-Identifier: MIT */
#pragma once

#include "tests/sim/setting.h"

extern const char *const trouble_names[TROUBLE_COUNT];

/* Which troubles there are, and where. The host has been drawn, and nothing runs on it yet. */
void draw_trouble_kinds(Scenario *scenario);

/* What each culprit demands, and for how long. The service and the bystanders run. */
void draw_trouble_demands(Scenario *scenario);
