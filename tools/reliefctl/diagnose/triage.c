/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/triage.h"

#include <fcntl.h>

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

#define SHORT_SHARE 0.1

static bool is_in_container(const Survey *survey) {
        return !survey->sees_whole_host || faccessat(survey->root_fd, ".dockerenv", F_OK, 0) == 0 ||
               faccessat(survey->root_fd, "run/.containerenv", F_OK, 0) == 0;
}

static void count_threads(const Survey *survey, unsigned counts[ACTIVITY_COUNT]) {
        FOREACH_PROCESS(process, survey)
                for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
                        counts[activity] += process->n_threads[activity];
}

/* A workload that has lost its cache waits mostly for the disk, though what is short is memory. */
static const char *short_resource(const Triage *triage) {
        Resource worst = RESOURCE_MEMORY;

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                worst = triage->pressure[resource] > triage->pressure[worst] ? resource : worst;
        if (triage->pressure[worst] < SHORT_SHARE)
                return NULL;
        return resource_names[worst == RESOURCE_IO && triage->is_thrashing ? RESOURCE_MEMORY : worst];
}

static json_t *summarise(const Triage *triage) {
        const unsigned *counts = triage->n_threads;
        const double *pressure = triage->pressure;
        json_t *shares = triage->after->has_pressure
                                 ? json_pack("{sf sf sf}", "memory", pressure[RESOURCE_MEMORY], "io",
                                             pressure[RESOURCE_IO], "cpu", pressure[RESOURCE_CPU])
                                 : NULL;

        return json_pack("{sI si sb s{si s{si si si si si}} so? ss? so}", "interval_usec",
                         (json_int_t)(triage->after->files_usec - triage->before->files_usec), "cpus",
                         triage->n_cpus, "container", triage->is_in_container, "tasks", "running",
                         counts[ACTIVITY_RUNNING], "blocked", "disk", counts[ACTIVITY_DISK], "network_fs",
                         counts[ACTIVITY_NETWORK_FS], "lock", counts[ACTIVITY_LOCK], "memory",
                         counts[ACTIVITY_MEMORY], "hidden", counts[ACTIVITY_HIDDEN], "pressure", shares,
                         "short_of", short_resource(triage), "findings", triage->findings);
}

json_t *triage_run(const Survey *before, const Survey *after) {
        Triage triage = { before, after, .is_in_container = is_in_container(after),
                          .findings = json_array() };
        unsigned earlier[ACTIVITY_COUNT] = { 0 };

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                triage.pressure[resource] = cgroup_stall(&triage, &after->root, resource);
        FOREACH_LINE(line, after->files[FILE_STAT])
                triage.n_cpus += strncmp(line, "cpu", 3) == 0 && line[3] != ' ';
        count_threads(before, earlier);
        count_threads(after, triage.n_threads);
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
                triage.n_threads[activity] = min_u64(triage.n_threads[activity], earlier[activity]);

        /* First, as a shortage of it explains much of what the others find. */
        check_memory(&triage);
        check_tasks(&triage);
        check_pids(&triage);
        check_cpu(&triage);
        check_disks(&triage);
        check_network(&triage);
        sort_by_number(triage.findings, "score");
        return summarise(&triage);
}
