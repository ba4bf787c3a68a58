/* SPDX-License-Identifier: MIT */
#include "common/base/limitation.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/log.h"

const char *const limitation_names[LIMITATION_COUNT] = {
        [LIMITATION_PROBES] = "probes",
        [LIMITATION_TRIGGER_WINDOW] = "trigger-window",
        [LIMITATION_TRIGGERS] = "triggers",
        [LIMITATION_WATCH_COUNT] = "watch-count",
        [LIMITATION_TREE] = "tree",
        [LIMITATION_TABLES] = "tables",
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

#define CAUSES_MAX 16

static char texts[LIMITATION_COUNT][LOG_LINE_MAX];
static const char *told_formats[LIMITATION_COUNT][CAUSES_MAX];

void limitation_set(Limitation limitation, const char *format, ...) {
        va_list arguments;

        if (limitation_text(limitation))
                return;
        va_start(arguments, format);
        vsnprintf(texts[limitation], sizeof(texts[limitation]), format, arguments);
        va_end(arguments);
        log_warning("%s", texts[limitation]);
}

void limitation_add(Limitation limitation, const char *format, ...) {
        const char **told = told_formats[limitation];
        size_t length = strlen(texts[limitation]);
        char text[LOG_LINE_MAX];
        va_list arguments;

        while (*told && *told != format)
                told++;
        if (*told)
                return;
        assert(told + 1 < told_formats[limitation] + CAUSES_MAX);
        *told = format;
        va_start(arguments, format);
        vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
        log_warning("%s", text);
        if (length + 1 + strlen(text) < LOG_LINE_MAX || length == 0)
                stpcpy(stpcpy(texts[limitation] + length, length > 0 ? " " : ""), text);
}

void limitation_clear(Limitation limitation) {
        memset(told_formats[limitation], 0, sizeof(told_formats[limitation]));
        texts[limitation][0] = '\0';
}

const char *limitation_text(Limitation limitation) {
        return texts[limitation][0] ? texts[limitation] : NULL;
}
