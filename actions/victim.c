/* SPDX-License-Identifier: MIT */
#include "actions/victim.h"

#include <string.h>

#include "common/base/cgroupfs.h"
#include "common/base/cleanup.h"
#include "common/base/process.h"
#include "common/model/runtime_layout.h"

#define SANDBOX_OOM_SCORE_ADJ (-998)
#define GUARANTEED_OOM_SCORE_ADJ                                                                             \
        (-997) /* the kubelet gives it to a pod of another class only if that is node-critical */

static bool read_eligible(pid_t pid, ProcessStat *ret) {
        return pid != 1 && pid != getpid() && process_read_stat(pid, ret) == 0 && !ret->is_kernel_thread &&
               !ret->is_zombie;
}

static bool is_sheltered(pid_t pid) {
        char path[CGROUP_PATH_MAX];
        int adjustment;

        if (process_read_oom_score_adj(pid, &adjustment) < 0)
                return false;
        return adjustment <= SANDBOX_OOM_SCORE_ADJ ||
               (adjustment == GUARANTEED_OOM_SCORE_ADJ && process_read_cgroup(pid, path) == 0 &&
                pod_around(path).kind == RUNTIME_POD &&
                (strstr(path, "burstable") || strstr(path, "besteffort")));
}

static bool is_older(const Process *a, const Process *b) {
        return a->start_ticks != b->start_ticks ? a->start_ticks < b->start_ticks : a->pid < b->pid;
}

typedef struct Sizer {
        SurveyOptions options;
        SizedProcessVisitor visit;
        void *userdata;
} Sizer;

static int size_process(pid_t pid, void *userdata) {
        const Sizer *sizer = userdata;
        ProcessStat stat;
        Memory memory;

        if (!read_eligible(pid, &stat) || process_read_memory(pid, &memory) < 0)
                return 0;
        SizedProcess sized = {
                .process = stat.process,
                .parent_pid = stat.parent_pid,
                .is_sheltered = sizer->options.respect_shelter && is_sheltered(pid),
                .bytes = pinned_bytes(&memory) + (sizer->options.count_cache ? memory.cache_bytes : 0),
        };
        sizer->visit(&sized, sizer->userdata);
        return 0;
}

int each_sized_process(int dir_fd, SurveyOptions options, SizedProcessVisitor visit, void *userdata) {
        return cgroup_each_process(dir_fd, size_process, &(Sizer){ options, visit, userdata });
}

typedef struct Surveyor {
        Survey survey;
        pid_t largest_parent_pid;
} Surveyor;

static bool is_larger(const Surveyor *surveyor, const SizedProcess *sized) {
        const Survey *survey = &surveyor->survey;

        if (sized->parent_pid == survey->largest.pid)
                return SAME_SIZE_SHARE * sized->bytes > survey->largest_bytes;
        if (sized->process.pid == surveyor->largest_parent_pid)
                return sized->bytes >= SAME_SIZE_SHARE * survey->largest_bytes;
        return sized->bytes > survey->largest_bytes;
}

static void survey_process(const SizedProcess *sized, void *userdata) {
        Surveyor *surveyor = userdata;
        Survey *survey = &surveyor->survey;

        if (sized->is_sheltered) {
                survey->n_sheltered++;
                survey->largest_sheltered_bytes = max_u64(survey->largest_sheltered_bytes, sized->bytes);
                return;
        }
        if (survey->n_processes == 0 || is_older(&sized->process, &survey->main))
                survey->main = sized->process;
        if (survey->n_processes == 0 || is_larger(surveyor, sized)) {
                survey->largest = sized->process;
                survey->largest_bytes = sized->bytes;
                surveyor->largest_parent_pid = sized->parent_pid;
        }
        survey->newest_start_ticks = max_u64(survey->newest_start_ticks, sized->process.start_ticks);
        survey->n_processes++;
}

int survey_take(int dir_fd, SurveyOptions options, Survey *ret) {
        Surveyor surveyor = { 0 };
        int r = each_sized_process(dir_fd, options, survey_process, &surveyor);

        *ret = surveyor.survey;
        return r;
}

static int was_started_by(pid_t pid, void *userdata) {
        const uint64_t *start_ticks = userdata;
        ProcessStat stat;

        return read_eligible(pid, &stat) && stat.process.start_ticks <= *start_ticks && !is_sheltered(pid);
}

bool any_process_started_by(int dir_fd, uint64_t start_ticks) {
        return cgroup_each_process(dir_fd, was_started_by, &start_ticks) > 0;
}

int victim_open(const Process *process, const char *path) {
        _cleanup_close_ int pidfd = process_open(process);
        char home[CGROUP_PATH_MAX];

        if (pidfd < 0)
                return pidfd;
        int r = process_read_cgroup(process->pid, home);
        if (r < 0)
                return r;
        return path_is_within(home, path) ? take_fd(&pidfd) : -ESRCH;
}

typedef struct Round {
        const char *path;
        int signal;
        bool respect_shelter;
        int n_signalled;
        int error;
} Round;

static int signal_process(pid_t pid, void *userdata) {
        Round *round = userdata;
        ProcessStat stat;

        if (!read_eligible(pid, &stat) || (round->respect_shelter && is_sheltered(pid)))
                return 0;
        _cleanup_close_ int pidfd = victim_open(&stat.process, round->path);
        int r = pidfd < 0 ? pidfd : process_signal(pidfd, round->signal);
        if (r == 0)
                round->n_signalled++;
        else if (!error_is_gone(r))
                round->error = r;
        return 0;
}

int signal_each_process(int dir_fd, const char *path, int signal, bool respect_shelter) {
        Round round = { .path = path, .signal = signal, .respect_shelter = respect_shelter, .error = -ESRCH };
        int r = cgroup_each_process(dir_fd, signal_process, &round);

        return round.n_signalled > 0 ? round.n_signalled : r < 0 ? r : round.error;
}
