/* SPDX-License-Identifier: MIT */
#pragma once

/* Headroom: the memory that can still be handed out. It is what the kernel calls available, plus what
 * could really be moved to swap; in a container, at most what is left under the container's limit. */

#include "common/base/cgroupfs.h"
#include "common/model/frame.h"

typedef struct Headroom {
        int root_fd; /* of the file system; the caller's */
        int meminfo_fd;
        int container_fd; /* the cgroup root, if it is one that can have a limit; else negative */
        uint64_t swappable_bytes;
        uint64_t zram_free_bytes;
        double zram_saving; /* the share of a page that moving it there frees */
        uint64_t swap_total_bytes;
        uint64_t zfs_cache_bytes;
} Headroom;

int headroom_init(Headroom *headroom, int root_fd, const Cgroupfs *fs);

/* Reads one file, or in a container a few. */
void headroom_sample(Headroom *headroom, Host *host);

/* The same, having looked again at what can be swapped and where to. `unswappable_bytes` is the memory of
 * the cgroups that may not use swap. */
void headroom_sample_with_swap(Headroom *headroom, Host *host, uint64_t unswappable_bytes);
