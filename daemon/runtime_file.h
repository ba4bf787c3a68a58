/* SPDX-License-Identifier: MIT */
#pragma once

/* Small text files that must be written even when /run is full. Failures are -errno. */

#include "common/base/text.h"

/* Makes the file if need be, and gives it room without changing what it holds. */
int runtime_file_reserve(const char *path, size_t bytes);

/* With one write, in place. `text` is padded with spaces to cover what was there. */
int runtime_file_write(const char *path, Text *text);
