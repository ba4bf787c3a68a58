/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/client.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/protocol/control.h"
#include "tools/reliefctl/output.h"

static char error[2048];
static uint64_t timeout_usec = MINUTES(1);

void client_set_timeout(uint64_t usec) {
        timeout_usec = usec;
}

const char *client_error(void) {
        return error;
}

static json_t *fail(const char *text) {
        snprintf(error, sizeof(error), "%s", text);
        return NULL;
}

static int connect_to_daemon(void) {
        _cleanup_close_ int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = CONTROL_SOCKET_PATH };
        struct timeval timeout = { (time_t)(timeout_usec / SEC(1)), (suseconds_t)(timeout_usec % SEC(1)) };

        if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) == 0 &&
            connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
                return take_fd(&fd);
        return or_errno(-1);
}

json_t *client_ask(const char *command, json_t *arguments) {
        json_auto_t *request = json_pack("{si ss}", "version", CONTROL_VERSION, "command", command);
        int fd = connect_to_daemon();

        json_object_update_new(request, arguments);
        if (fd == -ENOENT || fd == -ECONNREFUSED)
                return fail("reliefd is not running. Start it with \"systemctl start reliefd\".");
        if (fd == -EACCES)
                return fail("Only root may ask reliefd. Try it with sudo.");
        FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
        if (!stream)
                return fail(FORMAT("Cannot connect to " CONTROL_SOCKET_PATH ": %s",
                                   strerror(fd < 0 ? -fd : errno)));

        _cleanup_free_ char *text = json_dumps(request, 0);
        const char *line = FORMAT("%s\n", text);
        send(fd, line, strlen(line), MSG_NOSIGNAL);
        json_auto_t *reply = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL);
        fclose(stream);

        if (flag_at(reply, "ok"))
                return json_incref(reply);
        return fail(json_string_value(json_object_get(reply, "error"))
                            ?: "reliefd did not answer. See \"journalctl -u reliefd\".");
}
