/* SPDX-License-Identifier: MIT */
#pragma once

/* Kernel text files. Nothing here allocates; failures are -errno. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/scan.h"

/* One read, cut to fit and ended by a NUL. Returns the length. */
int file_read(int dir_fd, const char *name, char *buffer, size_t size);
int file_reread(int fd, char *buffer, size_t size);

/* A file that holds one number; "max" reads as UINT64_MAX. */
int file_read_number(int dir_fd, const char *name, uint64_t *ret);

int file_write(int dir_fd, const char *name, const char *text);

/* For files of any length. Stops at, and returns, the first non-zero result. Long lines are cut. */
typedef int (*LineVisitor)(const char *line, void *userdata);
int file_each_line(int dir_fd, const char *name, LineVisitor visit, void *userdata);
int file_reread_lines(int fd, LineVisitor visit, void *userdata);
