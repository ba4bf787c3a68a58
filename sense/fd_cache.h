/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup files that are read frame after frame stay open. Opening one costs more than reading it, and
 * takes kernel memory just when that is short. */

#include "common/base/cgroupfs.h"
#include "common/base/file.h"

#define CACHED_FDS_MAX 256

typedef struct CachedFd {
        uint64_t cgroup_id;
        const char *name;
        int fd;
        uint64_t used_usec;
} CachedFd;

typedef struct FdCache {
        CachedFd files[CACHED_FDS_MAX];
        unsigned count;
} FdCache;

/* One cgroup's folder, for the length of one reading. */
typedef struct Folder {
        FdCache *fd_cache;
        const Cgroupfs *fs;
        const Cgroup *cgroup;
        uint64_t now_usec;
        bool is_busy; /* the others' files may fill only half of the table */
        int fd;       /* -EBADF until it is needed */
        bool is_kept; /* fd is the cache's */
} Folder;

int folder_fd(Folder *folder);
void folder_close(Folder *folder);

/* As their namesakes in file.h. A name must be a constant: it is kept, and compared by address. */
int folder_read(Folder *folder, const char *name, char *buffer, size_t size);
int folder_read_number(Folder *folder, const char *name, uint64_t *ret);
int folder_each_line(Folder *folder, const char *name, LineVisitor visit, void *userdata);

void fd_cache_close_unused(FdCache *fd_cache, uint64_t since_usec);
