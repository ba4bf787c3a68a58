/* SPDX-License-Identifier: MIT */
#pragma once

/* A cgroup's use of the host's disks. */

#include "sense/fd_cache.h"

/* The families of disks for which a cgroup's table has no room. Starts as zeroes. */
typedef struct UnlistedDisks {
        uint64_t bytes;  /* of them all: it grows only while one is in use */
        unsigned cursor; /* they take turns at the entries that are idle */
} UnlistedDisks;

/* Updates `uses` from io.stat. Each family of disks has one entry, which keeps its position. */
int disks_read_cgroup(const Host *host, Folder *folder, UnlistedDisks *unlisted,
                      DiskUse uses[CGROUP_DISKS_MAX]);
