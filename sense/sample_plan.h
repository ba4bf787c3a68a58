/* SPDX-License-Identifier: MIT */
#pragma once

/* Chooses the cgroups to read for a frame. The rest are known not to have run, and keep their figures. */

#include "sense/counters.h"

/* `cursor` is the caller's to keep: idle cgroups take turns at being read. */
void sample_plan_run(const Reading *reading, Slot *cursor);
