/* SPDX-License-Identifier: MIT */
#include "sense/numa.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/limitation.h"

#define NODES_PATH "sys/devices/system/node"

/* /proc/zoneinfo is long and takes the allocator's locks, and watermarks seldom change. */
#define ZONES_GAP_USEC MINUTES(1)

#define PLENTY_DIVISOR 10   /* of a node's memory, free above its watermarks */
#define REAL_PART_DIVISOR 8 /* of what a cgroup has on its main node */

void numa_init(Numa *numa, int root_fd) {
        char list[4096];

        file_read(root_fd, NODES_PATH "/has_memory", list, sizeof(list));
        *numa = (Numa){ .root_fd = root_fd, .has_several_nodes = strpbrk(list, ",-") != NULL };

        /* As in "0-3,8": the highest comes last. */
        const char *last = list;
        for (const char *separator; (separator = strpbrk(last, ",-"));)
                last = separator + 1;
        if (text_number(last) >= NUMA_NODES_MAX)
                limitation_set(
                        LIMITATION_NUMA_NODES,
                        "NUMA nodes from number %d on are not followed, so a shortage on one of them alone is not recognised: do not bind protected work to them.",
                        NUMA_NODES_MAX);
}

typedef struct Zone {
        Numa *numa;
        uint64_t node;
        uint64_t high_pages;
        uint64_t managed_pages;
} Zone;

static bool starts_with(const char *text, const char *prefix) {
        return strncmp(text, prefix, strlen(prefix)) == 0;
}

static int take_zone_line(const char *line, void *userdata) {
        const char *key = text_skip_words(line, 0);
        uint64_t page_bytes = (uint64_t)getpagesize(), number = text_number(text_skip_words(key, 1));
        Zone *zone = userdata;

        if (starts_with(key, "Node ")) {
                *zone = (Zone){ .numa = zone->numa, .node = number };
        } else if (starts_with(key, "high ")) {
                zone->high_pages = number;
        } else if (starts_with(key, "managed ")) {
                zone->managed_pages = number;
        } else if (starts_with(key, "protection: ") && zone->node < NUMA_NODES_MAX) {
                /* A low zone keeps this much more from allocations that could use a higher one. */
                uint64_t protected_pages = 0;

                for (const char *comma = key; (comma = strchr(comma + 1, ','));)
                        protected_pages = max_u64(protected_pages, text_number(comma + 1));
                zone->numa->managed_bytes[zone->node] += page_bytes * zone->managed_pages;
                zone->numa->watermark_bytes[zone->node] +=
                        page_bytes * min_u64(zone->managed_pages, zone->high_pages + protected_pages);
        }
        return 0;
}

static void read_zones(Numa *numa) {
        memset(numa->managed_bytes, 0, sizeof(numa->managed_bytes));
        memset(numa->watermark_bytes, 0, sizeof(numa->watermark_bytes));
        file_each_line(numa->root_fd, "proc/zoneinfo", take_zone_line, &(Zone){ .numa = numa });
}

uint64_t numa_find_full_nodes(Numa *numa, uint64_t now_usec) {
        uint64_t full = 0;
        bool any_has_plenty = false;

        if (!numa->has_several_nodes)
                return 0;
        if (now_usec >= numa->zones_due_usec) {
                numa->zones_due_usec = now_usec + ZONES_GAP_USEC;
                read_zones(numa);
        }
        for (unsigned node = 0; node < NUMA_NODES_MAX; node++) {
                uint64_t watermark_bytes = numa->watermark_bytes[node];
                char path[64], meminfo[256];

                if (numa->managed_bytes[node] == 0)
                        continue;
                snprintf(path, sizeof(path), NODES_PATH "/node%u/meminfo", node);
                if (file_read(numa->root_fd, path, meminfo, sizeof(meminfo)) <= 0)
                        continue;
                uint64_t spare_bytes = less_by(KIB(text_number_after(meminfo, "MemFree:")), watermark_bytes);
                /* Reclaim stops somewhat above the high watermark. */
                if (spare_bytes <= watermark_bytes / 2)
                        full |= BIT(node);
                else if (spare_bytes >= numa->managed_bytes[node] / PLENTY_DIVISOR)
                        any_has_plenty = true;
        }
        return any_has_plenty ? full : 0;
}

/* "anon N0=4096 N1=0", and then the same for "file". */
static int take_numa_stat_line(const char *line, void *userdata) {
        uint64_t *bytes = userdata;

        if (!starts_with(line, "anon ") && !starts_with(line, "file "))
                return 1;
        for (const char *word = line; *(word = text_skip_words(word, 1));) {
                const char *equals = strchr(word, '=');
                uint64_t node = text_number(word + 1);

                if (equals && node < NUMA_NODES_MAX)
                        bytes[node] += text_number(equals + 1);
        }
        return 0;
}

uint64_t numa_read_cgroup_nodes(Folder *folder) {
        uint64_t bytes[NUMA_NODES_MAX] = { 0 }, most_bytes = 0, nodes = 0;

        folder_each_line(folder, "memory.numa_stat", take_numa_stat_line, bytes);
        for (unsigned node = 0; node < NUMA_NODES_MAX; node++)
                most_bytes = max_u64(most_bytes, bytes[node]);
        for (unsigned node = 0; node < NUMA_NODES_MAX; node++)
                if (bytes[node] > most_bytes / REAL_PART_DIVISOR)
                        nodes |= BIT(node);
        return nodes;
}
