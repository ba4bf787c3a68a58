/* SPDX-License-Identifier: MIT */
#include "common/base/limitation.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/log.h"

const char *const limitation_names[LIMITATION_COUNT] = {
        [LIMITATION_PROBES] = "probes",
        [LIMITATION_TRIGGER_WINDOW] = "trigger-window",
        [LIMITATION_TRIGGERS] = "triggers",
        [LIMITATION_WATCH_COUNT] = "watch-count",
        [LIMITATION_TREE] = "tree",
        [LIMITATION_DISKS] = "disks",
        [LIMITATION_NUMA_NODES] = "numa-nodes",
        [LIMITATION_CONTROLLERS] = "controllers",
        [LIMITATION_READ_ONLY] = "read-only",
        [LIMITATION_SYSTEMD] = "systemd",
        [LIMITATION_HELPER] = "helper",
        [LIMITATION_MEMORY_LOCK] = "memory-lock",
        [LIMITATION_PRIORITY] = "priority",
        [LIMITATION_RECORDS] = "records",
        [LIMITATION_NOTIFY] = "notify",
        [LIMITATION_LEDGER] = "ledger",
        [LIMITATION_SOCKETS] = "sockets",
};

static char texts[LIMITATION_COUNT][LOG_LINE_MAX];

void limitation_set(Limitation limitation, const char *format, ...) {
        va_list arguments;

        if (limitation_text(limitation))
                return;
        va_start(arguments, format);
        vsnprintf(texts[limitation], sizeof(texts[limitation]), format, arguments);
        va_end(arguments);
        log_warning("%s", texts[limitation]);
}

void limitation_clear(Limitation limitation) {
        texts[limitation][0] = '\0';
}

const char *limitation_text(Limitation limitation) {
        return texts[limitation][0] ? texts[limitation] : NULL;
}
