/* SPDX-License-Identifier: MIT */
#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static LogSink log_sink;
static void *log_userdata;

void log_set_sink(LogSink sink, void *userdata) {
        log_sink = sink;
        log_userdata = userdata;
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
