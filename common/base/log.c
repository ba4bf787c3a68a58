/* SPDX-License-Identifier: MIT */
#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static LogSink log_sink;
static void *log_userdata;

/* Each is its priority, its text and a NUL. It is touched only as far as it is used. */
static char deferred[256 * 1024];
static size_t deferred_bytes;
static unsigned n_dropped;

static void defer(int priority, const char *line, void *userdata) {
        size_t size = strlen(line) + 1;

        (void)userdata;
        if (deferred_bytes + 1 + size > sizeof(deferred)) {
                n_dropped++;
                return;
        }
        deferred[deferred_bytes] = (char)priority;
        memcpy(deferred + deferred_bytes + 1, line, size);
        deferred_bytes += 1 + size;
}

void log_defer(void) {
        log_sink = defer;
        deferred_bytes = n_dropped = 0;
}

void log_set_sink(LogSink sink, void *userdata) {
        log_sink = sink;
        log_userdata = userdata;
        for (size_t at = 0; at < deferred_bytes; at += strlen(deferred + at + 1) + 2)
                log_message(deferred[at], 0, "%s", deferred + at + 1);
        if (n_dropped > 0)
                log_warning("Dropped %u more messages.", n_dropped);
        deferred_bytes = n_dropped = 0;
}

const char *error_text(int error) {
        return strerrordesc_np(abs(error)) ?: "Unknown error";
}

void log_message(int priority, int error, const char *format, ...) {
        char line[LOG_LINE_MAX];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(line, sizeof(line), format, arguments);
        va_end(arguments);

        size_t length = strlen(line);
        if (error != 0)
                snprintf(line + length, sizeof(line) - length, ": %s", error_text(error));
        if (log_sink)
                log_sink(priority, line, log_userdata);
        else
                fprintf(stderr, "%s\n", line);
}
