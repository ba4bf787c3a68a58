/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

/* For people. The daemon has escaped every name in it. */
void status_print(const json_t *status);
