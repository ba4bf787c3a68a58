/* SPDX-License-Identifier: MIT */
#pragma once

/* Protection that was asked for, and does nothing. */

#include <jansson.h>

#include "sense/tree_tables.h"

/* A list of objects with a "message" and its "fix". */
json_t *gaps_json(const Tree *tree);
