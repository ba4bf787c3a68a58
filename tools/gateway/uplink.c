/* SPDX-License-Identifier: MIT */
#include "tools/gateway/uplink.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/cleanup.h"

#define INPUT_MAX MIB(8)
#define SEND_TIMEOUT_SEC 5

static struct {
        pthread_mutex_t mutex; /* keeps lines whole, and the descriptor open under a sender */
        int fd;
        atomic_uint number;
        unsigned n_connections;
        sd_event_source *source;
        UplinkHandler handler;
        size_t length;
} uplink = { .mutex = PTHREAD_MUTEX_INITIALIZER };

static char input[INPUT_MAX];

unsigned uplink_number(void) {
        return uplink.number;
}

bool uplink_send(unsigned number, json_t *report) {
        char line[LINK_REPORT_MAX];
        size_t length = json_dumpb(report, line, sizeof(line), JSON_COMPACT);

        json_decref(report);
        if (length == 0 || length >= sizeof(line))
                return false;
        line[length++] = '\n';

        pthread_mutex_lock(&uplink.mutex);
        bool is_present = number != 0 && number == uplink.number;
        bool is_sent = is_present && send(uplink.fd, line, length, MSG_NOSIGNAL) == (ssize_t)length;
        if (is_present && !is_sent)
                shutdown(uplink.fd, SHUT_RDWR);
        pthread_mutex_unlock(&uplink.mutex);
        return is_sent;
}

void uplink_hang_up(void) {
        if (!uplink.source)
                return;
        uplink.source = sd_event_source_disable_unref(uplink.source);
        shutdown(uplink.fd, SHUT_RDWR);
        pthread_mutex_lock(&uplink.mutex);
        uplink.number = 0;
        close_and_clear(&uplink.fd);
        pthread_mutex_unlock(&uplink.mutex);
        uplink.handler(NULL);
}

static int on_input(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        int r = or_errno(recv(fd, input + uplink.length, sizeof(input) - uplink.length, MSG_DONTWAIT));
        const char *line = input, *end;

        (void)source, (void)events, (void)userdata;
        if (r <= 0) {
                if (r != -EAGAIN)
                        uplink_hang_up();
                return 0;
        }
        const char *limit = input + uplink.length + r;
        for (; uplink.source && (end = memchr(line, '\n', limit - line)); line = end + 1) {
                json_auto_t *message = json_loadb(line, end - line, 0, NULL);

                if (message)
                        uplink.handler(message);
        }
        uplink.length = limit - line;
        memmove(input, line, uplink.length);
        return 0;
}

int uplink_connect(sd_event *event, const char *path, UplinkHandler handler) {
        if (uplink.source)
                return 0;
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct sockaddr_un address = { .sun_family = AF_UNIX };
        struct timeval timeout = { .tv_sec = SEND_TIMEOUT_SEC };

        if (snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) >= (int)sizeof(address.sun_path))
                return -ENAMETOOLONG;
        if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
            connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
                return or_errno(-1);
        int r = sd_event_add_io(event, &uplink.source, fd, EPOLLIN, on_input, NULL);
        if (r < 0)
                return r;
        uplink.handler = handler;
        uplink.length = 0;
        pthread_mutex_lock(&uplink.mutex);
        uplink.fd = take_fd(&fd);
        uplink.number = ++uplink.n_connections;
        pthread_mutex_unlock(&uplink.mutex);
        return 0;
}
