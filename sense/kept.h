/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup files that are read frame after frame stay open. Opening one costs more than reading it, and
 * takes kernel memory just when that is short. */

#include "common/base/cgroupfs.h"
#include "common/base/file.h"

#define KEPT_FILES_MAX 64

typedef struct KeptFile {
        uint64_t cgroup_id;
        const char *name;
        int fd;
        uint64_t used_usec;
} KeptFile;

typedef struct KeptFiles {
        KeptFile files[KEPT_FILES_MAX];
        unsigned count;
} KeptFiles;

/* One cgroup's folder, for the length of one reading. */
typedef struct Folder {
        KeptFiles *kept;
        const Cgroupfs *fs;
        const Cgroup *cgroup;
        uint64_t now_usec;
        bool is_busy; /* the others' files may fill only half of the table */
        int fd;       /* -EBADF until it is needed */
} Folder;

int folder_fd(Folder *folder);
void folder_close(Folder *folder);

/* As their namesakes in file.h. A name must be a constant: it is kept, and compared by address. */
int folder_read(Folder *folder, const char *name, char *buffer, size_t size);
int folder_read_number(Folder *folder, const char *name, uint64_t *ret);
int folder_each_line(Folder *folder, const char *name, LineVisitor visit, void *userdata);

void kept_close_unused(KeptFiles *kept, uint64_t since_usec);
