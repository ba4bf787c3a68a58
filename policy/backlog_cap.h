/* SPDX-License-Identifier: MIT */
#pragma once

/* A limit on writes slows a backlog's draining, but leaves it as long as it was. XFS and btrfs then send it
 * in requests of seconds each, and every commit of a journal waits for it. The kernel lets a cgroup dirty
 * only a part of the cache that memory.high leaves it, so that keeps the backlog short. */

#include "common/model/frame.h"

typedef struct BacklogCap {
        uint64_t high_bytes;        /* 0: none */
        uint64_t refault_bytes;     /* the cgroup's counter when the cap was set */
        uint64_t drains_until_usec; /* till then, a stall is put down to the backlog from before the cap */
} BacklogCap;

/* Sets the cap once the backlog exceeds `cache_bytes`, and from then on leaves that much clean cache. */
void backlog_cap_follow(BacklogCap *cap, const Cgroup *cgroup, double cache_bytes, uint64_t now_usec);
