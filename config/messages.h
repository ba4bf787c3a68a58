/* SPDX-License-Identifier: MIT */
#pragma once

/* Errors and warnings. Several passes find them; they are kept so as to come out in the order of the files.
 */

#include <stdbool.h>
#include <stdio.h>

#include "common/base/cleanup.h"
#include "config/arena.h"

/* A longer message loses its middle, which is a value that it repeats. */
#define MESSAGE_BYTES_MAX 640
#define UNCUT_MESSAGE_BYTES_MAX 8192
#define MESSAGES_MAX 200 /* of each severity; the rest are counted */

/* A place in the configuration. */
typedef struct Origin {
        const char *file;
        unsigned line; /* 0: the file as a whole */
        unsigned rank; /* the file's place in the order of merging */
        bool shipped;
} Origin;

typedef struct Message {
        Origin origin;
        const char *text;
        bool is_warning;
} Message;

typedef struct Messages {
        Arena *arena;
        Message sorted[2 * MESSAGES_MAX];
        unsigned n_sorted;
        unsigned n_errors;
        unsigned n_warnings;
} Messages;

_printf_(3, 4) void error_at(Messages *messages, Origin origin, const char *format, ...);
_printf_(3, 4) void warning_at(Messages *messages, Origin origin, const char *format, ...);

/* One line each, with control bytes escaped. */
void messages_print(const Messages *messages, FILE *out);
