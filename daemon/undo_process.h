/* SPDX-License-Identifier: MIT */
#pragma once

/* A process that waits for the daemon to die, and then undoes all but the commands. It is already in memory,
 * runs at real-time priority and has the ledger's copy, so it needs no disk, no systemd and no whole file. */

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"

/* Returns its pidfd. It shares the daemon's descriptors, so the ledger stays locked until it is done. */
int undo_process_start(const Cgroupfs *fs, Ledger *ledger, int helper_fd, pid_t poller_pid);
