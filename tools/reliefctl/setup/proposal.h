/* SPDX-License-Identifier: MIT */
#pragma once

/* A role and the members of its groups, each with a reason, and the file that says what is new in them. */

#include "common/model/config.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/setup/inventory.h"

/* "role", "reason", "notes", and "members", each with a "group", a "pattern", a "reason" and "is_new". */
json_t *proposal_build(const Inventory *inventory, const Config *present, const Options *options);

/* To be freed. Empty if the present configuration says it all. */
char *proposal_file_text(const json_t *proposal, const Config *present, bool enforces, bool prevents);
