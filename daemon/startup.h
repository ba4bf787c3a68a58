/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon needs of the host before its loop can run. These log why they fail. */

#include "actions/ledger.h"
#include "bpf/probes.h"
#include "common/base/cgroupfs.h"

/* Fails only without PSI or cgroup v2. Lesser gaps become limitations. */
int startup_check_kernel(Cgroupfs *ret);
void startup_note_limitations(const Cgroupfs *fs);

/* -EBUSY, with nothing logged, if another reliefd is running. */
int startup_open_ledger(Ledger *ret);
int startup_upgrade_ledger(Ledger *ledger);

/* NULL, and a limitation, if they cannot be loaded. */
Probes *startup_load_probes(void);
