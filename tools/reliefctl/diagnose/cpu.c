/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/checks.h"
#include "tools/reliefctl/diagnose/culprit.h"

/* The columns of /proc/stat. */
enum {
        USER = 1,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        STEAL,
        COLUMNS
};

typedef struct Load {
        double shares[COLUMNS];
        double busy;
        unsigned cpu;
} Load;

static Load load_of(const Triage *triage, const char *line) {
        const char *before = matching_line(triage->before->files[FILE_STAT], line, 0);
        Load load = { .cpu = text_number(line + strlen("cpu")) };
        double ticks = 0;

        for (unsigned column = USER; column < COLUMNS; column++)
                ticks += load.shares[column] =
                        (double)less_by(word_number(line, column), word_number(before, column));
        for (unsigned column = USER; column < COLUMNS && ticks > 0; column++) {
                load.shares[column] /= ticks;
                load.busy += column == IDLE || column == IOWAIT || column == STEAL ? 0 : load.shares[column];
        }
        return load;
}

static void check_saturation(Triage *triage, const Load *all) {
        double pressure = triage->pressure[RESOURCE_CPU];

        if (all->busy < 0.9 && (all->busy < 0.7 || pressure < 0.25))
                return;
        Culprit culprit = culprit_by_total(triage, TOTAL_CPU_USEC, all->busy * SEC(triage->n_cpus));
        report(triage,
               (Finding){
                       .id = "cpu-saturated",
                       .score = 35 + 60 * pressure,
                       .is_hostwide = true,
                       .title = "The CPUs are full",
                       .evidence = FORMAT(
                               "%.0f%% busy (user %.0f%%, system %.0f%%), with %u tasks ready for %u CPUs. Some task waited for one %.0f%% of the time.",
                               percent(all->busy), percent(all->shares[USER] + all->shares[NICE]),
                               percent(all->shares[SYSTEM]), triage->n_threads[ACTIVITY_RUNNING],
                               triage->n_cpus, percent(pressure)),
                       .culprit = culprit,
                       .sufferer = sufferer_of(triage, RESOURCE_CPU, &culprit),
                       .remedy = "Give it a lower CPUWeight= or a CPUQuota=, run fewer threads, or add CPUs.",
               });
}

static void check_kinds_of_time(Triage *triage, const Load *all, const Load *most_interrupted) {
        if (all->shares[SYSTEM] >= 0.3 && all->shares[SYSTEM] > all->shares[USER] + all->shares[NICE])
                report(triage,
                       (Finding){
                               .id = "cpu-system",
                               .score = SCORE_WARNING,
                               .is_hostwide = true,
                               .title = "Much CPU time goes to the kernel",
                               .evidence = FORMAT("System %.0f%%, against user %.0f%%.",
                                                  percent(all->shares[SYSTEM]),
                                                  percent(all->shares[USER] + all->shares[NICE])),
                               .culprit = culprit_by_total(triage, TOTAL_SYSTEM_USEC,
                                                           all->shares[SYSTEM] * SEC(triage->n_cpus)),
                               .remedy =
                                       "Look for many small system calls, forks or page faults, with \"perf top\".",
                       });
        if (all->shares[SOFTIRQ] >= 0.15 || most_interrupted->shares[SOFTIRQ] >= 0.5)
                report(triage,
                       (Finding){
                               .id = "cpu-softirq",
                               .score = 30 + 40 * most_interrupted->shares[SOFTIRQ],
                               .is_hostwide = true,
                               .title = "Much CPU time goes to soft interrupts",
                               .evidence = FORMAT("%.0f%% of all CPUs, and %.0f%% of CPU %u.",
                                                  percent(all->shares[SOFTIRQ]),
                                                  percent(most_interrupted->shares[SOFTIRQ]),
                                                  most_interrupted->cpu),
                               .remedy =
                                       "This is mostly packets: see /proc/softirqs, and spread them with RSS, RPS or irqbalance.",
                       });
        if (all->shares[STEAL] >= 0.1)
                report(triage,
                       (Finding){
                               .id = "cpu-steal",
                               .score = 40 + 100 * all->shares[STEAL],
                               .is_hostwide = true,
                               .title = "The hypervisor is taking CPU time away",
                               .evidence =
                                       FORMAT("%.0f%% of the time was stolen.", percent(all->shares[STEAL])),
                               .remedy =
                                       "The cause is outside this machine: check its CPU credits, or have it moved or resized.",
                       });
}

static double use_of_cpu(const Triage *triage, const SeenProcess *process, const void *cpu) {
        double usec = process_rate(triage, process, TOTAL_CPU_USEC);

        /* One that uses several is not the one that a single CPU holds back. */
        return process->last_cpu == *(const unsigned *)cpu && usec < 1.5 * SEC(1) ? usec : 0;
}

static void check_hot_core(Triage *triage, const Load *all, const Load *busiest) {
        double others_busy =
                triage->n_cpus > 1 ? (all->busy * triage->n_cpus - busiest->busy) / (triage->n_cpus - 1) : 1;

        if (busiest->busy >= 0.9 && others_busy < 0.5)
                report(triage,
                       (Finding){
                               .id = "cpu-hot-core",
                               .score = 30 + 40 * triage->pressure[RESOURCE_CPU],
                               .is_hostwide = true,
                               .title = "One CPU is full while the others have room",
                               .evidence = FORMAT("CPU %u is %.0f%% busy, and the others %.0f%%.",
                                                  busiest->cpu, percent(busiest->busy), percent(others_busy)),
                               .culprit = culprit_by_processes(triage, use_of_cpu, &busiest->cpu, SEC(1)),
                               .remedy =
                                       "One thread or an affinity is the limit, so more CPUs will not help: spread the work.",
                       });
}

static void check_quotas(Triage *triage) {
        FOREACH_SEEN_CGROUP(cgroup, triage->after) {
                double periods = cgroup_rate(triage, cgroup, TOTAL_PERIODS),
                       throttled = cgroup_rate(triage, cgroup, TOTAL_THROTTLED_PERIODS);

                if (throttled == 0 || throttled < 0.25 * periods)
                        continue;
                report(triage,
                       (Finding){
                               .id = "cpu-quota",
                               .score = 30 + 0.3 * percent(throttled / periods),
                               .title = "A workload has used up its CPU quota",
                               .evidence = FORMAT(
                                       "It was stopped in %.0f%% of its periods, at %.0f%% of one CPU.",
                                       percent(throttled / periods),
                                       100 * cgroup_rate(triage, cgroup, TOTAL_CPU_USEC) / SEC(1)),
                               .culprit = culprit_in_cgroup(triage, cgroup->path, TOTAL_CPU_USEC),
                               .remedy =
                                       "Raise its CPUQuota= or CPU limit, unless that is meant. \"reliefctl status\" shows whether reliefd set it.",
                       });
        }
}

void check_cpu(Triage *triage) {
        Load all = { 0 }, busiest = { 0 }, most_interrupted = { 0 };

        FOREACH_LINE(line, triage->after->files[FILE_STAT]) {
                if (strncmp(line, "cpu", 3) != 0)
                        continue;
                Load load = load_of(triage, line);
                if (line[3] == ' ') {
                        all = load;
                        continue;
                }
                if (load.busy > busiest.busy)
                        busiest = load;
                if (load.shares[SOFTIRQ] > most_interrupted.shares[SOFTIRQ])
                        most_interrupted = load;
        }
        check_saturation(triage, &all);
        check_kinds_of_time(triage, &all, &most_interrupted);
        check_hot_core(triage, &all, &busiest);
        check_quotas(triage);
}
