/* SPDX-License-Identifier: MIT */
#pragma once

/* The bytes of one entry of a version 2 ledger. docs/architecture.md describes them. */

#include "actions/undo_record.h"

/* No entry is larger, or lies in two pages. */
#define LEDGER_PAGE_BYTES 4096

/* Returns the size, which is the same whatever values a knob's record holds. */
size_t ledger_v2_encode(const UndoRecord *record, uint64_t serial, uint8_t bytes[LEDGER_PAGE_BYTES]);

/* The size of the entry that starts here, or 0 if there is none with the right checksum. */
size_t ledger_v2_check(const uint8_t *bytes, size_t room, uint64_t *ret_serial);

void ledger_v2_decode(const uint8_t *bytes, size_t room, UndoRecord *ret);

/* Of all that follows the checksum in an entry of this size. */
uint32_t ledger_v2_checksum(const uint8_t *bytes, size_t size);
