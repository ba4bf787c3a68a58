/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define GATEWAY_FIX "Run \"systemctl enable --now relief-gateway\"."

/* The daemon's reply; or NULL, and client_error() says why and what to do. Takes `arguments`, which may be
 * NULL. */
json_t *client_ask(const char *command, json_t *arguments);
const char *client_error(void);

void client_set_timeout(uint64_t usec);
