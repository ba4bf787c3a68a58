/* SPDX-License-Identifier: MIT */
#pragma once

/* Carries incidents and holds over to another configuration. They know rules and actions by their indexes. */

#include "policy/context.h"

/* Releases what the changed rules hold, which with no `config` is everything. With `keeps_changed`, a rule
 * that has changed keeps what it has seen, as long as it still has the steps that it has taken. */
void carry_over(const Context *context, const Config *config, bool keeps_changed);
