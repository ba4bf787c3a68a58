/* SPDX-License-Identifier: MIT */
#pragma once

/* The undo ledger: a file that says how to take back every change in force. Each entry lies within one page
 * and is written by one pwrite(), which a dying process makes whole or not at all, before its change is made.
 * So the file is right at whatever instruction the daemon dies. docs/architecture.md describes the format.
 *
 * The file is read once, when it is opened. From then on a copy in memory counts, which is written likewise.
 *
 * Nothing here allocates, and failures are -errno. Any thread but the loop's may use the entries it added. */

#include <pthread.h>
#include <stdatomic.h>

#include "actions/ledger_file.h"
#include "actions/undo_record.h"

#define LEDGER_BLOCKS_PER_PAGE 64
#define LEDGER_ENTRIES_MAX (LEDGER_PAGES * LEDGER_BLOCKS_PER_PAGE)

typedef struct Ledger {
        int copy_fd;
        void *locked_pages;
        LedgerFile file;
        bool was_missing;
        bool was_damaged; /* when it was opened, so entries may have been lost */

        /* The loop may read these. */
        atomic_int error; /* why the file takes no entries; 0 if it does */
        atomic_uint n_entries;
        atomic_uint n_mends;

        pthread_mutex_t mutex;
        uint64_t last_serial;
        uint64_t used_blocks[LEDGER_PAGES]; /* a bit for each */
} Ledger;

/* Locks the file, takes in what can be read of it, and writes it anew in today's version. -EBUSY: another
 * reliefd has it. A file that cannot be made or given its room only sets `error`. `path` is kept. */
int ledger_open(Ledger *ret, const char *path);

/* For changes that die with the process anyway. */
int ledger_open_in_memory(Ledger *ret);
void ledger_close(Ledger *ledger);

/* In a process that shares the descriptors of one that has died, and has an old image of its Ledger. */
void ledger_take_over(Ledger *ledger);

/* Writes the file anew if it is not as it was written, or has failed. */
void ledger_mend(Ledger *ledger);

/* -ENOSPC when the ledger is full, or its file has failed. */
int ledger_add(Ledger *ledger, const UndoRecord *record, LedgerEntry *ret);

/* The record that was added, at most with other values for its knob. */
int ledger_rewrite(Ledger *ledger, LedgerEntry entry, const UndoRecord *record);

/* A record that makes no sense reads as UNDO_DAMAGED. */
int ledger_read(const Ledger *ledger, LedgerEntry entry, UndoRecord *ret);

/* Strikes the record out, and keeps its place for ledger_rewrite(). */
void ledger_erase(Ledger *ledger, LedgerEntry entry);

/* Strikes the record out, gives up its place, and clears `entry`. */
void ledger_remove(Ledger *ledger, LedgerEntry *entry);

/* Returns how many entries there are. The newest comes first. */
unsigned ledger_list(const Ledger *ledger, LedgerEntry entries[LEDGER_ENTRIES_MAX]);
