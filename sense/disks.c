/* SPDX-License-Identifier: MIT */
#include "sense/disks.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/limitation.h"
#include "common/base/nvme.h"

#define SECTOR_BYTES 512

static Disk *find_disk(const Host *host, Device device) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return (Disk *)&host->disks[i];
        return NULL;
}

static Disk parse_diskstats(const char *line, DiskClocks *ret_clocks) {
        uint64_t fields[14];

        for (unsigned i = 0; i < ELEMENTSOF(fields); i++) {
                fields[i] = text_number(line);
                line = text_skip_words(line, 1);
        }
        *ret_clocks = (DiskClocks){ (uint32_t)fields[12], (uint32_t)fields[13] };
        return (Disk){
                .use = { DEVICE(fields[0], fields[1]), fields[3] + fields[7],
                         (fields[5] + fields[9]) * SECTOR_BYTES },
        };
}

static int open_in_sysfs(Device device, const char *name) {
        char path[64];

        snprintf(path, sizeof(path), "/sys/dev/block/%u:%u/%s", DEVICE_MAJOR(device), DEVICE_MINOR(device),
                 name);
        return or_errno(open(path, O_RDONLY | O_CLOEXEC));
}

static bool is_partition(Device device) {
        _cleanup_close_ int fd = open_in_sysfs(device, "partition");

        return fd >= 0;
}

static int add_disk(const char *line, void *userdata) {
        Host *host = userdata;
        Disk disk = parse_diskstats(line, &(DiskClocks){ 0 });

        disk.family = disk.use.device = nvme_namespace_of_path(AT_FDCWD, line) ?: disk.use.device;
        if (disk.use.device != 0 && disk.use.operations > 0 && !find_disk(host, disk.use.device) &&
            strncmp(text_skip_words(line, 2), "zram", 4) != 0 && !is_partition(disk.use.device))
                host->disks[host->n_disks++] = disk;
        if (host->n_disks < HOST_DISKS_MAX)
                return 0;
        limitation_set(
                LIMITATION_DISKS,
                "Only the first %d block devices are followed, so I/O stalls on the others may be misjudged: set mode = observe in the rules for io.",
                HOST_DISKS_MAX);
        return 1;
}

/* The family keeps the name of a disk at its bottom. */
static void join_family(Host *host, Device upper, Device lower) {
        const Disk *above = find_disk(host, upper), *below = find_disk(host, lower);

        if (!above || !below)
                return;
        Device old = above->family, new = below->family;
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].family == old)
                        host->disks[i].family = new;
}

static Device whole_disk(int slaves_fd, const char *name) {
        char path[NAME_MAX + 16], text[32];

        snprintf(path, sizeof(path), "%s/partition", name);
        bool is_part = faccessat(slaves_fd, path, F_OK, 0) == 0;
        snprintf(path, sizeof(path), is_part ? "%s/../dev" : "%s/dev", name);
        file_read(slaves_fd, path, text, sizeof(text));
        return text_device(text);
}

static void join_slaves(Host *host, Device device) {
        _cleanup_close_ int fd = open_in_sysfs(device, "slaves");
        _Alignas(struct dirent64) char entries[2048];
        ssize_t size = fd < 0 ? 0 : getdents64(fd, entries, sizeof(entries));

        for (ssize_t at = 0; at < size;) {
                const struct dirent64 *entry = (const struct dirent64 *)&entries[at];

                at += entry->d_reclen;
                if (entry->d_name[0] != '.')
                        join_family(host, device, whole_disk(fd, entry->d_name));
        }
}

typedef struct Update {
        Host *host;
        uint64_t topology;
        bool has_paths[HOST_DISKS_MAX];
        DiskClocks clocks[HOST_DISKS_MAX];
} Update;

static int update_disk(const char *line, void *userdata) {
        Update *update = userdata;

        /* Loop devices that were never used come by the dozen. */
        if (strncmp(text_skip_words(line, 3), "0 0 0 0 0 ", strlen("0 0 0 0 0 ")) == 0)
                return 0;
        DiskClocks clocks;
        Disk now = parse_diskstats(line, &clocks);
        Device namespace = nvme_namespace_of_path(AT_FDCWD, line);

        now.use.device = namespace ?: now.use.device;
        if (now.use.operations > 0)
                update->topology = update->topology * 1000003 + now.use.device;
        Disk *known = find_disk(update->host, now.use.device);
        if (!known)
                return 0;

        /* Only from Linux 6.2 on has a namespace figures of its own, so its paths are added up instead. */
        bool *has_paths = &update->has_paths[known - update->host->disks];
        DiskClocks *sum = &update->clocks[known - update->host->disks];
        if (!*has_paths) {
                known->use = now.use;
                *sum = clocks;
        } else if (namespace) {
                known->use.operations += now.use.operations;
                known->use.bytes += now.use.bytes;
                sum->active_msec += clocks.active_msec;
                sum->waited_msec += clocks.waited_msec;
        }
        *has_paths = *has_paths || namespace;
        return 0;
}

/* Some drivers miss active time when requests overlap, and a wait counts only once it is over. */
static uint64_t busy_usec_between(DiskClocks then, DiskClocks now) {
        return MSEC(max_u64(now.active_msec - then.active_msec, now.waited_msec - then.waited_msec));
}

void disks_sample(const char *diskstats, Host *host, LastDisks *last) {
        Update update = { .host = host };

        if (file_each_line(AT_FDCWD, diskstats, update_disk, &update) < 0)
                return;
        if (update.topology == last->topology) {
                for (unsigned i = 0; i < host->n_disks; i++)
                        host->disks[i].busy_usec += busy_usec_between(last->clocks[i], update.clocks[i]);
        } else {
                last->topology = update.topology;
                host->n_disks = 0;
                update = (Update){ .host = host };
                file_each_line(AT_FDCWD, diskstats, add_disk, host);
                file_each_line(AT_FDCWD, diskstats, update_disk, &update);
                for (unsigned i = 0; i < host->n_disks; i++)
                        join_slaves(host, host->disks[i].use.device);
        }
        memcpy(last->clocks, update.clocks, host->n_disks * sizeof(DiskClocks));
}

typedef struct IoStat {
        const Host *host;
        DiskUse families[HOST_DISKS_MAX]; /* each at the index of the disk that it is named after */
} IoStat;

/* NULL for a device that is not followed. */
static DiskUse *family_use(IoStat *stat, Device device) {
        const Disk *disk = find_disk(stat->host, device),
                   *bottom = disk ? find_disk(stat->host, disk->family) : NULL;

        return bottom ? &stat->families[bottom - stat->host->disks] : NULL;
}

/* Each device of a stack lists the same requests. The bottom one is preferred: it is what is shared. */
static int take_io_stat(const char *line, void *userdata) {
        IoStat *stat = userdata;
        DiskUse use = text_disk_use(line), *best = family_use(stat, use.device);

        if (!best || use.bytes == 0)
                return 0;
        Device bottom = stat->host->disks[best - stat->families].use.device;
        if (use.device == bottom ? use.bytes >= best->bytes / 8 * 7
                                 : best->bytes < (best->device == bottom ? use.bytes / 8 * 7 : use.bytes))
                *best = use;
        return 0;
}

/* Leaves an empty entry in its place. */
static DiskUse take_use(DiskUse *use) {
        DiskUse taken = *use;

        *use = (DiskUse){ 0 };
        return taken;
}

/* An empty entry if none is left. */
static DiskUse take_next_unlisted(IoStat *stat, UnlistedDisks *unlisted) {
        for (unsigned i = 0; i < stat->host->n_disks; i++) {
                unsigned index = (unlisted->cursor + i) % stat->host->n_disks;

                if (stat->families[index].device != 0) {
                        unlisted->cursor = index + 1;
                        return take_use(&stat->families[index]);
                }
        }
        return (DiskUse){ 0 };
}

int disks_read_cgroup(const Host *host, Folder *folder, UnlistedDisks *unlisted,
                      DiskUse uses[CGROUP_DISKS_MAX]) {
        bool is_idle[CGROUP_DISKS_MAX];
        uint64_t unlisted_bytes = 0;
        IoStat stat;

        stat.host = host;
        memset(stat.families, 0, host->n_disks * sizeof(DiskUse));
        int r = folder_each_line(folder, "io.stat", take_io_stat, &stat);
        if (r != 0)
                return r;

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++) {
                DiskUse *now = uses[i].device != 0 ? family_use(&stat, uses[i].device) : NULL;

                is_idle[i] = now && now->bytes == uses[i].bytes;
                uses[i] = now ? take_use(now) : (DiskUse){ 0 };
        }
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++) {
                if (uses[i].device == 0 && (uses[i] = take_next_unlisted(&stat, unlisted)).device == 0)
                        break;
        }
        for (unsigned i = 0; i < host->n_disks; i++)
                unlisted_bytes += stat.families[i].bytes;

        bool one_is_in_use = unlisted_bytes != unlisted->bytes;
        for (unsigned i = 0; i < CGROUP_DISKS_MAX && one_is_in_use; i++) {
                DiskUse next = is_idle[i] ? take_next_unlisted(&stat, unlisted) : (DiskUse){ 0 };

                if (next.device != 0) {
                        unlisted_bytes += uses[i].bytes - next.bytes;
                        uses[i] = next;
                }
        }
        unlisted->bytes = unlisted_bytes;
        return 0;
}
