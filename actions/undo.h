/* SPDX-License-Identifier: MIT */
#pragma once

/* Taking changes back, from their records alone. */

#include "actions/ledger.h"
#include "common/base/cgroupfs.h"

/* Signals of one kind merge while they are pending, so the undo signals to one recipient are spread out. */
#define UNDO_GAP_USEC MSEC(250)

typedef struct Recipient {
        uint64_t cgroup_id;
        int32_t pid; /* 0: the whole cgroup */
} Recipient;

static inline bool recipients_overlap(Recipient a, Recipient b) {
        return a.pid != 0 && b.pid != 0 ? a.pid == b.pid : a.cgroup_id == b.cgroup_id;
}

/* These return 1 if they changed something, 0 if there was nothing left to undo, or -errno. */
int undo_knob(const Cgroupfs *fs, const KnobRecord *record);
int undo_signal(const Cgroupfs *fs, const SignalRecord *record);
int undo_controller(const Cgroupfs *fs, const ControllerRecord *record);

/* Restores the knobs, and keeps every record. */
void undo_knobs_for_now(const Cgroupfs *fs, const Ledger *ledger);

typedef enum UndoScope {
        UNDO_EVERYTHING,
        UNDO_ALL_BUT_COMMANDS, /* which need the disk, and belong in the sandbox */
} UndoScope;

/* Undoes what is in the ledger, and logs it. Returns how many records failed; those of knobs and controllers
 * stay. */
unsigned undo_all(const Cgroupfs *fs, Ledger *ledger, UndoScope scope);
