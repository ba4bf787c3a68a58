/* SPDX-License-Identifier: MIT */
#pragma once

/* The event loop: it has frames made, asks policy, and passes the decisions on. It never blocks. */

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"
#include "config/load.h"

typedef struct ManagerOptions {
        ConfigSource source;
        Config *config; /* the manager takes it */
        const Cgroupfs *fs;
        Ledger *ledger; /* not open in a dry run beside another daemon, which then keeps the socket */
        int helper_fd;
} ManagerOptions;

/* Runs until SIGTERM or SIGINT, then releases everything. Call it once: its state is never freed. */
int manager_run(const ManagerOptions *options);
