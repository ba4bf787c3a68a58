/* SPDX-License-Identifier: MIT */
#pragma once

/* Facts about a process, from files of /proc that never wait for its mmap lock. Nothing here allocates;
 * failures are -errno. */

#include <sys/types.h>

#include "common/model/frame.h"

typedef struct ProcessStat {
        Process process;
        pid_t parent_pid;
        bool is_kernel_thread;
        bool is_zombie; /* with no thread left running */
        char state;
        unsigned n_threads;
        unsigned last_cpu;
        uint64_t children_faults;
        uint64_t major_faults;
        uint64_t user_ticks;
        uint64_t system_ticks;
        uint64_t resident_pages;
} ProcessStat;

int process_parse_stat(const char *text, ProcessStat *ret);
int process_read_stat(pid_t pid, ProcessStat *ret);
int process_read_memory(pid_t pid, Memory *ret);
int process_read_disk_use(pid_t pid, DiskUse *ret);
int process_read_oom_score_adj(pid_t pid, int *ret);
int process_read_cgroup(pid_t pid, char ret[CGROUP_PATH_MAX]);

/* Those for the process as a whole; bit 0 is signal 1. None if it cannot be read. */
uint64_t process_pending_signals(pid_t pid);

/* A pidfd for this very process, or -ESRCH. */
int process_open(const Process *process);
int process_signal(int pidfd, int signal);
bool process_has_exited(int pidfd);

/* Frees a killed process's memory in the caller's time. May block. */
int process_release_memory(int pidfd);
