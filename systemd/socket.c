/* SPDX-License-Identifier: MIT */
#include "systemd/socket.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/base/cleanup.h"
#include "common/model/units.h"

/* The loop runs at real-time priority, so a peer must not be able to keep it busy. */
#define RATE_INTERVAL_USEC MSEC(100)
#define RATE_BURST 20

#define BACKLOG 256

int watch_politely(sd_event *event, int fd, sd_event_io_handler_t on_input, void *userdata,
                   sd_event_source **ret) {
        int r = sd_event_add_io(event, ret, fd, EPOLLIN, on_input, userdata);

        if (r < 0) {
                close(fd);
                return r;
        }
        sd_event_source_set_io_fd_own(*ret, true);
        sd_event_source_set_priority(*ret, SD_EVENT_PRIORITY_IDLE);
        sd_event_source_set_ratelimit(*ret, RATE_INTERVAL_USEC, RATE_BURST);
        return 0;
}

int listen_on_path(sd_event *event, const char *path, mode_t mode, sd_event_io_handler_t on_connection,
                   void *userdata, sd_event_source **ret) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        struct stat old;

        snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
        if (lstat(path, &old) == 0 && S_ISSOCK(old.st_mode))
                unlink(path);
        /* A chmod after the bind would follow a link that the folder's owner had put there meanwhile. */
        mode_t mask = umask(~mode & ACCESSPERMS);
        int r = or_errno(fd < 0 ? -1 : bind(fd, (struct sockaddr *)&address, sizeof(address)));
        umask(mask);
        if (r < 0 || (r = or_errno(listen(fd, BACKLOG))) < 0)
                return r;
        return watch_politely(event, take_fd(&fd), on_connection, userdata, ret);
}
