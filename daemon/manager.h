/* SPDX-License-Identifier: MIT */
#pragma once

/* The event loop: it has frames made, asks policy, and passes the decisions on. It never blocks. */

#include "config/load.h"
#include "daemon/children.h"

typedef struct ManagerOptions {
        ConfigSource source;
        Config *config; /* the manager takes it */
        const Cgroupfs *fs;
        Ledger *ledger; /* it has no file in a dry run beside another daemon, which then keeps the sockets */
        Children children;
} ManagerOptions;

/* Runs until SIGTERM or SIGINT, then releases everything. Call it once: its state is never freed. */
int manager_run(const ManagerOptions *options);
