/* SPDX-License-Identifier: MIT */
#pragma once

/* Swap: how much it can really take, and how much RAM that frees. zram and zswap keep pages in RAM, so they
 * free only what compression saves. */

#include <stdbool.h>
#include <stdint.h>

#define SWAP_AREAS_MAX 32 /* the kernel has no more */

typedef struct SwapArea {
        int priority;
        uint64_t room_bytes;
        bool is_zram;
        bool is_limited; /* its memory runs out before its slots do, so no later area gets a turn */
        double cost;     /* the share of a page that stays in RAM */
} SwapArea;

typedef struct Swap {
        SwapArea areas[SWAP_AREAS_MAX]; /* in the order in which they fill */
        unsigned n_areas;
        uint64_t room_bytes;       /* of them all */
        uint64_t zswap_room_bytes; /* the RAM that its pool may still take */
        double zswap_cost;
} Swap;

/* `meminfo` is the text of /proc/meminfo, and `cgroup_fd` the root of the cgroup tree. */
void swap_read(Swap *swap, int root_fd, int cgroup_fd, const char *meminfo);

/* What the host gains by swapping out as much of `bytes` as there is room for. */
uint64_t swap_gain_bytes(const Swap *swap, uint64_t bytes);

/* The same under a cgroup's limit, to which zswap's pool is charged and zram is not. */
uint64_t swap_gain_under_limit_bytes(const Swap *swap, uint64_t bytes);
