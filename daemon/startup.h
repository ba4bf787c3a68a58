/* SPDX-License-Identifier: MIT */
#pragma once

/* What the daemon needs of the host before its loop can run. These log why they fail. */

#include "actions/undo.h"
#include "bpf/probes.h"
#include "common/base/cgroupfs.h"

/* Fails only without PSI or cgroup v2. Lesser gaps become limitations. */
int startup_check_kernel(Cgroupfs *ret);
void startup_note_limitations(const Cgroupfs *fs);

/* -EBUSY, with nothing logged, if another reliefd is running. */
int startup_open_ledger(Ledger *ret, bool waits);

/* Undoes what is in the ledger, and tells of what it has lost. Returns how many changes may be left. */
unsigned startup_undo(const Cgroupfs *fs, Ledger *ledger, UndoScope scope, bool expects_ledger);

/* NULL, and a limitation, if they cannot be loaded. Call it before any thread starts: it then gives up
 * CAP_SYS_ADMIN, which only kprobes need. */
Probes *startup_load_probes(int poller_fd);
