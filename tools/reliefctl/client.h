/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

/* The daemon's answer; or NULL, having said on stderr what went wrong and what to do about it. */
json_t *client_ask(const char *command);
