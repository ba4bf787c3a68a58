/* SPDX-License-Identifier: MIT */
#pragma once

/* Reading one of the operator's files whole. */

#include "common/model/units.h"
#include "config/arena.h"

#define FILE_BYTES_MAX MIB(1)

/* The text is in the arena, with a NUL after it. Returns 0 or -errno. */
int config_file_read(const char *path, Arena *arena, char **ret_text, size_t *ret_size);
const char *config_file_error_text(int error);
