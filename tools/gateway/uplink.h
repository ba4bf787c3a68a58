/* SPDX-License-Identifier: MIT */
#pragma once

/* The gateway's end of the link to reliefd. There is one. */

#include <systemd/sd-event.h>

#include "common/protocol/json.h"
#include "common/protocol/link.h"

/* Gets each message, and NULL when the connection ends. */
typedef void (*UplinkHandler)(json_t *message);

/* Does nothing while connected. Returns -errno. */
int uplink_connect(sd_event *event, const char *path, UplinkHandler handler);
void uplink_hang_up(void);

/* The rest is for any thread. This tells one connection from the next; 0 while there is none. */
unsigned uplink_number(void);

/* Takes the report. It is dropped unless that connection is still the present one. */
bool uplink_send(unsigned number, json_t *report);
