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

/* From io.stat: one entry for each family of disks. */
int disks_read_cgroup(const Host *host, Folder *folder, DiskUse ret[CGROUP_DISKS_MAX]);
