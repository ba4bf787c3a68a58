/* SPDX-License-Identifier: MIT */
#pragma once

/* The controllers that steps have enabled, and that change who gets what. They are disabled again once no
 * knob needs them. For the writer's thread only. */

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"

typedef struct EnabledController {
        uint64_t cgroup_id;
        const char *name;
        LedgerEntry entry;
} EnabledController;

typedef struct EnabledControllers {
        unsigned count;
        EnabledController table[HOLDS_MAX]; /* the oldest first, so a parent before its children */
} EnabledControllers;

/* Enables the knob's controller for the cgroup at `path`. Returns 0 or -errno. */
int enabled_controllers_add(EnabledControllers *enabled, const Cgroupfs *fs, Ledger *ledger, const char *path,
                            Knob knob);

/* The bits of `claimed_knobs` index Knob. */
void enabled_controllers_release(EnabledControllers *enabled, const Cgroupfs *fs, Ledger *ledger,
                                 unsigned claimed_knobs);
