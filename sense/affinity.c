/* SPDX-License-Identifier: MIT */
#include "sense/affinity.h"

#include <sched.h>
#include <time.h>

#define SAMPLE_PROCESSES 64
#define RUNNER_DIVISOR 20    /* of the busiest process's CPU time */
#define KERNEL_CPUS_MAX 8192 /* the kernel refuses a mask that is shorter than its own */

typedef struct Sample {
        ProcessTimes *times;
        ProcessTime used[SAMPLE_PROCESSES]; /* since the last look; all of its time at the first */
        unsigned n_processes;
        uint64_t most_usec;
        uint64_t most_recent_usec; /* of the processes that were looked at before */
} Sample;

/* By its clock, because /proc/PID/stat waits for a process that is in exec. */
static int take_process(pid_t pid, void *userdata) {
        Sample *sample = userdata;
        struct timespec time;
        clockid_t clock;

        /* One in another PID namespace is listed as 0. */
        if (pid <= 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) < 0)
                return 0;
        ProcessTime *last = &sample->times->entries[pid % PROCESS_TIMES_MAX];
        uint64_t total_usec = SEC(time.tv_sec) + (uint64_t)time.tv_nsec / 1000, used_usec = total_usec;

        if (last->pid == pid && last->cpu_usec <= total_usec) {
                used_usec -= last->cpu_usec;
                sample->most_recent_usec = max_u64(sample->most_recent_usec, used_usec);
        }
        *last = (ProcessTime){ pid, total_usec };
        sample->most_usec = max_u64(sample->most_usec, used_usec);
        sample->used[sample->n_processes++] = (ProcessTime){ pid, used_usec };
        return sample->n_processes == SAMPLE_PROCESSES;
}

static int take_line(const char *line, void *userdata) {
        return take_process((pid_t)text_number(line), userdata);
}

static void add_allowed_cpus(CpuSet *cpus, pid_t pid) {
        CpuSet allowed[KERNEL_CPUS_MAX / CPUS_MAX];

        if (sched_getaffinity(pid, sizeof(allowed), (cpu_set_t *)allowed) == 0)
                cpu_set_merge(cpus, &allowed[0]);
}

bool affinity_read(ProcessTimes *times, Folder *folder, bool stands_for_subtree, CpuSet *ret) {
        Sample sample = { .times = times };

        /* Not through the cache: the kernel keeps a walk's place for as long as this file is open. */
        file_each_line(folder_fd(folder), "cgroup.procs", take_line, &sample);
        if (sample.n_processes == 0 && stands_for_subtree)
                cgroup_each_process(folder_fd(folder), take_process, &sample);
        if (sample.most_usec == 0)
                return false;
        *ret = (CpuSet){ 0 };
        for (unsigned i = 0; i < sample.n_processes; i++)
                if (sample.used[i].cpu_usec > (sample.most_recent_usec ?: sample.most_usec) / RUNNER_DIVISOR)
                        add_allowed_cpus(ret, sample.used[i].pid);
        return true;
}
