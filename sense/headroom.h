/* SPDX-License-Identifier: MIT */
#pragma once

/* Headroom: the memory that can still be handed out. It is what the kernel calls available, plus what ZFS
 * would give back and what could really be moved to swap; in a container, at most what is left under the
 * container's limit. */

#include "common/base/cgroupfs.h"
#include "common/model/frame.h"
#include "sense/proc_file.h"
#include "sense/swap.h"

typedef struct Headroom {
        int root_fd;   /* of the file system; the caller's */
        int cgroup_fd; /* the cgroup root; the caller's */
        int meminfo_fd;
        bool is_in_container; /* the cgroup root is one that can have a limit */
        bool has_lxcfs;       /* which puts the container's figures into /proc/meminfo */
        ProcFile arcstats;
        bool is_containers; /* the latest figures are the container's, not the host's */
        uint64_t swap_total_bytes;
        uint64_t swap_free_bytes; /* as the kernel had it when `swap` was read */
        Swap swap;
        uint64_t swappable_bytes;
        uint64_t container_swappable_bytes;
} Headroom;

int headroom_init(Headroom *headroom, int root_fd, const Cgroupfs *fs);

/* Reads one file; a few in a container, on ZFS or while the host swaps. False if the figures stay as they
 * were. */
bool headroom_sample(Headroom *headroom, Host *host);

/* The same, having looked again at what can be swapped and where to. `unswappable_bytes` is the memory of
 * the cgroups that may not use swap. */
bool headroom_sample_with_swap(Headroom *headroom, Host *host, uint64_t unswappable_bytes);
