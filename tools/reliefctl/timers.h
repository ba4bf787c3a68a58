/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

/* Adds each of systemd's active timers to the object, by the service that it starts. Returns 0 or -errno. */
int timers_find(json_t *timers);
