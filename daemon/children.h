/* SPDX-License-Identifier: MIT */
#pragma once

/* The daemon's other processes. They are started before it has threads, and leave when it does. */

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"

/* Each descriptor hangs up, or becomes readable, when its process has died. */
typedef struct Children {
        int helper_fd;
        int poller_fd;
        int undo_pidfd;
        pid_t poller_pid;
} Children;

/* Logs why it fails. */
int children_start(Children *ret, const Cgroupfs *fs, Ledger *ledger);
