/* SPDX-License-Identifier: MIT */
#pragma once

#include "tests/sim/kernel/tick.h"

void share_disks(Tick *tick);
