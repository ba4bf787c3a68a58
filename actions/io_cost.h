/* SPDX-License-Identifier: MIT */
#pragma once

/* The root's io.cost.model and io.cost.qos, as one knob for each disk: neither is of use without the other,
 * and an operator's value in either leaves both alone. All zeroes is the kernel's default. */

#include "actions/knob_value.h"
#include "common/model/event.h"

#define IO_COST_KEYS "rbps=", "rseqiops=", "rrandiops=", "wbps=", "wseqiops=", "wrandiops="

KnobValue io_cost_for(const KnobValue *original, Limit limit);
bool io_cost_is_ours(const KnobValue *value);
int io_cost_read(int dir_fd, const char *folder, Device device, KnobValue *ret);
int io_cost_write(int dir_fd, Device device, const KnobValue *value);
KnobValue io_cost_without(KnobValue found, const KnobValue *ours, const KnobValue *original);
