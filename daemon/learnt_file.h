/* SPDX-License-Identifier: MIT */
#pragma once

/* The file that keeps what prevention has measured. docs/prevention.md describes it. These use a disk and
 * allocate. */

#include "common/model/prevention.h"

#define LEARNT_FOLDER "/var/lib/reliefd"
#define LEARNT_NAME "learnt.json"

typedef struct LearntSize {
        char workload[CGROUP_PATH_MAX]; /* a path or "container:NAME", escaped */
        uint64_t bytes;
} LearntSize;

typedef struct LearntFigures {
        unsigned n_disks;
        unsigned n_sizes;
        DiskCapacity disks[DISK_MODELS_MAX];
        LearntSize sizes[WORKING_SETS_MAX]; /* the oldest first */
} LearntFigures;

/* `block_folder` is /sys/block. -EBADMSG: it is damaged. -EPROTONOSUPPORT: it is of a later version. */
int learnt_file_read(const char *folder, const char *block_folder, LearntFigures *ret);
int learnt_file_write(const char *folder, const char *block_folder, const LearntFigures *figures);
