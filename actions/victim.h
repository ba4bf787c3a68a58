/* SPDX-License-Identifier: MIT */
#pragma once

/* The processes of a target: which one an action is for, and signalling them. Nothing here allocates.
 * PID 1, reliefd and kernel threads are never among them. A process that the kernel's OOM killer is told
 * to leave alone, as a pod's sandbox is, counts as sheltered. */

#include "common/model/frame.h"

/* A child that has just been forked looks as large as the parent whose pages it shares. */
#define SAME_SIZE_SHARE 0.95

typedef struct Survey {
        Process main;    /* the oldest */
        Process largest; /* that is not sheltered, if shelter counts */
        uint64_t largest_bytes;
        uint64_t largest_sheltered_bytes;
        uint64_t newest_start_ticks;
        unsigned n_processes;
        unsigned n_sheltered; /* not in n_processes */
} Survey;

typedef struct SurveyOptions {
        bool respect_shelter;
        bool count_cache;
} SurveyOptions;

typedef struct SizedProcess {
        Process process;
        int32_t parent_pid;
        bool is_sheltered; /* if shelter counts */
        uint64_t bytes;
} SizedProcess;

typedef void (*SizedProcessVisitor)(const SizedProcess *process, void *userdata);
int each_sized_process(int dir_fd, SurveyOptions options, SizedProcessVisitor visit, void *userdata);

int survey_take(int dir_fd, SurveyOptions options, Survey *ret);

/* Whether a process that is not sheltered, and was started by then, is still there. */
bool any_process_started_by(int dir_fd, uint64_t start_ticks);

/* A pidfd, if it is still that process and still within the cgroup; else -ESRCH. */
int victim_open(const Process *process, const char *path);

/* Returns how many were signalled; or an error, if that is none. */
int signal_each_process(int dir_fd, const char *path, int signal, bool respect_shelter);
