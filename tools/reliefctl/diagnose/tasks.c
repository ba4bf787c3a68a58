/* SPDX-License-Identifier: MIT */

/* Tasks in uninterruptible sleep. */

#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

static const struct {
        const char *id;
        unsigned least;
        double score;
        const char *what;
        const char *remedy;
} kinds[ACTIVITY_HIDDEN] = {
        [ACTIVITY_DISK] = { "blocked-on-disk", 4, 35, "a disk",
                            "If no disk is found busy, look for a suspended or failing one in \"journalctl -k\"." },
        [ACTIVITY_NETWORK_FS] = { "blocked-on-network-fs", 1, 65, "a network file system",
                                  "Check the file server and the way to it; \"findmnt -t nfs,nfs4,cifs,ceph,fuse\" lists the mounts." },
        [ACTIVITY_LOCK] = { "blocked-on-lock", 2, 40, "a lock in the kernel",
                            "Look in /proc/PID/stack for which: a frozen file system, or a file or folder that all of them use." },
        [ACTIVITY_MEMORY] = { "blocked-on-memory", 2, 35, "memory",
                              "Free some memory, or raise the limit that they have reached." },
};

static double blocked_threads(const Triage *triage, const SeenProcess *process, const void *activity) {
        (void)triage;
        return process->n_threads[*(const Activity *)activity];
}

void check_tasks(Triage *triage) {
        for (Activity activity = ACTIVITY_DISK; activity < ACTIVITY_HIDDEN; activity++) {
                unsigned count = triage->n_threads[activity];

                if (count < kinds[activity].least)
                        continue;
                Culprit culprit = culprit_by_processes(triage, blocked_threads, &activity, 0);
                report(triage, (Finding){
                                       .id = kinds[activity].id,
                                       .score = kinds[activity].score,
                                       .title = FORMAT("Tasks are blocked on %s", kinds[activity].what),
                                       .evidence = FORMAT("%u in state D at both looks, as in %s().", count,
                                                          ESCAPED(culprit.process->blocked_in)),
                                       .culprit = culprit,
                                       .remedy = kinds[activity].remedy,
                               });
        }
}
