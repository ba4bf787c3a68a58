/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/scratch.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "tools/reliefctl/output.h"

#define NAME_PREFIX "reliefctl-doctor-"
#define BEAT_USEC MSEC(2)
#define START_TIMEOUT_USEC SEC(10)

static Pulse *own_pulse;

/* Of a doctor that was killed. */
static int remove_leftover(int parent_fd, const char *name, void *userdata) {
        (void)userdata;
        if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) == 0 &&
            kill((pid_t)text_number(name + strlen(NAME_PREFIX)), 0) < 0)
                unlinkat(parent_fd, name, AT_REMOVEDIR);
        return 0;
}

int scratch_init(Scratch *scratch) {
        scratch->pulse = mmap(NULL, sizeof(Pulse), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        snprintf(scratch->path, sizeof(scratch->path), "/" NAME_PREFIX "%d", getpid());
        cgroup_each_child(scratch->fs.fd, remove_leftover, NULL);
        file_read(scratch->fs.fd, "cgroup.subtree_control", scratch->controllers,
                  sizeof(scratch->controllers));
        if (scratch->pulse == MAP_FAILED || mkdirat(scratch->fs.fd, scratch->path + 1, 0755) < 0)
                return or_errno(-1);
        scratch->fd = cgroup_open(&scratch->fs, scratch->path);
        return scratch->fd < 0 ? scratch->fd : 0;
}

void scratch_deinit(Scratch *scratch) {
        scratch_empty(scratch);
        close(scratch->fd);
        unlinkat(scratch->fs.fd, scratch->path + 1, AT_REMOVEDIR);
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (!text_has_word(scratch->controllers, resource_names[resource]))
                        file_write(scratch->fs.fd, "cgroup.subtree_control",
                                   FORMAT("-%s", resource_names[resource]));
}

static void count_signal(int signal) {
        (void)signal;
        own_pulse->n_signals++;
}

static void keep_to_first_cpu(void) {
        cpu_set_t cpus;
        int first = 0;

        if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
                return;
        while (!CPU_ISSET(first, &cpus))
                first++;
        CPU_ZERO(&cpus);
        CPU_SET(first, &cpus);
        sched_setaffinity(0, sizeof(cpus), &cpus);
}

static _Noreturn void live(Scratch *scratch, pid_t parent_pid, bool spins) {
        own_pulse = scratch->pulse;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGUSR1, count_signal);
        if (spins) {
                keep_to_first_cpu();
                setpriority(PRIO_PROCESS, 0, PRIO_MAX);
        }
        while (getppid() == parent_pid) {
                own_pulse->n_beats++;
                if (!spins)
                        usleep(BEAT_USEC);
        }
        _exit(EXIT_SUCCESS);
}

int scratch_spawn(Scratch *scratch, bool spins) {
        pid_t parent_pid = getpid(), pid = or_errno(fork());

        if (pid == 0)
                live(scratch, parent_pid, spins);
        if (pid < 0)
                return pid;
        scratch->pids[scratch->n_pids++] = pid;
        return file_write(scratch->fd, "cgroup.procs", FORMAT("%d", pid))
                       ?: scratch_beats(scratch, START_TIMEOUT_USEC) ? 0
                                                                     : -ETIMEDOUT;
}

void scratch_empty(Scratch *scratch) {
        while (scratch->n_pids > 0) {
                kill(scratch->pids[--scratch->n_pids], SIGKILL);
                waitpid(scratch->pids[scratch->n_pids], NULL, 0);
        }
}

bool scratch_beats(const Scratch *scratch, uint64_t within_usec) {
        uint64_t n_beats = scratch->pulse->n_beats, deadline_usec = clock_now_usec() + within_usec;

        while (scratch->pulse->n_beats == n_beats && clock_now_usec() < deadline_usec)
                usleep(BEAT_USEC);
        return scratch->pulse->n_beats != n_beats;
}
