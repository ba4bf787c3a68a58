/* SPDX-License-Identifier: MIT */
#include "sense/swap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"

#define ZSWAP_PARAMETERS "sys/module/zswap/parameters/"

/* Until enough is stored to show the real ratio. */
#define ASSUMED_COST 0.5
#define RATIO_SAMPLE_BYTES MIB(16)

static double compression_cost(uint64_t stored_bytes, uint64_t used_bytes) {
        return stored_bytes < RATIO_SAMPLE_BYTES
                       ? ASSUMED_COST
                       : (double)min_u64(used_bytes, stored_bytes) / (double)stored_bytes;
}

/* How much of `bytes` fits into `ram_bytes` once it is compressed. */
static uint64_t fitting_bytes(uint64_t bytes, uint64_t ram_bytes, double cost) {
        return cost * (double)bytes > (double)ram_bytes ? (uint64_t)((double)ram_bytes / cost) : bytes;
}

static void read_zram(SwapArea *area, int root_fd, unsigned number) {
        char path[64], stat[192];

        snprintf(path, sizeof(path), "sys/block/zram%u/mm_stat", number);
        file_read(root_fd, path, stat, sizeof(stat));
        uint64_t used_bytes = text_number(text_skip_words(stat, 2)),
                 limit_bytes = text_number(text_skip_words(stat, 3)), free_bytes = area->room_bytes;

        area->is_zram = true;
        area->cost = compression_cost(text_number(stat), used_bytes);
        if (limit_bytes > 0)
                area->room_bytes = fitting_bytes(free_bytes, less_by(limit_bytes, used_bytes), area->cost);
        area->is_limited = area->room_bytes < free_bytes;
}

/* Areas of one priority fill side by side. Taking the dearer first errs on the safe side. */
static bool fills_before(const SwapArea *a, const SwapArea *b) {
        return a->priority != b->priority ? a->priority > b->priority : a->cost > b->cost;
}

typedef struct Listing {
        Swap *swap;
        int root_fd;
} Listing;

/* "/dev/zram0 partition 4194300 1024 100": the size and the use are in KiB. */
static int take_area(const char *line, void *userdata) {
        const Listing *listing = userdata;
        Swap *swap = listing->swap;
        const char *zram = strstr(line, "/zram");
        uint64_t size_kib = text_number(text_skip_words(line, 2));
        SwapArea area = {
                .priority = (int)strtol(text_skip_words(line, 4), NULL, 10),
                .room_bytes = KIB(less_by(size_kib, text_number(text_skip_words(line, 3)))),
        };

        if (size_kib == 0 || swap->n_areas == SWAP_AREAS_MAX)
                return 0;
        if (zram && strncmp(text_skip_words(line, 1), "partition", strlen("partition")) == 0)
                read_zram(&area, listing->root_fd, (unsigned)text_number(zram + strlen("/zram")));

        unsigned place = swap->n_areas++;
        for (; place > 0 && fills_before(&area, &swap->areas[place - 1]); place--)
                swap->areas[place] = swap->areas[place - 1];
        swap->areas[place] = area;
        return 0;
}

static void read_zswap(Swap *swap, int root_fd, int cgroup_fd, const char *meminfo) {
        uint64_t pool_bytes = KIB(text_number_after(meminfo, "Zswap:")), pool_percent = 0, writes_back = 1;
        char enabled[4];

        file_read(root_fd, ZSWAP_PARAMETERS "enabled", enabled, sizeof(enabled));
        if (enabled[0] != 'Y')
                return;
        file_read_number(root_fd, ZSWAP_PARAMETERS "max_pool_percent", &pool_percent);
        swap->zswap_cost = compression_cost(KIB(text_number_after(meminfo, "Zswapped:")), pool_bytes);
        swap->zswap_room_bytes = less_by(
                KIB(text_number_after(meminfo, "MemTotal:")) * min_u64(pool_percent, 100) / 100, pool_bytes);

        file_read_number(cgroup_fd, "memory.zswap.writeback", &writes_back);
        if (!writes_back)
                swap->room_bytes = fitting_bytes(swap->room_bytes, swap->zswap_room_bytes, swap->zswap_cost);
}

void swap_read(Swap *swap, int root_fd, int cgroup_fd, const char *meminfo) {
        uint64_t free_bytes = KIB(text_number_after(meminfo, "SwapFree:"));

        *swap = (Swap){ 0 };
        /* lxcfs works it out by a subtraction, which can go below zero. */
        if (free_bytes == 0 || free_bytes > KIB(text_number_after(meminfo, "SwapTotal:")))
                return;
        file_each_line(root_fd, "proc/swaps", take_area, &(Listing){ swap, root_fd });
        if (swap->n_areas == 0)
                swap->areas[swap->n_areas++] = (SwapArea){ .room_bytes = free_bytes };

        for (unsigned i = 0; i < swap->n_areas; i++) {
                swap->room_bytes += min_u64(swap->areas[i].room_bytes, free_bytes - swap->room_bytes);
                if (swap->areas[i].is_limited)
                        break;
        }
        read_zswap(swap, root_fd, cgroup_fd, meminfo);
}

/* Pages pass through the pool, which keeps them until it is full. */
static uint64_t zswap_cost_bytes(const Swap *swap, uint64_t bytes) {
        return min_u64(swap->zswap_room_bytes, (uint64_t)(swap->zswap_cost * (double)bytes));
}

uint64_t swap_gain_bytes(const Swap *swap, uint64_t bytes) {
        uint64_t left_bytes = min_u64(bytes, swap->room_bytes), disk_bytes = 0, zram_gain_bytes = 0;

        for (const SwapArea *area = swap->areas; area < swap->areas + swap->n_areas; area++) {
                uint64_t moved_bytes = min_u64(left_bytes, area->room_bytes);

                left_bytes -= moved_bytes;
                if (area->is_zram)
                        zram_gain_bytes += (uint64_t)((1 - area->cost) * (double)moved_bytes);
                else
                        disk_bytes += moved_bytes;
        }
        return zram_gain_bytes + less_by(disk_bytes, zswap_cost_bytes(swap, disk_bytes));
}

uint64_t swap_gain_under_limit_bytes(const Swap *swap, uint64_t bytes) {
        uint64_t moved_bytes = min_u64(bytes, swap->room_bytes);

        return less_by(moved_bytes, zswap_cost_bytes(swap, moved_bytes));
}
