/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/client.h"

#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/base/cleanup.h"
#include "common/protocol/control.h"

#define TIMEOUT_SECONDS 60

static int connect_to_daemon(void) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_SOCKET_PATH };
        struct timeval timeout = { .tv_sec = TIMEOUT_SECONDS };

        if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
            connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
                return take_fd(&fd);

        if (errno == ENOENT || errno == ECONNREFUSED)
                warnx("reliefd is not running. Start it with \"systemctl start reliefd\".");
        else if (errno == EACCES)
                warnx("Only root may ask reliefd. Try it with sudo.");
        else
                warn("Cannot connect to " CONTROL_SOCKET_PATH);
        return -1;
}

json_t *client_ask(const char *command) {
        int fd = connect_to_daemon();

        if (fd < 0)
                return NULL;
        dprintf(fd, "{\"version\": %d, \"command\": \"%s\"}\n", CONTROL_VERSION, command);
        FILE *stream = fdopen(fd, "r");
        if (!stream)
                err(EXIT_FAILURE, "Cannot read from " CONTROL_SOCKET_PATH);
        json_t *reply = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL);
        fclose(stream);

        if (json_is_true(json_object_get(reply, "ok")))
                return reply;
        warnx("%s", json_string_value(json_object_get(reply, "error"))
                            ?: "reliefd did not answer. See \"journalctl -u reliefd\".");
        json_decref(reply);
        return NULL;
}
