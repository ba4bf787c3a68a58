/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* In Prometheus's text format. A NULL metrics snapshot says that reliefd does not answer. */
void exposition_write(FILE *out, json_t *snapshot);
