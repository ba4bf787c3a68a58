/* SPDX-License-Identifier: MIT */
#pragma once

#include <sys/types.h>
#include <systemd/sd-event.h>

/* Serves a UNIX stream socket at the loop's lowest priority, and at a bounded rate. A socket that is left
 * over at that path is replaced; any other file is not. The source owns the descriptor. */
int listen_on_path(sd_event *event, const char *path, mode_t mode, sd_event_io_handler_t on_connection,
                   void *userdata, sd_event_source **ret);

/* Watches a connection likewise, and takes the descriptor over even on failure. */
int watch_politely(sd_event *event, int fd, sd_event_io_handler_t on_input, void *userdata,
                   sd_event_source **ret);
