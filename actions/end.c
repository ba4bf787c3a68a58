/* SPDX-License-Identifier: MIT */

/* The terminate and kill actions. They are done only when the victims have really gone. */

#include <signal.h>
#include <string.h>

#include "actions/task.h"
#include "actions/victim.h"
#include "common/base/file.h"
#include "common/base/process.h"

/* Without cgroup.kill, a process can fork while the list is being walked. */
#define KILL_ROUNDS 3

/* Narrows `group`, the victim's cgroup, to the outermost one within the target that asks to die whole. */
static bool find_oom_group(const Task *task, char group[CGROUP_PATH_MAX]) {
        size_t length = 0;
        char path[CGROUP_PATH_MAX];

        memcpy(path, group, sizeof(path));
        for (; path[0] && path_is_within(path, task->cgroup.path); *strrchr(path, '/') = '\0') {
                _cleanup_close_ int fd = cgroup_open(task->context->fs, path);
                uint64_t flag = 0;

                if (fd >= 0 && file_read_number(fd, "memory.oom.group", &flag) == 0 && flag)
                        length = strlen(path);
        }
        group[length] = '\0';
        return length > 0;
}

static Result started(int error, Process process) {
        Result result = result_of(error);

        if (error >= 0)
                result.outcome = OUTCOME_STARTED;
        result.process = process;
        result.n_processes = error > 0 ? error : 0;
        return result;
}

static Result end_process(Task *task, Process process) {
        task->pidfd = victim_open(&process, task->cgroup.path);
        return started(task->pidfd < 0 ? task->pidfd : process_signal(task->pidfd, task->signal), process);
}

static Result end_cgroup(Task *task, int dir_fd, const Survey *survey) {
        int r;

        task->pidfd = victim_open(&survey->largest, task->cgroup.path);
        task->newest_start_ticks = max_u64(survey->newest_start_ticks, 1);
        if (task->signal == SIGKILL && survey->n_sheltered == 0 &&
            file_write(dir_fd, "cgroup.kill", "1") == 0) {
                r = (int)survey->n_processes;
        } else {
                r = signal_each_process(dir_fd, task->cgroup.path, task->signal, true);
                for (unsigned round = 1; task->signal == SIGKILL && r > 0 && round < KILL_ROUNDS; round++)
                        signal_each_process(dir_fd, task->cgroup.path, task->signal, true);
        }
        return started(r, (Process){ 0 });
}

static bool is_present(const Process *process) {
        _cleanup_close_ int pidfd = process_open(process);

        return pidfd >= 0;
}

static Result end_process_or_its_group(Task *task, Process process) {
        CgroupRef group = { 0 };
        Survey survey;

        if (process_read_cgroup(process.pid, group.path) < 0 || !find_oom_group(task, group.path) ||
            !is_present(&process))
                return end_process(task, process);
        _cleanup_close_ int fd = cgroup_open(task->context->fs, group.path);
        int r = fd < 0 ? fd : survey_take(fd, (SurveyOptions){ .respect_shelter = true }, &survey);
        if (r < 0)
                return result_of(r);
        group.id = cgroup_id_of(fd);
        task->cgroup = group;
        /* The process is what leads a later kill to this group, and not to the whole target. */
        Result result = end_cgroup(task, fd, &survey);
        result.process = process;
        return result;
}

static Result end(Task *task, int dir_fd) {
        SurveyOptions options = { .respect_shelter = true,
                                  .count_cache = task->memory.cache_bytes / 8 > pinned_bytes(&task->memory) };
        uint64_t half_bytes =
                (pinned_bytes(&task->memory) + (options.count_cache ? task->memory.cache_bytes : 0)) / 2;
        Survey survey;

        if (task->victim.pid != 0)
                return task->scope == SCOPE_AUTO ? end_process_or_its_group(task, task->victim)
                                                 : end_process(task, task->victim);
        int r = survey_take(dir_fd, options, &survey);
        if (r == 0 && survey.n_processes + survey.n_sheltered == 0 && cgroup_is_too_deep(dir_fd))
                return task->signal == SIGKILL
                               ? started(file_write(dir_fd, "cgroup.kill", "1"), (Process){ 0 })
                               : result_with_detail(OUTCOME_UNAVAILABLE, "its processes are nested too deep");
        if (r < 0 || survey.n_processes + survey.n_sheltered == 0)
                return result_of(r ?: -ESRCH);
        /* Its small neighbours must not die in its place. */
        if (survey.n_processes == 0 ||
            (task->scope != SCOPE_CGROUP && survey.largest_sheltered_bytes > half_bytes))
                return result_with_detail(OUTCOME_REFUSED, "its oom_score_adj exempts it");

        if (task->scope == SCOPE_MAIN || task->scope == SCOPE_LARGEST)
                return end_process(task, task->scope == SCOPE_MAIN ? survey.main : survey.largest);
        if (task->scope == SCOPE_AUTO && survey.largest_bytes > half_bytes)
                return end_process_or_its_group(task, survey.largest);
        return end_cgroup(task, dir_fd, &survey);
}

static bool has_ended(Task *task) {
        /* A process leaves cgroup.procs before it has given its memory back. */
        if (task->pidfd >= 0 && !process_has_exited(task->pidfd))
                return false;
        if (task->newest_start_ticks == 0)
                return true;
        _cleanup_close_ int fd = cgroup_open_exactly(task->context->fs, task->cgroup.path, task->cgroup.id);
        return fd < 0 || !any_process_started_by(fd, task->newest_start_ticks);
}

const TaskType task_end = { .start = end, .poll = has_ended };
