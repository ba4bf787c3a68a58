/* SPDX-License-Identifier: MIT */
#pragma once

/* The host's disks, their work, and which of them share hardware. */

#include "common/model/frame.h"
#include "sense/proc_file.h"

#define DISK_NAME_MAX 32

/* As the kernel has them: the clocks wrap, and all start again when a device is made anew. */
typedef struct DiskCounters {
        uint64_t operations;
        uint64_t sectors;
        uint64_t write_operations; /* of those */
        uint64_t write_sectors;
        uint64_t n_in_flight;
        uint32_t active_msec;
        uint32_t waited_msec; /* by all requests together */
        unsigned n_paths;     /* of a multipath NVMe disk, whose figures these add up; else 0 */
} DiskCounters;

/* What policy does not need to know of a disk. Its totals, like a Disk's, only grow, and only by what can be
 * true. */
typedef struct DiskDetail {
        char name[DISK_NAME_MAX];
        uint64_t waited_usec;
        uint64_t moved_usec; /* when its active clock last did */
        DiskCounters last;
        DiskCounters now;
        bool is_listed; /* in the sample that is being taken */
        bool is_new;
} DiskDetail;

/* Start with this and the host's disks as zeroes. */
typedef struct Diskstats {
        ProcFile file;
        uint64_t topology; /* families are worked out again only when the set of devices has changed */
        bool is_steady;    /* in the last sample no disk came, went or was made anew */
        DiskDetail details[HOST_DISKS_MAX]; /* in the order of Host.disks */
} Diskstats;

void diskstats_sample(Diskstats *stats, int root_fd, Host *host, uint64_t now_usec);
