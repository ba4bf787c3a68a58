/* SPDX-License-Identifier: MIT */
#pragma once

/* Tells when a file is written, so that it need not be read over and over. */

#include "common/base/clock.h"

/* How often a watched file is read all the same: a knob can change with no write, as when its disk goes. */
#define WATCHED_RECHECK_USEC SEC(10)

typedef struct WriteWatch {
        int fd;            /* -errno if there is none, and then nothing can be watched */
        unsigned n_alarms; /* the loop's. What was read before the latest may be out of date */
} WriteWatch;

void write_watch_open(WriteWatch *watch);

/* On any thread. Returns an id above 0, the same for the same file, or -errno. */
int write_watch_add(const WriteWatch *watch, const char *path);

/* This raises an alarm, so that whoever else watches the file adds it again. */
void write_watch_remove(const WriteWatch *watch, int id);

/* On the loop, when the descriptor can be read. */
void write_watch_take_alarm(WriteWatch *watch);
