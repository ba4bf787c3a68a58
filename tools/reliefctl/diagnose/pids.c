/* SPDX-License-Identifier: MIT */

/* Process IDs that run out, and the zombies that hold them. */

#include <inttypes.h>

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

#define FULL_SHARE 0.9
#define ZOMBIES_LEAST 10

static void check_cgroup(Triage *triage, const SeenCgroup *cgroup) {
        int cgroups_fd = triage->after->cgroups_fd;
        uint64_t most, count;

        /* A sandbox may allow a unit next to none on purpose. */
        if (file_read_number(cgroups_fd, FORMAT(".%s/pids.max", cgroup->path), &most) < 0 ||
            most < ZOMBIES_LEAST ||
            file_read_number(cgroups_fd, FORMAT(".%s/pids.current", cgroup->path), &count) < 0 ||
            (double)count < FULL_SHARE * (double)most)
                return;
        report(triage,
               (Finding){ .id = "pids-limit",
                          .score = count >= most ? SCORE_CRITICAL : SCORE_WARNING,
                          .title = "A cgroup is running out of process IDs",
                          .evidence =
                                  FORMAT("It has %" PRIu64 " tasks, and may have %" PRIu64 ".", count, most),
                          .culprit = culprit_in_cgroup(triage, cgroup->path, TOTAL_CPU_USEC),
                          .remedy = "Look for threads or children that pile up, or raise its TasksMax=." });
}

/* One that was there a second earlier is not merely on its way out. */
static bool is_lasting_zombie(const Triage *triage, const SeenProcess *process) {
        const SeenProcess *before =
                process->is_zombie ? survey_find_process(triage->before, process->pid) : NULL;

        return before && before->is_zombie;
}

void check_pids(Triage *triage) {
        const Survey *survey = triage->after;
        unsigned *n_zombies = calloc(survey->n_processes + 1, sizeof(unsigned));

        FOREACH_SEEN_CGROUP(cgroup, survey)
                check_cgroup(triage, cgroup);
        if (!n_zombies)
                return;
        FOREACH_PROCESS(process, survey) {
                const SeenProcess *parent = is_lasting_zombie(triage, process)
                                                    ? survey_find_process(survey, process->parent_pid)
                                                    : NULL;

                if (parent)
                        n_zombies[parent - survey->processes]++;
        }
        FOREACH_PROCESS(parent, survey)
                if (n_zombies[parent - survey->processes] >= ZOMBIES_LEAST)
                        report(triage,
                               (Finding){
                                       .id = "zombies",
                                       .score = SCORE_WARNING,
                                       .title = "A process leaves zombies",
                                       .evidence = FORMAT(
                                               "%u of its children have exited, and each still holds a process ID.",
                                               n_zombies[parent - survey->processes]),
                                       .culprit = culprit_of_process(triage, parent),
                                       .remedy =
                                               "It has to wait for its children. Restarting it frees them; in a container, run it under an init." });
        free(n_zombies);
}
