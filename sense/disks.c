/* SPDX-License-Identifier: MIT */
#include "sense/disks.h"

#include <string.h>

#include "sense/diskstats.h"

typedef struct IoStat {
        const Host *host;
        DiskUse families[HOST_DISKS_MAX]; /* each at the index of the disk that it is named after */
} IoStat;

/* NULL for a device that is not followed. */
static DiskUse *family_use(IoStat *stat, Device device) {
        const Disk *disk = host_find_disk(stat->host, device),
                   *bottom = disk ? host_find_disk(stat->host, disk->family) : NULL;

        return bottom ? &stat->families[bottom - stat->host->disks] : NULL;
}

/* Some kernels end no line for a device that has no figures, as in "7:3 8:0 rbytes=512 ...". The figures are
 * the last device's. */
static DiskUse parse_io_stat(const char *line) {
        while (text_device(text_skip_words(line, 1)) != 0)
                line = text_skip_words(line, 1);
        return (DiskUse){
                .device = text_device(line),
                .operations = text_number_after(line, "rios=") + text_number_after(line, "wios="),
                .bytes = text_number_after(line, "rbytes=") + text_number_after(line, "wbytes="),
        };
}

/* Each device of a stack lists the same requests. The bottom one is preferred: it is what is shared. */
static int take_io_stat(const char *line, void *userdata) {
        IoStat *stat = userdata;
        DiskUse use = parse_io_stat(line), *best = family_use(stat, use.device);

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
        static IoStat stat; /* too large for the part of the stack that is locked */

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
