/* SPDX-License-Identifier: MIT */
#pragma once

/* What reliefd cannot do on this host. Each is logged once, with its remedy, and listed by status.
 * For the event loop's thread only. */

#include "common/base/cleanup.h"

typedef enum Limitation {
        LIMITATION_PROBES,
        LIMITATION_TRIGGER_WINDOW,
        LIMITATION_TRIGGERS,
        LIMITATION_WATCH_COUNT,
        LIMITATION_TREE,
        LIMITATION_TABLES,
        LIMITATION_DISKS,
        LIMITATION_NUMA_NODES,
        LIMITATION_CONTROLLERS,
        LIMITATION_READ_ONLY,
        LIMITATION_SYSTEMD,
        LIMITATION_HELPER,
        LIMITATION_MEMORY_LOCK,
        LIMITATION_PRIORITY,
        LIMITATION_RECORDS,
        LIMITATION_NOTIFY,
        LIMITATION_LEDGER,
        LIMITATION_SOCKETS,
        LIMITATION_COUNT,
} Limitation;

void limitation_set(Limitation limitation, const char *format, ...) _printf_(2, 3);

/* For one that has several causes, as when each is a limit: every format is logged once, and all are listed.
 */
void limitation_add(Limitation limitation, const char *format, ...) _printf_(2, 3);

void limitation_clear(Limitation limitation);

/* NULL if it does not apply. */
const char *limitation_text(Limitation limitation);

extern const char *const limitation_names[LIMITATION_COUNT];
