/* SPDX-License-Identifier: MIT */
#pragma once

/* The undo ledger: a file that says how to take back every change in force. Each entry lies within one page
 * and is written by one pwrite(), which a dying process makes whole or not at all, before its change is made.
 * So the file is right at whatever instruction the daemon dies. docs/architecture.md describes the format.
 *
 * Nothing here allocates, and failures are -errno. Any thread but the loop's may use the entries it added. */

#include <stdatomic.h>

#include "actions/undo_record.h"

#define LEDGER_PAGES 160
#define LEDGER_BLOCKS_PER_PAGE 64
#define LEDGER_ENTRIES_MAX (LEDGER_PAGES * LEDGER_BLOCKS_PER_PAGE)

typedef struct Ledger {
        int fd;
        unsigned version; /* 0: not open */
        void *locked_pages;
        _Atomic uint64_t last_serial;
        _Atomic uint64_t used_blocks[LEDGER_PAGES]; /* a bit for each */
} Ledger;

/* Makes the file if need be, and locks it. -EBUSY: another reliefd has it. -EPROTO: not a ledger that this
 * version can read; it has been moved to PATH.unreadable, and the next call starts a new one. */
int ledger_open(Ledger *ret, const char *path);

/* For changes that die with the process anyway. */
int ledger_open_in_memory(Ledger *ret);
void ledger_close(Ledger *ledger);

static inline bool ledger_is_open(const Ledger *ledger) {
        return ledger->version != 0;
}

/* A ledger of version 1 can only be undone. This moves what is left in it to one that takes new entries. */
int ledger_upgrade(Ledger *ledger, const char *path);

/* -ENOSPC when the ledger is full. */
int ledger_add(Ledger *ledger, const UndoRecord *record, LedgerEntry *ret);

/* The record that was added, at most with other values for its knob. */
int ledger_rewrite(const Ledger *ledger, LedgerEntry entry, const UndoRecord *record);

/* A record that is torn, or makes no sense, reads as UNDO_DAMAGED. */
int ledger_read(const Ledger *ledger, LedgerEntry entry, UndoRecord *ret);

/* Strikes the record out, and keeps its place for ledger_rewrite(). */
int ledger_erase(const Ledger *ledger, LedgerEntry entry);

/* Strikes the record out, gives up its place, and clears `entry`. On failure, all stays as it was. */
int ledger_remove(Ledger *ledger, LedgerEntry *entry);

/* Returns how many entries the file has. The newest comes first; a stretch of damage is an entry too. */
int ledger_list(const Ledger *ledger, LedgerEntry entries[LEDGER_ENTRIES_MAX]);
