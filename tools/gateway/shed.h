/* SPDX-License-Identifier: MIT */
#pragma once

/* HAProxy's agent checks. It keeps the last weight that it has read, so 100% is said outright. */

#include "tools/gateway/answer.h"

/* Opens and closes listeners, and sets their weights. Call it again and again: a port may come free. */
void shed_reconcile(sd_event *event, json_t *actions, const json_t *holds);

Answer shed_confirm(const json_t *action);

/* Whether some HAProxy may still have a weight that is no longer meant. */
bool shed_is_unheard(void);
