/* SPDX-License-Identifier: MIT */
#include "sense/diskstats.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/base/limitation.h"

#define DISKSTATS_PATH "proc/diskstats"
#define SECTOR_BYTES 512

/* No disk does more, and no request takes longer without being given up. */
#define OPERATIONS_PER_MSEC_MAX 100000
#define SECTORS_PER_MSEC_MAX (GIB(1) / SECTOR_BYTES)
#define REQUEST_MSEC_MAX 60000

/* The kernel's clocks move in steps, and the file is not read in an instant. */
#define CLOCK_SLACK_USEC SEC(1)

typedef struct Entry {
        Device device;
        char name[DISK_NAME_MAX];
        DiskCounters counters;
} Entry;

typedef struct Update {
        Diskstats *stats;
        int root_fd;
        Host *host;
        uint64_t topology;
        unsigned next; /* the file keeps its order, so this is the likeliest disk for the next line */
        bool is_over_limit;
} Update;

static Device namespace_device(const Update *update, const char *name) {
        char path[64], text[32];

        for (unsigned i = 0; update->stats->is_steady && i < update->host->n_disks; i++)
                if (strcmp(update->stats->details[i].name, name) == 0)
                        return update->host->disks[i].use.device;
        snprintf(path, sizeof(path), "sys/block/%s/dev", name);
        return file_read(update->root_fd, path, text, sizeof(text)) < 0 ? 0 : text_device(text);
}

/* Linux hides each path to a multipath NVMe disk (nvme0c1n1) behind its namespace (nvme0n1), which is what
 * io.stat and io.max know. */
static void resolve_nvme_path(const Update *update, Entry *entry) {
        char subsystem[8], namespace[8], name[DISK_NAME_MAX] = { 0 };

        if (sscanf(entry->name, "nvme%7[0-9]c%*[0-9]n%7[0-9]", subsystem, namespace) != 2)
                return;
        snprintf(name, sizeof(name), "nvme%sn%s", subsystem, namespace);
        Device device = namespace_device(update, name);
        if (device == 0)
                return;
        memcpy(entry->name, name, sizeof(name));
        entry->device = device;
        entry->counters.n_paths = 1;
}

/* False for a device that was never used: such loop devices come by the dozen. */
static bool parse_entry(const Update *update, const char *line, Entry *ret) {
        const char *name = text_skip_words(line, 2);
        uint64_t fields[14];

        if (strncmp(text_skip_words(name, 1), "0 0 0 0 0 ", strlen("0 0 0 0 0 ")) == 0)
                return false;
        for (unsigned i = 0; i < ELEMENTSOF(fields); i++) {
                fields[i] = text_number(line);
                line = text_skip_words(line, 1);
        }
        *ret = (Entry){
                .device = DEVICE(fields[0], fields[1]),
                .counters = { .operations = fields[3] + fields[7],
                              .sectors = fields[5] + fields[9],
                              .write_operations = fields[7],
                              .write_sectors = fields[9],
                              .n_in_flight = fields[11],
                              .active_msec = (uint32_t)fields[12],
                              .waited_msec = (uint32_t)fields[13] },
        };
        memcpy(ret->name, name, min_u64(strcspn(name, " "), sizeof(ret->name) - 1));
        resolve_nvme_path(update, ret);
        return ret->device != 0 && ret->counters.operations > 0;
}

static int open_in_sysfs(int root_fd, Device device, const char *name) {
        char path[64];

        snprintf(path, sizeof(path), "sys/dev/block/%u:%u/%s", DEVICE_MAJOR(device), DEVICE_MINOR(device),
                 name);
        return or_errno(openat(root_fd, path, O_RDONLY | O_CLOEXEC));
}

static bool is_partition(int root_fd, Device device) {
        _cleanup_close_ int fd = open_in_sysfs(root_fd, device, "partition");

        return fd >= 0;
}

/* NULL for a device that is not followed. */
static DiskDetail *find_detail(Update *update, Device device) {
        const Host *host = update->host;
        const Disk *disk = update->next < host->n_disks && host->disks[update->next].use.device == device
                                   ? &host->disks[update->next]
                                   : host_find_disk(host, device);

        if (!disk)
                return NULL;
        update->next = disk - host->disks + 1;
        return &update->stats->details[disk - host->disks];
}

/* Only from Linux 6.2 on has an NVMe namespace figures of its own, so its paths are added up instead. */
static void take_counters(DiskDetail *detail, const Entry *entry) {
        const DiskCounters *counters = &entry->counters;
        DiskCounters *sum = &detail->now;

        if (!detail->is_listed || sum->n_paths == 0) {
                memcpy(detail->name, entry->name, sizeof(detail->name));
                *sum = *counters;
        } else if (counters->n_paths > 0) {
                sum->operations += counters->operations;
                sum->sectors += counters->sectors;
                sum->write_operations += counters->write_operations;
                sum->write_sectors += counters->write_sectors;
                sum->n_in_flight += counters->n_in_flight;
                sum->active_msec += counters->active_msec;
                sum->waited_msec += counters->waited_msec;
                sum->n_paths++;
        }
        detail->is_listed = true;
}

static int update_disk(const char *line, void *userdata) {
        Update *update = userdata;
        Entry entry;

        if (!parse_entry(update, line, &entry))
                return 0;
        update->topology = update->topology * 1000003 + entry.device;
        DiskDetail *detail = find_detail(update, entry.device);
        if (detail)
                take_counters(detail, &entry);
        return 0;
}

static int add_disk(const char *line, void *userdata) {
        Update *update = userdata;
        Host *host = update->host;
        Entry entry;

        if (!parse_entry(update, line, &entry))
                return 0;
        if (!host_find_disk(host, entry.device)) {
                if (strncmp(entry.name, "zram", strlen("zram")) == 0 ||
                    is_partition(update->root_fd, entry.device))
                        return 0;
                if (host->n_disks == HOST_DISKS_MAX) {
                        update->is_over_limit = true;
                        return 0;
                }
                update->stats->details[host->n_disks] = (DiskDetail){ .is_new = true };
                host->disks[host->n_disks++] = (Disk){ .use.device = entry.device };
        }
        DiskDetail *detail = find_detail(update, entry.device);
        if (detail && detail->is_new)
                take_counters(detail, &entry);
        return 0;
}

/* The others keep their places where they can, because policy follows a disk by its place. */
static void drop_unlisted_disks(Diskstats *stats, Host *host) {
        for (unsigned i = host->n_disks; i-- > 0;) {
                if (stats->details[i].is_listed)
                        continue;
                host->n_disks--;
                host->disks[i] = host->disks[host->n_disks];
                stats->details[i] = stats->details[host->n_disks];
        }
}

static void follow_topology(Update *update) {
        drop_unlisted_disks(update->stats, update->host);
        if (proc_file_each_line(&update->stats->file, update->root_fd, DISKSTATS_PATH, add_disk, update) >= 0)
                update->stats->topology = update->topology;
        if (update->is_over_limit)
                limitation_set(
                        LIMITATION_DISKS,
                        "There are over %d block devices in use, so I/O stalls on the newest may be misjudged: set mode = observe in the rules for io.",
                        HOST_DISKS_MAX);
        else
                limitation_clear(LIMITATION_DISKS);
}

/* The family keeps the name of a disk at its bottom. */
static void join_family(Host *host, Device upper, Device lower) {
        const Disk *above = host_find_disk(host, upper), *below = host_find_disk(host, lower);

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

static void join_slaves(int root_fd, Host *host, Disk *disk) {
        Device device = disk->use.device;
        _cleanup_close_ int fd = open_in_sysfs(root_fd, device, "slaves");
        _Alignas(struct dirent64) char entries[2048];

        for (ssize_t size; fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0;) {
                for (ssize_t at = 0; at < size;) {
                        const struct dirent64 *entry = (const struct dirent64 *)&entries[at];

                        at += entry->d_reclen;
                        if (entry->d_name[0] == '.')
                                continue;
                        disk->is_stacked = true;
                        join_family(host, device, whole_disk(fd, entry->d_name));
                }
        }
}

static void find_families(int root_fd, Host *host) {
        for (unsigned i = 0; i < host->n_disks; i++) {
                host->disks[i].family = host->disks[i].use.device;
                host->disks[i].is_stacked = false;
        }
        for (unsigned i = 0; i < host->n_disks; i++)
                join_slaves(root_fd, host, &host->disks[i]);
}

/* A counter that fell shows as a huge change. The time is that since the active clock last moved, because
 * some kernels move it only when a request ends. */
static bool can_be_true(const DiskCounters *change, uint64_t elapsed_usec) {
        uint64_t msec = (elapsed_usec + CLOCK_SLACK_USEC) / MSEC(1) * max_u64(change->n_paths, 1);

        return change->operations <= msec * OPERATIONS_PER_MSEC_MAX &&
               change->sectors <= msec * SECTORS_PER_MSEC_MAX &&
               change->active_msec <= min_u64(msec, INT32_MAX) &&
               change->waited_msec <=
                       min_u64((change->operations + change->n_in_flight + 1) * REQUEST_MSEC_MAX, INT32_MAX);
}

/* False if it may be another disk under the same number. Its new counters are then only a starting point. */
static bool add_change(Disk *disk, DiskDetail *detail, uint64_t now_usec) {
        const DiskCounters *last = &detail->last, *now = &detail->now;
        DiskCounters change = {
                .operations = now->operations - last->operations,
                .sectors = now->sectors - last->sectors,
                .n_in_flight = now->n_in_flight,
                .active_msec = now->active_msec - last->active_msec,
                .waited_msec = now->waited_msec - last->waited_msec,
                .n_paths = now->n_paths,
        };
        bool is_same = !detail->is_new && now->n_paths == last->n_paths &&
                       can_be_true(&change, now_usec - detail->moved_usec);

        if (is_same) {
                disk->use.operations += change.operations;
                disk->use.bytes += change.sectors * SECTOR_BYTES;
                disk->write_operations +=
                        min_u64(now->write_operations - last->write_operations, change.operations);
                disk->write_bytes +=
                        min_u64(now->write_sectors - last->write_sectors, change.sectors) * SECTOR_BYTES;
                /* Some drivers miss active time when requests overlap, and a wait counts only once it is
                 * over. */
                disk->busy_usec += MSEC(max_u64(change.active_msec, change.waited_msec));
                disk->active_usec += MSEC(change.active_msec);
                detail->waited_usec += MSEC(change.waited_msec);
        } else if (detail->is_new) {
                disk->use.operations = now->operations;
                disk->use.bytes = now->sectors * SECTOR_BYTES;
        }
        if (!is_same || change.active_msec > 0)
                detail->moved_usec = now_usec;
        disk->n_in_flight = now->n_in_flight;
        detail->last = *now;
        detail->is_new = false;
        return is_same;
}

void diskstats_sample(Diskstats *stats, int root_fd, Host *host, uint64_t now_usec) {
        Update update = { .stats = stats, .root_fd = root_fd, .host = host };

        for (unsigned i = 0; i < host->n_disks; i++)
                stats->details[i].is_listed = false;
        if (proc_file_each_line(&stats->file, root_fd, DISKSTATS_PATH, update_disk, &update) < 0)
                return;
        bool has_changed = update.topology != stats->topology;
        if (has_changed)
                follow_topology(&update);
        for (unsigned i = 0; i < host->n_disks; i++)
                has_changed |= !add_change(&host->disks[i], &stats->details[i], now_usec);
        stats->is_steady = !has_changed;
        if (has_changed)
                find_families(root_fd, host);
}
