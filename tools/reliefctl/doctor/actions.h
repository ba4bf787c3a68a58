/* SPDX-License-Identifier: MIT */
#pragma once

/* Takes each configured step against the scratch cgroup, with the daemon's own executor, and looks at what
 * happened to the process. An operator's commands and units are only looked up: they would do real work. */

#include "tools/reliefctl/doctor/checks.h"
#include "tools/reliefctl/doctor/scratch.h"

void check_actions(json_t *checks, Scratch *scratch, const Config *config);
