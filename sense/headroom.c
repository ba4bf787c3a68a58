/* SPDX-License-Identifier: MIT */
#include "sense/headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"

/* Until a zram device holds enough to show its own ratio. */
#define ZRAM_ASSUMED_SAVING 0.5
#define ZRAM_SAMPLE_BYTES MIB(16)

int headroom_init(Headroom *headroom, int root_fd, const Cgroupfs *fs) {
        *headroom = (Headroom){
                .root_fd = root_fd,
                .meminfo_fd = or_errno(openat(root_fd, "proc/meminfo", O_RDONLY | O_CLOEXEC)),
                /* The real root has no such file. */
                .container_fd = faccessat(fs->fd, "cgroup.events", F_OK, 0) == 0 ? fs->fd : -EBADF,
        };
        return headroom->meminfo_fd < 0 ? headroom->meminfo_fd : 0;
}

static int take_swap_area(const char *line, void *userdata) {
        Headroom *headroom = userdata;
        const char *name = strstr(line, "/zram");
        char path[64], stat[128];

        if (!name || strncmp(text_skip_words(line, 1), "partition", 9) != 0)
                return 0;
        snprintf(path, sizeof(path), "sys/block/zram%u/mm_stat",
                 (unsigned)text_number(name + strlen("/zram")));
        file_read(headroom->root_fd, path, stat, sizeof(stat));
        uint64_t stored_bytes = text_number(stat), used_bytes = text_number(text_skip_words(stat, 2));
        double saving = stored_bytes < ZRAM_SAMPLE_BYTES
                                ? ZRAM_ASSUMED_SAVING
                                : (double)less_by(stored_bytes, used_bytes) / (double)stored_bytes;

        headroom->zram_free_bytes +=
                KIB(less_by(text_number(text_skip_words(line, 2)), text_number(text_skip_words(line, 3))));
        headroom->zram_saving = saving < headroom->zram_saving ? saving : headroom->zram_saving;
        return 0;
}

/* What swapping would free. zram is RAM too, so it frees only what compression saves. */
static uint64_t swap_gain_bytes(const Headroom *headroom, uint64_t swap_free_bytes) {
        uint64_t to_disk =
                min_u64(less_by(swap_free_bytes, headroom->zram_free_bytes), headroom->swappable_bytes);
        uint64_t to_zram = min_u64(swap_free_bytes, headroom->swappable_bytes) - to_disk;

        return to_disk + (uint64_t)(headroom->zram_saving * to_zram);
}

static void apply_container_limit(const Headroom *headroom, Host *host) {
        uint64_t limit_bytes = UINT64_MAX, used_bytes = 0, swap_limit_bytes = UINT64_MAX, swap_used_bytes = 0;
        int fd = headroom->container_fd;
        char stat[4096];

        file_read_number(fd, "memory.max", &limit_bytes);
        if (limit_bytes >= host->ram_bytes || file_read(fd, "memory.stat", stat, sizeof(stat)) < 0)
                return;
        file_read_number(fd, "memory.current", &used_bytes);
        file_read_number(fd, "memory.swap.max", &swap_limit_bytes);
        file_read_number(fd, "memory.swap.current", &swap_used_bytes);

        host->ram_bytes = limit_bytes;
        host->free_bytes = less_by(limit_bytes, used_bytes);
        host->shared_bytes = text_number_after(stat, "shmem ");
        host->cache_bytes =
                text_number_after(stat, "active_file ") + text_number_after(stat, "inactive_file ");
        host->dirty_bytes =
                text_number_after(stat, "file_dirty ") + text_number_after(stat, "file_writeback ");
        host->swap_free_bytes = min_u64(host->swap_free_bytes, less_by(swap_limit_bytes, swap_used_bytes));
        uint64_t swappable_bytes =
                min_u64(host->swap_free_bytes, text_number_after(stat, "anon ") + host->shared_bytes);
        host->headroom_bytes =
                min_u64(host->headroom_bytes, host->free_bytes + host->cache_bytes + swappable_bytes);
}

static int take_arc_figure(const char *line, void *userdata) {
        uint64_t *bytes = userdata;

        if (strncmp(line, "size ", strlen("size ")) == 0)
                bytes[0] = text_number(text_skip_words(line, 2));
        else if (strncmp(line, "c_min ", strlen("c_min ")) == 0)
                bytes[1] = text_number(text_skip_words(line, 2));
        return 0;
}

/* ZFS gives its cache back on demand, down to a minimum, but the kernel does not call it available. */
static uint64_t zfs_cache_bytes(const Headroom *headroom) {
        uint64_t bytes[2] = { 0 };

        file_each_line(headroom->root_fd, "proc/spl/kstat/zfs/arcstats", take_arc_figure, bytes);
        return less_by(bytes[0], bytes[1]);
}

static uint64_t field_bytes(const char *meminfo, const char *key) {
        return KIB(text_number_after(meminfo, key));
}

static void sample(Headroom *headroom, Host *host, const uint64_t *unswappable_bytes) {
        char meminfo[2048];

        if (file_reread(headroom->meminfo_fd, meminfo, sizeof(meminfo)) <= 0)
                return;
        uint64_t swap_total_bytes = field_bytes(meminfo, "SwapTotal:");

        if (unswappable_bytes || swap_total_bytes != headroom->swap_total_bytes) {
                headroom->swap_total_bytes = swap_total_bytes;
                headroom->zram_free_bytes = 0;
                headroom->zram_saving = 1;
                if (swap_total_bytes > 0)
                        file_each_line(headroom->root_fd, "proc/swaps", take_swap_area, headroom);
        }
        /* Raised only along with the sizes: growth has to show in headroom until its owner is known. */
        uint64_t anonymous_bytes =
                field_bytes(meminfo, "Active(anon):") + field_bytes(meminfo, "Inactive(anon):");
        headroom->swappable_bytes = unswappable_bytes ? less_by(anonymous_bytes, *unswappable_bytes)
                                                      : min_u64(headroom->swappable_bytes, anonymous_bytes);

        if (unswappable_bytes)
                headroom->zfs_cache_bytes = zfs_cache_bytes(headroom);

        /* Reserved huge pages are nobody's to run out of. */
        host->ram_bytes = less_by(field_bytes(meminfo, "MemTotal:"), field_bytes(meminfo, "Hugetlb:"));
        host->free_bytes = field_bytes(meminfo, "MemFree:");
        host->shared_bytes = field_bytes(meminfo, "Shmem:");
        host->cache_bytes = field_bytes(meminfo, "Active(file):") + field_bytes(meminfo, "Inactive(file):");
        host->dirty_bytes = field_bytes(meminfo, "Dirty:") + field_bytes(meminfo, "Writeback:");
        host->swap_free_bytes = field_bytes(meminfo, "SwapFree:");
        host->headroom_bytes = field_bytes(meminfo, "MemAvailable:") + headroom->zfs_cache_bytes +
                               swap_gain_bytes(headroom, host->swap_free_bytes);
        if (headroom->container_fd >= 0)
                apply_container_limit(headroom, host);
}

void headroom_sample(Headroom *headroom, Host *host) {
        sample(headroom, host, NULL);
}

void headroom_sample_with_swap(Headroom *headroom, Host *host, uint64_t unswappable_bytes) {
        sample(headroom, host, &unswappable_bytes);
}
