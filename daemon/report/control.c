/* SPDX-License-Identifier: MIT */
#include "daemon/report/control.h"

#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "systemd/socket.h"

static void drop(Client *client) {
        sd_event_source_disable_unref(client->source);
        free(client->reply);
        client->control = NULL;
        client->source = NULL;
        client->reply = NULL;
}

static void send_more(Client *client) {
        const char *rest = client->reply + client->sent_bytes;
        int r = or_errno(send(sd_event_source_get_io_fd(client->source), rest, strlen(rest), MSG_NOSIGNAL));

        if (r > 0)
                client->sent_bytes += r;
        if (r < 0 ? r != -EAGAIN : !rest[r])
                drop(client);
        else
                sd_event_source_set_io_events(client->source, EPOLLOUT);
}

static void answer(Control *control, uint64_t number, json_t *object, bool ok) {
        json_t *whole = json_pack("{si sb}", "version", CONTROL_VERSION, "ok", ok);

        json_object_update_new(whole, object);
        for (Client *client = control->clients; client < control->clients + CLIENTS_MAX; client++) {
                if (!client->control || client->number != number)
                        continue;
                _cleanup_free_ char *text = json_dumps(whole, JSON_COMPACT);
                if (text && asprintf(&client->reply, "%s\n", text) > 0) {
                        send_more(client);
                } else {
                        client->reply = NULL;
                        drop(client);
                }
        }
        json_decref(whole);
}

void control_reply(Control *control, uint64_t client, json_t *object) {
        answer(control, client, object, true);
}

void control_refuse(Control *control, uint64_t client, const char *error) {
        answer(control, client, json_pack("{ss}", "error", error), false);
}

static void serve(Client *client, size_t length) {
        json_t *request = json_loadb(client->request, length, 0, NULL);
        Control *control = client->control;
        const char *command;
        int version;

        sd_event_source_set_io_events(client->source, 0);
        if (json_unpack(request, "{si ss}", "version", &version, "command", &command) < 0)
                control_refuse(control, client->number,
                               "a request is one line of JSON with \"version\" and \"command\"");
        else if (version != CONTROL_VERSION)
                control_refuse(control, client->number, "this reliefd speaks version 1 of the protocol");
        else
                control->on_command(control->userdata,
                                    &(ControlRequest){ client->number, client->pid, command, request });
        json_decref(request);
}

static int on_client(sd_event_source *source, int fd, uint32_t events, void *userdata) {
        Client *client = userdata;

        (void)source;
        if (client->reply) {
                send_more(client);
                return 0;
        }
        int r = events & EPOLLIN ? or_errno(read(fd, client->request + client->length,
                                                 sizeof(client->request) - client->length))
                                 : 0;
        if (r <= 0) {
                if (r != -EAGAIN)
                        drop(client);
                return 0;
        }
        client->length += r;
        const char *end = memchr(client->request, '\n', client->length);
        if (end)
                serve(client, end - client->request);
        else if (client->length == sizeof(client->request))
                control_refuse(client->control, client->number, "the request is too long");
        return 0;
}

/* The oldest client makes way, so that stuck ones cannot lock the others out. */
static Client *vacancy(Control *control) {
        Client *oldest = control->clients;

        for (Client *client = oldest; client < control->clients + CLIENTS_MAX; client++) {
                if (!client->control)
                        return client;
                if (client->number < oldest->number)
                        oldest = client;
        }
        drop(oldest);
        return oldest;
}

static int on_connection(sd_event_source *source, int listener_fd, uint32_t events, void *userdata) {
        _cleanup_close_ int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        Control *control = userdata;
        struct ucred peer;

        (void)events;
        if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0 ||
            peer.uid != 0)
                return 0;
        Client *client = vacancy(control);
        if (sd_event_add_io(sd_event_source_get_event(source), &client->source, fd, EPOLLIN, on_client,
                            client) < 0)
                return 0;
        take_fd(&fd);
        sd_event_source_set_io_fd_own(client->source, true);
        sd_event_source_set_priority(client->source, SD_EVENT_PRIORITY_IDLE);
        client->control = control;
        client->number = ++control->n_accepted;
        client->pid = peer.pid;
        client->length = client->sent_bytes = 0;
        return 0;
}

int control_listen(Control *control, sd_event *event) {
        /* The ledger's lock has shown that no other daemon is using it. */
        int r = listen_on_path(event, CONTROL_SOCKET_PATH, 0600, on_connection, control, &control->listener);

        /* Only root can connect, and should not have to queue. */
        return r < 0 ? r : sd_event_source_set_ratelimit(control->listener, 0, 0);
}

void control_close(Control *control) {
        for (Client *client = control->clients; client < control->clients + CLIENTS_MAX; client++)
                if (client->control)
                        drop(client);
        if (control->listener)
                unlink(CONTROL_SOCKET_PATH);
        control->listener = sd_event_source_disable_unref(control->listener);
}
