/* SPDX-License-Identifier: MIT */
#pragma once

/* A file of /proc that is read in sample after sample. It stays open, and while it is missing, as that of a
 * module may be, it is looked for only now and then. It starts as all zeroes. */

#include "common/base/file.h"

typedef struct ProcFile {
        bool is_open;
        int fd;
        uint64_t retry_usec;
} ProcFile;

/* As their namesakes in file.h. */
int proc_file_read(ProcFile *file, int root_fd, const char *path, char *buffer, size_t size);
int proc_file_each_line(ProcFile *file, int root_fd, const char *path, LineVisitor visit, void *userdata);

void proc_file_close(ProcFile *file);
