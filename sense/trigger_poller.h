/* SPDX-License-Identifier: MIT */
#pragma once

/* A process of its own holds the armed triggers. Closing one takes an RCU grace period, and neither the undo
 * nor the next start can wait until a daemon that dies has closed hundreds. */

/* Hands the trigger over; the caller then closes its own descriptor. Returns a pipe, or -errno. The pipe gets
 * a byte for each event, and hangs up once the trigger is void. Closing it ends the trigger. */
int trigger_poller_add(int poller_fd, int trigger_fd);

/* Gives it a copy of any other descriptor whose last close() is slow. */
int trigger_poller_keep(int poller_fd, int fd);

/* In that process. Returns when the socket is closed, or it cannot go on. */
void trigger_poller_serve(int socket_fd);
