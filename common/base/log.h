/* SPDX-License-Identifier: MIT */
#pragma once

/* Messages that are not decisions. They go to stderr until the daemon installs its own sink. */

#include <syslog.h>

#include "common/base/cleanup.h"

#define LOG_LINE_MAX 1024

typedef void (*LogSink)(int priority, const char *line, void *userdata);
void log_set_sink(LogSink sink, void *userdata);

/* Keeps the messages from now on in memory, so that a journal that hangs delays nothing. The next sink gets
 * them. */
void log_defer(void);

/* For the event loop's thread only. A non-zero `error`, of either sign, is spelled out after the text. */
void log_message(int priority, int error, const char *format, ...) _printf_(3, 4);

/* Like strerror(), but of either sign, and with no locale to load under pressure. */
const char *error_text(int error);

#define log_info(...) log_message(LOG_INFO, 0, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, 0, __VA_ARGS__)

/* Logs a -errno and is that error. */
#define log_error(error, ...) (log_message(LOG_ERR, error, __VA_ARGS__), error)
