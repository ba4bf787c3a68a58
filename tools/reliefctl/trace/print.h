/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

#include "bpf/trace.h"

/* The report's keys. */
extern const char *const wait_keys[WAIT_COUNT];
extern const char *const access_keys[ACCESS_COUNT];

void trace_print(const json_t *report);
