/* SPDX-License-Identifier: MIT */
#include "actions/write_watch.h"

#include <sys/inotify.h>

#include "common/base/cleanup.h"

void write_watch_open(WriteWatch *watch) {
        watch->fd = or_errno(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
}

int write_watch_add(const WriteWatch *watch, const char *path) {
        /* Removing a file that is still open changes only its count of links. */
        return or_errno(inotify_add_watch(watch->fd, path, IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF));
}

void write_watch_remove(const WriteWatch *watch, int id) {
        if (id > 0)
                inotify_rm_watch(watch->fd, id);
}

void write_watch_take_alarm(WriteWatch *watch) {
        char events[4096];

        watch->n_alarms += read(watch->fd, events, sizeof(events)) > 0;
}
