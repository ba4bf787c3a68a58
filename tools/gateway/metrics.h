/* SPDX-License-Identifier: MIT */
#pragma once

/* Serves /metrics from a thread of its own. */

#include <jansson.h>

/* An empty address serves nothing. Call it again and again: a port may come free, and connections grow old.
 */
void metrics_reconcile(const char *address);

/* NULL: none is coming. */
void metrics_take_snapshot(json_t *snapshot);
