/* SPDX-License-Identifier: MIT */
#pragma once

/* The control socket's server, for root only. No client can hold up the loop. */

#include <jansson.h>
#include <systemd/sd-event.h>

#include "common/protocol/control.h"

#define CLIENTS_MAX 16

typedef struct Control Control;

typedef struct Client {
        Control *control; /* NULL: a free entry */
        sd_event_source *source;
        uint64_t number; /* tells it from a later client in this entry */
        pid_t pid;
        size_t length;
        char request[CONTROL_REQUEST_MAX];
        char *reply;
        size_t sent_bytes;
} Client;

typedef struct ControlRequest {
        uint64_t client;
        pid_t pid;
        const char *command;
        const json_t *body;
} ControlRequest;

struct Control {
        /* Answers with control_reply() or control_refuse(), at once or later. */
        void (*on_command)(void *userdata, const ControlRequest *request);
        void *userdata;

        sd_event_source *listener;
        uint64_t n_accepted;
        Client clients[CLIENTS_MAX];
};

int control_listen(Control *control, sd_event *event);
void control_close(Control *control);

/* Takes the object. A client that has left is not an error. */
void control_reply(Control *control, uint64_t client, json_t *object);
void control_refuse(Control *control, uint64_t client, const char *error);
