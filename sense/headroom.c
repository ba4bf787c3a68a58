/* SPDX-License-Identifier: MIT */
#include "sense/headroom.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"

int headroom_init(Headroom *headroom, int root_fd, const Cgroupfs *fs) {
        struct statfs info;

        *headroom = (Headroom){
                .root_fd = root_fd,
                .cgroup_fd = fs->fd,
                .meminfo_fd = or_errno(openat(root_fd, "proc/meminfo", O_RDONLY | O_CLOEXEC)),
                /* The real root has no such file. */
                .is_in_container = faccessat(fs->fd, "cgroup.events", F_OK, 0) == 0,
        };
        if (headroom->meminfo_fd < 0)
                return headroom->meminfo_fd;
        headroom->has_lxcfs = fstatfs(headroom->meminfo_fd, &info) == 0 && info.f_type == FUSE_SUPER_MAGIC;
        return 0;
}

static uint64_t field_bytes(const char *meminfo, const char *key) {
        return KIB(text_number_after(meminfo, key));
}

/* Raised only along with the sizes: growth has to show in headroom until its owner is known. */
static void follow_swappable(uint64_t *swappable_bytes, uint64_t anonymous_bytes,
                             const uint64_t *unswappable_bytes) {
        *swappable_bytes = unswappable_bytes ? less_by(anonymous_bytes, *unswappable_bytes)
                                             : min_u64(*swappable_bytes, anonymous_bytes);
}

static uint64_t container_swap_room_bytes(const Headroom *headroom) {
        uint64_t limit_bytes = UINT64_MAX, used_bytes = 0, swappiness = 1;

        if (headroom->swap.room_bytes == 0)
                return 0;
        /* At 0 the host still swaps as a last resort, but a cgroup at its limit never does. */
        file_read_number(headroom->root_fd, "proc/sys/vm/swappiness", &swappiness);
        file_read_number(headroom->cgroup_fd, "memory.swap.max", &limit_bytes);
        file_read_number(headroom->cgroup_fd, "memory.swap.current", &used_bytes);
        return swappiness == 0 ? 0 : min_u64(headroom->swap.room_bytes, less_by(limit_bytes, used_bytes));
}

static void apply_container_limit(Headroom *headroom, Host *host, uint64_t max_bytes,
                                  const uint64_t *unswappable_bytes) {
        uint64_t high_bytes = UINT64_MAX, used_bytes = 0;
        char stat[4096];

        /* What goes over memory.high and cannot be reclaimed brings the container to a standstill. */
        file_read_number(headroom->cgroup_fd, "memory.high", &high_bytes);
        uint64_t limit_bytes = min_u64(max_bytes, high_bytes);
        if (limit_bytes > host->ram_bytes ||
            file_read(headroom->cgroup_fd, "memory.stat", stat, sizeof(stat)) < 0)
                return;
        file_read_number(headroom->cgroup_fd, "memory.current", &used_bytes);

        headroom->is_containers = true;
        host->ram_bytes = limit_bytes;
        host->free_bytes = less_by(limit_bytes, used_bytes);
        host->shared_bytes = text_number_after(stat, "shmem ");
        host->cache_bytes =
                text_number_after(stat, "active_file ") + text_number_after(stat, "inactive_file ");
        host->dirty_bytes =
                text_number_after(stat, "file_dirty ") + text_number_after(stat, "file_writeback ");
        host->swap_free_bytes = container_swap_room_bytes(headroom);
        follow_swappable(&headroom->container_swappable_bytes,
                         less_by(text_number_after(stat, "anon ") + host->shared_bytes,
                                 text_number_after(stat, "unevictable ")),
                         unswappable_bytes);
        uint64_t swap_gain = swap_gain_under_limit_bytes(
                &headroom->swap, min_u64(host->swap_free_bytes, headroom->container_swappable_bytes));
        host->headroom_bytes =
                min_u64(host->headroom_bytes, host->free_bytes + host->cache_bytes + swap_gain);
}

typedef struct Arc {
        uint64_t bytes;
        uint64_t least_bytes;
} Arc;

static int take_arc_figure(const char *line, void *userdata) {
        Arc *arc = userdata;

        if (strncmp(line, "size ", strlen("size ")) == 0)
                arc->bytes = text_number(text_skip_words(line, 2));
        else if (strncmp(line, "c_min ", strlen("c_min ")) == 0)
                arc->least_bytes = text_number(text_skip_words(line, 2));
        return 0;
}

/* ZFS gives its cache back on demand, down to a minimum, but the kernel does not call it available. While it
 * does so nothing else moves, so it is read in every sample. `unexplained_bytes` is the RAM that it can be
 * in.
 */
static uint64_t zfs_gain_bytes(Headroom *headroom, uint64_t ram_bytes, uint64_t unexplained_bytes) {
        Arc arc = { 0 };

        proc_file_each_line(&headroom->arcstats, headroom->root_fd, "proc/spl/kstat/zfs/arcstats",
                            take_arc_figure, &arc);
        /* One that is larger than RAM is the host's, seen from a container. */
        return arc.bytes > ram_bytes ? 0 : less_by(min_u64(arc.bytes, unexplained_bytes), arc.least_bytes);
}

static void read_sizes(const Headroom *headroom, Host *host, const char *meminfo) {
        uint64_t total_bytes = field_bytes(meminfo, "MemTotal:"),
                 huge_bytes = field_bytes(meminfo, "Hugetlb:"), free_bytes = field_bytes(meminfo, "MemFree:"),
                 available_bytes = field_bytes(meminfo, "MemAvailable:");

        /* Reserved huge pages are nobody's to run out of. lxcfs passes the host's figure on. */
        host->ram_bytes =
                total_bytes - (headroom->is_containers || huge_bytes >= total_bytes ? 0 : huge_bytes);
        /* Its subtractions go below zero when a container is over its limit. */
        host->free_bytes = free_bytes > total_bytes ? 0 : free_bytes;
        host->shared_bytes = field_bytes(meminfo, "Shmem:");
        host->cache_bytes = min_u64(
                field_bytes(meminfo, "Active(file):") + field_bytes(meminfo, "Inactive(file):"), total_bytes);
        host->dirty_bytes = field_bytes(meminfo, "Dirty:") + field_bytes(meminfo, "Writeback:");
        host->headroom_bytes = available_bytes > total_bytes || !strstr(meminfo, "MemAvailable:")
                                       ? host->free_bytes + host->cache_bytes
                                       : available_bytes;
}

static void add_swap(Headroom *headroom, Host *host, const char *meminfo, bool looks_again) {
        uint64_t total_bytes = field_bytes(meminfo, "SwapTotal:"),
                 free_bytes = field_bytes(meminfo, "SwapFree:");

        if (looks_again || total_bytes != headroom->swap_total_bytes ||
            free_bytes != headroom->swap_free_bytes)
                swap_read(&headroom->swap, headroom->root_fd, headroom->cgroup_fd, meminfo);
        host->swap_bytes = headroom->swap_total_bytes = total_bytes;
        headroom->swap_free_bytes = free_bytes;
        host->swap_free_bytes =
                headroom->is_containers ? container_swap_room_bytes(headroom) : headroom->swap.room_bytes;
        host->headroom_bytes +=
                swap_gain_bytes(&headroom->swap, min_u64(host->swap_free_bytes, headroom->swappable_bytes));
}

static bool sample(Headroom *headroom, Host *host, const uint64_t *unswappable_bytes) {
        uint64_t max_bytes = UINT64_MAX;
        char meminfo[4096];

        /* A file that cannot be read does not mean that memory has run out. */
        if (file_reread(headroom->meminfo_fd, meminfo, sizeof(meminfo)) <= 0 ||
            field_bytes(meminfo, "MemTotal:") == 0)
                return false;
        if (headroom->is_in_container)
                file_read_number(headroom->cgroup_fd, "memory.max", &max_bytes);
        headroom->is_containers = headroom->has_lxcfs || max_bytes == field_bytes(meminfo, "MemTotal:");
        read_sizes(headroom, host, meminfo);

        uint64_t anonymous_bytes =
                field_bytes(meminfo, "Active(anon):") + field_bytes(meminfo, "Inactive(anon):");
        if (!headroom->is_containers && (headroom->arcstats.is_open || unswappable_bytes)) {
                uint64_t explained_bytes =
                        max_u64(host->headroom_bytes, host->free_bytes + host->cache_bytes) +
                        anonymous_bytes + field_bytes(meminfo, "Unevictable:");

                host->headroom_bytes +=
                        zfs_gain_bytes(headroom, host->ram_bytes, less_by(host->ram_bytes, explained_bytes));
        }
        follow_swappable(&headroom->swappable_bytes, anonymous_bytes, unswappable_bytes);
        add_swap(headroom, host, meminfo, unswappable_bytes);
        if (headroom->is_in_container)
                apply_container_limit(headroom, host, max_bytes, unswappable_bytes);
        host->headroom_bytes = min_u64(host->headroom_bytes, host->ram_bytes);
        return true;
}

bool headroom_sample(Headroom *headroom, Host *host) {
        return sample(headroom, host, NULL);
}

bool headroom_sample_with_swap(Headroom *headroom, Host *host, uint64_t unswappable_bytes) {
        return sample(headroom, host, &unswappable_bytes);
}
