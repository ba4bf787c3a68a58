/* SPDX-License-Identifier: MIT */
#include <fcntl.h>
#include <mntent.h>
#include <sys/statvfs.h>

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

#define FULL_SHARE 0.95

/* A disk is full of one or of the other, so the greater share counts. */
static double share_of(Work part, const Work *whole) {
        double by_operations = part.operations / (whole->operations + 1),
               by_bytes = part.bytes / (whole->bytes + 1);

        return by_operations > by_bytes ? by_operations : by_bytes;
}

/* A process does not count its requests. Its calls and faults stand in, as far as its bytes bear them out. */
static double process_share(const Triage *triage, const SeenProcess *process, const void *whole) {
        double bytes = process_rate(triage, process, TOTAL_DISK_BYTES);
        double calls = process_rate(triage, process, TOTAL_IO_CALLS) +
                       process_rate(triage, process, TOTAL_MAJOR_FAULTS);

        return share_of((Work){ calls < bytes / KIB(4) ? calls : bytes / KIB(4), bytes }, whole);
}

/* Only some cgroups may have the io controller, so one of them must explain nearly all; else the processes
 * are asked. */
static Culprit busiest_user(const Triage *triage, Device family, const Work *whole) {
        const SeenCgroup *top = NULL;
        double most = 0.8;

        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                double share = share_of(cgroup_disk_work(triage, cgroup, family), whole);

                if (cgroup->is_leaf && share > most) {
                        most = share;
                        top = cgroup;
                }
        }
        return top ? culprit_in_cgroup(triage, top->path, TOTAL_DISK_BYTES)
                   : culprit_by_processes(triage, process_share, whole, 1);
}

static void check_disk(Triage *triage, const Disk *disk) {
        const Disk *before = host_find_disk(&triage->before->host, disk->use.device);

        if (!before)
                return;
        const DiskDetail *then = &triage->before->disk_details[before - triage->before->host.disks],
                         *now = &triage->after->disk_details[disk - triage->after->host.disks];
        double busy = frame_rate(triage, before->active_usec, disk->active_usec) / SEC(1),
               queue = frame_rate(triage, then->waited_usec, now->waited_usec) / SEC(1),
               operations = frame_rate(triage, before->use.operations, disk->use.operations),
               bytes = frame_rate(triage, before->use.bytes, disk->use.bytes);
        double wait_msec = operations > 0 ? 1000 * queue / operations : 0,
               pressure = triage->pressure[RESOURCE_IO];

        /* A disk that works in parallel is always busy long before it is full, so busy alone says nothing. */
        bool is_saturated = busy >= 0.8 && (pressure >= 0.1 || wait_msec >= 10 || operations == 0);
        if (!is_saturated && !(wait_msec >= 50 && busy >= 0.2))
                return;

        Culprit culprit = busiest_user(triage, disk->family, &(Work){ operations, bytes });
        const SeenCgroup *user = survey_find_cgroup(triage->after, culprit.cgroup);
        bool is_effect =
                triage->is_thrashing && user && cgroup_rate(triage, user, TOTAL_INTAKE_BYTES) >= bytes / 4;
        if (is_effect)
                culprit = triage->memory_hog;
        report(triage,
               (Finding){
                       .id = is_saturated ? "disk-saturated" : "disk-slow",
                       .score = 40 + (is_effect ? 10 : 60) * pressure,
                       .is_hostwide = true,
                       .title = FORMAT("Disk %s is %s", ESCAPED(now->name),
                                       is_saturated ? "saturated" : "slow"),
                       .evidence = FORMAT(
                               "Busy %.0f%% of the time, with %.1f requests queued; each took %.0f ms. It did %.0f operations and %s a second.",
                               percent(busy), queue, wait_msec, operations, BYTES(clamped_u64(bytes))),
                       .culprit = culprit,
                       .sufferer = sufferer_of(triage, RESOURCE_IO, &culprit),
                       .remedy =
                               is_effect
                                       ? "It is reading back what a shortage of memory pushed out: deal with that first."
                                       : "Limit the workload (IOReadIOPSMax=, IOWriteBandwidthMax=), or move it to another disk. \"reliefctl trace\" names its files.",
               });
}

static void check_limits(Triage *triage) {
        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                double stall = cgroup_stall(triage, cgroup, RESOURCE_IO);
                char limit[128];

                if (stall < 0.5 || file_read(triage->after->cgroups_fd, FORMAT(".%s/io.max", cgroup->path),
                                             limit, sizeof(limit)) <= 0)
                        continue;
                report(triage,
                       (Finding){
                               .id = "disk-limit",
                               .score = 30 + 30 * stall,
                               .title = "A workload waits under its own disk limit",
                               .evidence = FORMAT("It waited %.0f%% of the time, with io.max at %.*s.",
                                                  percent(stall), (int)strcspn(limit, "\n"), limit),
                               .culprit = culprit_in_cgroup(triage, cgroup->path, TOTAL_DISK_BYTES),
                               .remedy =
                                       "Raise the limit, unless that is meant. \"reliefctl status\" shows whether reliefd set it.",
                       });
        }
}

static void check_file_system(Triage *triage, const char *folder, json_t *seen) {
        _cleanup_close_ int fd = openat(triage->after->root_fd, FORMAT(".%s", folder), O_PATH | O_CLOEXEC);
        struct statvfs info;

        if (fd < 0 || fstatvfs(fd, &info) < 0 || (info.f_flag & ST_RDONLY))
                return;
        /* A bind mount shows the same one again. */
        const char *key = FORMAT("%lu %llu %llu", info.f_fsid, (unsigned long long)info.f_blocks,
                                 (unsigned long long)info.f_files);
        double used_blocks = (double)(info.f_blocks - info.f_bfree),
               used_inodes = (double)(info.f_files - info.f_ffree);
        if (info.f_fsid != 0 && json_object_get(seen, key))
                return;
        json_object_set_new(seen, key, json_true());

        if (used_blocks > 0 && used_blocks >= FULL_SHARE * (used_blocks + (double)info.f_bavail))
                report(triage,
                       (Finding){
                               .id = "filesystem-full",
                               .score = info.f_bavail * 100 <= info.f_blocks ? 80 : 45,
                               .title = FORMAT("The file system at %s is full", ESCAPED(folder)),
                               .evidence = FORMAT("%s of %s are left.", BYTES(info.f_bavail * info.f_frsize),
                                                  BYTES(info.f_blocks * info.f_frsize)),
                               .remedy =
                                       "Find what is large with \"du -x\", and deleted files that are still open with \"lsof +L1\".",
                       });
        if (info.f_files > 0 && info.f_ffree <= info.f_files &&
            used_inodes >= FULL_SHARE * (double)info.f_files)
                report(triage,
                       (Finding){
                               .id = "inodes-full",
                               .score = info.f_ffree * 100 <= info.f_files ? 80 : 45,
                               .title = FORMAT("The file system at %s is out of inodes", ESCAPED(folder)),
                               .evidence = FORMAT("%llu of %llu are left.", (unsigned long long)info.f_ffree,
                                                  (unsigned long long)info.f_files),
                               .remedy = "Find the folder with very many files: \"du -x --inodes\".",
                       });
}

/* Only local kinds: asking one whose server is down would hang. */
static void check_file_systems(Triage *triage) {
        int fd = openat(triage->after->root_fd, "proc/self/mounts", O_RDONLY | O_CLOEXEC);
        FILE *mounts = fd < 0 ? NULL : fdopen(fd, "r");
        json_auto_t *seen = json_object();

        if (!mounts)
                return;
        for (const struct mntent *mount; (mount = getmntent(mounts));)
                if (text_has_word("ext2 ext3 ext4 xfs btrfs f2fs zfs bcachefs vfat tmpfs overlay",
                                  mount->mnt_type))
                        check_file_system(triage, mount->mnt_dir, seen);
        fclose(mounts);
}

void check_disks(Triage *triage) {
        for (unsigned i = 0; i < triage->after->host.n_disks; i++)
                check_disk(triage, &triage->after->host.disks[i]);
        check_limits(triage);
        check_file_systems(triage);
}
