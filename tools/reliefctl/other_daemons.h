/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#define OTHER_DAEMON_PROBLEM "%s is running too, and may kill what reliefd would only slow."
#define OTHER_DAEMON_FIX "Run \"systemctl disable --now %s\"."

/* The names of the other OOM daemons that are running. */
json_t *other_daemons_find(void);
