/* SPDX-License-Identifier: MIT */
#pragma once

/* cpu.weight and cpu.idle as one knob, in which 0 is idle: the kernel refuses a weight while a cgroup is
 * idle, and forgets it afterwards. */

#include "actions/knob_value.h"
#include "common/model/decisions.h"

int cpu_weight_read(int dir_fd, const char *folder, Device device, KnobValue *ret);
int cpu_weight_write(int dir_fd, Device device, const KnobValue *value);

/* The least weight, in place of idle, where the kernel has no cpu.idle. */
KnobValue cpu_weight_fit(int dir_fd, KnobValue goal);
