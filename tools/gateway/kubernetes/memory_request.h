/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>

/* In bytes, of the pod with this spec. 0 if it asks for none. */
json_int_t pod_memory_request(const json_t *spec);
