/* SPDX-License-Identifier: MIT */
#pragma once

/* The host's disks, which of them share hardware, and a cgroup's use of them. */

#include "sense/fd_cache.h"

#define DISKSTATS_PATH "/proc/diskstats"

/* The kernel's, which wrap. */
typedef struct DiskClocks {
        uint32_t active_msec;
        uint32_t waited_msec; /* by all requests together */
} DiskClocks;

typedef struct LastDisks {
        uint64_t topology; /* families are worked out again only when the set of devices has changed */
        DiskClocks clocks[HOST_DISKS_MAX];
} LastDisks;

/* Start with `last` and the host's disks as zeroes. */
void disks_sample(const char *diskstats, Host *host, LastDisks *last);

/* The families of disks for which a cgroup's table has no room. Starts as zeroes. */
typedef struct UnlistedDisks {
        uint64_t bytes;  /* of them all: it grows only while one is in use */
        unsigned cursor; /* they take turns at the entries that are idle */
} UnlistedDisks;

/* Updates `uses` from io.stat. Each family of disks has one entry, which keeps its position. */
int disks_read_cgroup(const Host *host, Folder *folder, UnlistedDisks *unlisted,
                      DiskUse uses[CGROUP_DISKS_MAX]);
