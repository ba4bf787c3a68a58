/* SPDX-License-Identifier: MIT */
#pragma once

/* The ledger's file on /run: its lock, its room, and keeping it equal to the copy in memory. Failures are
 * -errno. */

#include <stdbool.h>

#include "actions/ledger_v2.h"

#define LEDGER_PAGES 160
#define LEDGER_BYTES ((off_t)LEDGER_PAGES * LEDGER_PAGE_BYTES)

typedef struct LedgerFile {
        const char *path; /* NULL: there is none */
        int fd;           /* its number never changes, since the undo process shares it */
        void *locked_pages;
} LedgerFile;

/* Opens and locks what is at the path now, or a new file. -EBUSY: another reliefd has it. */
int ledger_file_lock(LedgerFile *file);

/* Whether it is still at its path and whole, and equals the copy in the pages that have a block in use. */
bool ledger_file_is_intact(const LedgerFile *file, int copy_fd, const uint64_t used_blocks[LEDGER_PAGES]);

/* Reserves its room, so that a full /run cannot fail a later write, and makes it equal to the copy. */
int ledger_file_rewrite(LedgerFile *file, int copy_fd);

void ledger_file_close(LedgerFile *file);

int ledger_write_at(int fd, const void *bytes, size_t size, off_t offset);

/* Keeps the pages of the first holds out of swap. NULL if that fails, which does no other harm. */
void *ledger_pages_lock(int fd);
void ledger_pages_unlock(void *pages);
