/* SPDX-License-Identifier: MIT */
#include "daemon/notifier.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "actions/context.h"
#include "common/base/limitation.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "systemd/socket.h"

/* So that one user cannot take every place. */
#define CLIENTS_PER_USER_MAX 32

static void drop(Notifier *notifier, unsigned index) {
        close(notifier->clients[index].fd);
        notifier->clients[index] = notifier->clients[--notifier->n_clients];
}

/* Clients are never read, so one that has left is noticed only when its place is wanted. */
static bool has_room_for(Notifier *notifier, uid_t uid) {
        struct pollfd states[NOTIFY_CLIENTS_MAX];
        unsigned n_own = 0;

        for (unsigned i = 0; i < notifier->n_clients; i++)
                states[i] = (struct pollfd){ .fd = notifier->clients[i].fd };
        poll(states, notifier->n_clients, 0);
        for (unsigned i = notifier->n_clients; i-- > 0;) {
                if (states[i].revents != 0)
                        drop(notifier, i);
                else
                        n_own += notifier->clients[i].uid == uid;
        }
        return notifier->n_clients < NOTIFY_CLIENTS_MAX && (uid == 0 || n_own < CLIENTS_PER_USER_MAX);
}

static int on_connection(sd_event_source *source, int listener_fd, uint32_t events, void *userdata) {
        _cleanup_close_ int fd = accept4(listener_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        Notifier *notifier = userdata;
        const NotifySocket *socket = notifier->sockets;
        struct ucred peer;

        (void)events;
        while (socket->source != source)
                socket++;
        if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0)
                return 0;
        if (!has_room_for(notifier, peer.uid))
                limitation_add(
                        LIMITATION_TABLES,
                        "A listener of user %u was turned away: notify sockets have room for %d, and %d of one user.",
                        peer.uid, NOTIFY_CLIENTS_MAX, CLIENTS_PER_USER_MAX);
        else
                notifier->clients[notifier->n_clients++] = (NotifyClient){ socket, take_fd(&fd), peer.uid };
        return 0;
}

/* With NULL, a free entry. */
static NotifySocket *find_socket(Notifier *notifier, const char *path) {
        for (NotifySocket *socket = notifier->sockets; socket < notifier->sockets + ACTIONS_MAX; socket++)
                if (path ? socket->source && strcmp(socket->path, path) == 0 : !socket->source)
                        return socket;
        return NULL;
}

static bool is_configured(const Config *config, const char *path) {
        for (unsigned i = 0; i < config->n_actions; i++)
                if (config->actions[i].socket && strcmp(config->actions[i].socket, path) == 0)
                        return true;
        return false;
}

void notifier_configure(Notifier *notifier, sd_event *event, const Config *config) {
        for (NotifySocket *socket = notifier->sockets; socket < notifier->sockets + ACTIONS_MAX; socket++) {
                if (!socket->source || is_configured(config, socket->path))
                        continue;
                socket->source = sd_event_source_disable_unref(socket->source);
                unlink(socket->path);
                for (unsigned i = notifier->n_clients; i-- > 0;)
                        if (notifier->clients[i].socket == socket)
                                drop(notifier, i);
        }

        limitation_clear(LIMITATION_NOTIFY);
        for (const Action *action = config->actions; action < config->actions + config->n_actions; action++) {
                if (!action->socket || find_socket(notifier, action->socket))
                        continue;
                NotifySocket *socket = find_socket(notifier, NULL);
                int r = listen_on_path(event, action->socket, 0666, on_connection, notifier, &socket->source);

                snprintf(socket->path, sizeof(socket->path), "%s", action->socket);
                if (r < 0)
                        limitation_set(
                                LIMITATION_NOTIFY,
                                "Cannot listen on %s (%s), so step %s is unavailable: choose a new name in a folder that exists.",
                                ESCAPED(action->socket), error_text(r), action->name);
        }
}

Result notifier_wake(Notifier *notifier, const Action *action) {
        const NotifySocket *socket = find_socket(notifier, action->socket);
        unsigned n_woken = 0;

        for (unsigned i = notifier->n_clients; i-- > 0;) {
                if (notifier->clients[i].socket != socket)
                        continue;
                if (send(notifier->clients[i].fd, "\n", 1, MSG_NOSIGNAL) == 1)
                        n_woken++;
                else
                        drop(notifier, i);
        }
        return n_woken > 0 ? result_with_detail(OUTCOME_DONE, "%u listening", n_woken)
                           : result_with_detail(OUTCOME_UNAVAILABLE, "no service is listening");
}
