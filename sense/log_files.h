/* SPDX-License-Identifier: MIT */
#pragma once

/* The logs that container runtimes keep in files. Their writes are charged to the runtime. */

#include "common/model/runtime_layout.h"

/* Watches them for a moment. Returns 1 and the id of the container that floods its log, or 0 if none does.
 * `root` goes before the files' absolute paths. */
int log_files_find_flood(const char *root, char ret_id[CONTAINER_ID_LENGTH + 1]);
