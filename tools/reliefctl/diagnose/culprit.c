/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/culprit.h"

#define SUFFERING_SHARE 0.1

/* One that is new, or was restarted, has done all that it has done in between. */
static SeenCgroup cgroup_before(const Triage *triage, const SeenCgroup *cgroup) {
        if (cgroup->has_jumped) {
                SeenCgroup unchanged = *cgroup;

                unchanged.counted_usec = triage->before->frame_usec;
                return unchanged;
        }
        if (cgroup == &triage->after->root)
                return triage->before->root;
        const SeenCgroup *before = survey_find_cgroup(triage->before, cgroup->path);

        return before && before->id == cgroup->id
                       ? *before
                       : (SeenCgroup){ .counted_usec = triage->before->frame_usec };
}

double cgroup_rate(const Triage *triage, const SeenCgroup *cgroup, Total total) {
        SeenCgroup before = cgroup_before(triage, cgroup);

        return rate_between(before.totals[total], cgroup->totals[total],
                            cgroup->counted_usec - before.counted_usec);
}

static DiskUse use_of_family(const Host *host, const SeenCgroup *cgroup, Device family) {
        for (const DiskUse *use = cgroup->disks; use < cgroup->disks + CGROUP_DISKS_MAX; use++) {
                const Disk *disk = use->device != 0 ? host_find_disk(host, use->device) : NULL;

                if (disk && disk->family == family)
                        return *use;
        }
        return (DiskUse){ 0 };
}

Work cgroup_disk_work(const Triage *triage, const SeenCgroup *cgroup, Device family) {
        SeenCgroup before = cgroup_before(triage, cgroup);
        DiskUse then = use_of_family(&triage->before->host, &before, family),
                now = use_of_family(&triage->after->host, cgroup, family);
        uint64_t elapsed_usec = cgroup->counted_usec - before.counted_usec;

        /* Its table of disks was full, so the total may be an old one. */
        if (then.device == 0 && before.disks[CGROUP_DISKS_MAX - 1].device != 0)
                return (Work){ 0 };
        return (Work){ rate_between(then.operations, now.operations, elapsed_usec),
                       rate_between(then.bytes, now.bytes, elapsed_usec) };
}

double process_rate(const Triage *triage, const SeenProcess *process, Total total) {
        const SeenProcess *before = survey_find_process(triage->before, process->pid);

        /* A parent inherits all the I/O that a child ever did when it reaps it. */
        if ((total == TOTAL_DISK_BYTES || total == TOTAL_IO_CALLS) && before &&
            before->children_faults != process->children_faults)
                return 0;
        return rate_between(before ? before->totals[total] : 0, process->totals[total],
                            triage->after->processes_usec - triage->before->processes_usec);
}

Culprit culprit_of_process(const Triage *triage, const SeenProcess *process) {
        Culprit culprit = { .process = process };

        if (!process || process->is_kernel_thread)
                return culprit;
        _cleanup_free_ char *text = read_text(triage->after->root_fd, FORMAT("proc/%d/cgroup", process->pid));
        FOREACH_LINE(line, text)
                if (strncmp(line, "0::", 3) == 0)
                        snprintf(culprit.cgroup, sizeof(culprit.cgroup), "%.*s", (int)strcspn(line + 3, "\n"),
                                 line + 3);
        return culprit;
}

Culprit culprit_in_cgroup(const Triage *triage, const char *path, Total total) {
        _cleanup_free_ char *pids = read_text(triage->after->cgroups_fd, FORMAT(".%s/cgroup.procs", path));
        Culprit culprit = { 0 };
        double most = -1;

        snprintf(culprit.cgroup, sizeof(culprit.cgroup), "%s", path);
        FOREACH_LINE(line, pids) {
                const SeenProcess *process = survey_find_process(triage->after, (pid_t)text_number(line));
                double weight = process ? process_rate(triage, process, total) +
                                                  (double)process->resident_bytes / GIB(1024)
                                        : -1;

                if (weight > most) {
                        most = weight;
                        culprit.process = process;
                }
        }
        return culprit;
}

Culprit culprit_by_processes(const Triage *triage, Weigher weigh, const void *what, double whole) {
        json_auto_t *sums = json_object();
        Culprit best = { 0 };
        double most = SLIVER_SHARE * whole;

        FOREACH_PROCESS(process, triage->after) {
                double weight = weigh(triage, process, what);

                if (weight <= 0)
                        continue;
                Culprit culprit = culprit_of_process(triage, process);
                const char *key = culprit.cgroup[0] ? culprit.cgroup : FORMAT("%d", process->pid);
                double sum = real_at(sums, key) + weight;
                json_object_set_new_nocheck(sums, key, json_real(sum));
                if (sum <= most)
                        continue;
                most = sum;
                if (!best.process || strcmp(best.cgroup, culprit.cgroup) != 0 ||
                    weight > weigh(triage, best.process, what))
                        best = culprit;
        }
        return best;
}

static double weigh_total(const Triage *triage, const SeenProcess *process, const void *total) {
        return process_rate(triage, process, *(const Total *)total);
}

/* Cgroups count processes that came and went, which no survey sees. Processes count where cgroups do not. */
Culprit culprit_by_total(const Triage *triage, Total total, double whole) {
        Culprit by_processes = culprit_by_processes(triage, weigh_total, &total, whole);
        double most = by_processes.process ? process_rate(triage, by_processes.process, total)
                                           : SLIVER_SHARE * whole;
        const SeenCgroup *top = NULL;

        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                if (cgroup->is_leaf && cgroup_rate(triage, cgroup, total) > most) {
                        most = cgroup_rate(triage, cgroup, total);
                        top = cgroup;
                }
        }
        return top ? culprit_in_cgroup(triage, top->path, total) : by_processes;
}

const char *sufferer_of(const Triage *triage, Resource resource, const Culprit *culprit) {
        const char *sufferer = NULL;
        double most = SUFFERING_SHARE;

        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                if (cgroup->is_leaf && cgroup_stall(triage, cgroup, resource) >= most &&
                    strcmp(cgroup->path, culprit->cgroup) != 0) {
                        most = cgroup_stall(triage, cgroup, resource);
                        sufferer = cgroup->path;
                }
        }
        return sufferer;
}
