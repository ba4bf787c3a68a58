/* SPDX-License-Identifier: MIT */
#pragma once

/* From a figure to the workload and the process behind it. */

#include "tools/reliefctl/diagnose/findings.h"

/* Per second. */
typedef struct Work {
        double operations;
        double bytes;
} Work;

Work cgroup_disk_work(const Triage *triage, const SeenCgroup *cgroup, Device family);
double cgroup_rate(const Triage *triage, const SeenCgroup *cgroup, Total total);
double process_rate(const Triage *triage, const SeenProcess *process, Total total);

static inline double cgroup_stall(const Triage *triage, const SeenCgroup *cgroup, Resource resource) {
        return percent(cgroup_rate(triage, cgroup, TOTAL_STALL_USEC + resource) / SEC(1)) / 100;
}

Culprit culprit_of_process(const Triage *triage, const SeenProcess *process);

/* Names the process in it whose total grows fastest, or else the largest. */
Culprit culprit_in_cgroup(const Triage *triage, const char *path, Total total);

typedef double (*Weigher)(const Triage *triage, const SeenProcess *process, const void *what);

/* The cgroup whose processes weigh the most; or the workload whose total grows fastest. Nobody is named for a
 * sliver of `whole`, the host's figure: from a container, the real culprit cannot be seen. */
Culprit culprit_by_processes(const Triage *triage, Weigher weigh, const void *what, double whole);
Culprit culprit_by_total(const Triage *triage, Total total, double whole);

/* The workload other than the culprit that is most stalled on it; NULL if none is much. */
const char *sufferer_of(const Triage *triage, Resource resource, const Culprit *culprit);
