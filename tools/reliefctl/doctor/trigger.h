/* SPDX-License-Identifier: MIT */
#pragma once

/* Two processes that share a CPU make a stall that costs the host nothing else. */

#include "tools/reliefctl/doctor/checks.h"
#include "tools/reliefctl/doctor/scratch.h"

void check_trigger(json_t *checks, Scratch *scratch);
