/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

void webhook_call(json_t *action, json_t *order);
