/* SPDX-License-Identifier: MIT */
#pragma once

/* What an operator can do about holds whose entries a damaged ledger has lost. */

#include "common/base/cgroupfs.h"

/* Logs each knob on the host whose value could be ours, with the command that frees it. Returns how many. */
unsigned lost_holds_report(const Cgroupfs *fs);
