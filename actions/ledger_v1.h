/* SPDX-License-Identifier: MIT */
#pragma once

/* Reads the ledger that release 0.1.0 wrote. Failures are -errno. */

#include "actions/undo_record.h"

#define LEDGER_V1_RECORDS 256

/* Returns how many are in use. */
int ledger_v1_list(int fd, LedgerEntry entries[LEDGER_V1_RECORDS]);

int ledger_v1_read(int fd, LedgerEntry entry, UndoRecord *ret);
