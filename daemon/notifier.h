/* SPDX-License-Identifier: MIT */
#pragma once

/* The notify action: serves the sockets that MEMORY_PRESSURE_WATCH names. Any service may connect. */

#include <sys/un.h>
#include <systemd/sd-event.h>

#include "common/model/decisions.h"

#define NOTIFY_CLIENTS_MAX 512

typedef struct NotifySocket {
        sd_event_source *source; /* NULL: a free entry */
        char path[sizeof(((struct sockaddr_un *)NULL)->sun_path)];
} NotifySocket;

typedef struct NotifyClient {
        const NotifySocket *socket;
        int fd;
        uid_t uid;
} NotifyClient;

typedef struct Notifier {
        unsigned n_clients;
        NotifySocket sockets[ACTIONS_MAX];
        NotifyClient clients[NOTIFY_CLIENTS_MAX];
} Notifier;

/* The clients of a socket that stays are kept. */
void notifier_configure(Notifier *notifier, sd_event *event, const Config *config);

Result notifier_wake(Notifier *notifier, const Action *action);
