/* SPDX-License-Identifier: MIT */

/* The terminate and kill actions. They are done only when the victims have really gone. */

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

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

static void add_to_attribute(int dir_fd, const char *name, uint64_t count) {
        char text[24] = "";

        fgetxattr(dir_fd, name, text, sizeof(text) - 1);
        int length = snprintf(text, sizeof(text), "%" PRIu64, text_number(text) + count);
        fsetxattr(dir_fd, name, text, length, 0);
}

/* systemd reads these when a process of the unit exits, and gives the unit the result oom-kill. */
static void mark_as_oom_kill(const Task *task, int dir_fd, const Survey *survey) {
        if (!task->is_for_memory || survey->n_sheltered > 0)
                return;
        add_to_attribute(dir_fd, "user.oomd_kill", survey->n_processes);
        add_to_attribute(dir_fd, "user.oomd_ooms", 1);
}

static Result end_process(Task *task, Process process) {
        task->pidfd = victim_open(&process, task->cgroup.path);
        return started(task->pidfd < 0 ? task->pidfd : process_signal(task->pidfd, task->signal), process);
}

/* Returns how many processes were signalled, or an error. */
static int signal_cgroup(int dir_fd, const char *path, int signal, const Survey *survey) {
        if (signal == SIGKILL && survey->n_sheltered == 0 && file_write(dir_fd, "cgroup.kill", "1") == 0)
                return (int)survey->n_processes;

        int r = signal_each_process(dir_fd, path, signal, true);
        for (unsigned round = 1; signal == SIGKILL && r > 0 && round < KILL_ROUNDS; round++)
                signal_each_process(dir_fd, path, signal, true);
        return r;
}

static Result end_cgroup(Task *task, int dir_fd, const Survey *survey) {
        mark_as_oom_kill(task, dir_fd, survey);
        task->pidfd = victim_open(&survey->largest, task->cgroup.path);
        task->newest_start_ticks = max_u64(survey->newest_start_ticks, 1);
        return started(signal_cgroup(dir_fd, task->cgroup.path, task->signal, survey), (Process){ 0 });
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

/* Returns how many processes were signalled, and adds the bytes of the others among them. */
static int signal_grower(Task *task, const Process *process, int pidfd, uint64_t *bytes) {
        char group[CGROUP_PATH_MAX] = "";
        Survey survey;

        if (process_read_cgroup(process->pid, group) < 0 || !find_oom_group(task, group))
                return process_signal(pidfd, task->signal) ?: 1;
        _cleanup_close_ int fd = cgroup_open(task->context->fs, group);
        int r = fd < 0 ? fd : survey_take(fd, (SurveyOptions){ .respect_shelter = true }, &survey);
        if (r < 0)
                return r;
        *bytes += growers_take_cgroup(&task->context->growers, task, fd);
        return signal_cgroup(fd, group, task->signal, &survey);
}

static Result end_largest_growers(Task *task, uint64_t amount_bytes) {
        Growers *growers = &task->context->growers;
        Process largest = { 0 };
        uint64_t bytes = 0;
        int n_signalled = 0, error = -ESRCH;

        for (const SeenProcess *grower;
             (n_signalled == 0 || bytes < amount_bytes) && (grower = growers_take_largest(growers, task));) {
                _cleanup_close_ int pidfd = victim_open(&grower->latest.process, task->cgroup.path);
                int r = pidfd < 0 ? pidfd : signal_grower(task, &grower->latest.process, pidfd, &bytes);

                if (r <= 0) {
                        error = r == 0 || error_is_gone(r) ? error : r;
                        continue;
                }
                if (n_signalled == 0) {
                        largest = grower->latest.process;
                        task->pidfd = take_fd(&pidfd);
                }
                n_signalled += r;
                bytes += grower->latest.bytes;
        }
        return started(n_signalled == 0 ? error : n_signalled == 1 ? 0 : n_signalled, largest);
}

static Result end_growers(Task *task, int dir_fd, SurveyOptions options, const Survey *survey) {
        Growers *growers = &task->context->growers;
        Growth growth = { 0 };
        int r;

        if (survey->n_processes == 1 && (task->look_usec == 0 || task->has_growers))
                mark_as_oom_kill(task, dir_fd, survey);
        if (task->look_usec == 0)
                return end_process_or_its_group(task, survey->largest);
        if (!task->has_growers) {
                task->has_growers = true;
                r = growers_look_first(growers, task, dir_fd, options);
                return r < 0 ? result_of(r) : task_postpone(task, task->look_usec);
        }

        r = growers_look_again(growers, task, dir_fd, options, &growth);
        if (r < 0)
                return result_of(r);
        if (growth.n_growers > 0)
                return end_largest_growers(task, task->amount_bytes);
        /* A steady process must not die in the place of one that is exempt, or has just left. */
        if (growth.sheltered_grows)
                return result_with_detail(OUTCOME_REFUSED, "its oom_score_adj exempts it");
        if (growth.exited_bytes >= (task->amount_bytes ?: survey->largest_bytes))
                return result_of(-ESRCH);
        return end_process_or_its_group(task, survey->largest);
}

/* A kill that follows a terminate is for all who were asked to leave, of whom it names the largest. */
static Result end_named(Task *task) {
        if (task->scope != SCOPE_AUTO)
                return end_process(task, task->victim);
        task->has_growers = growers_follow_up(&task->context->growers, task, &task->victim);
        return task->has_growers ? end_largest_growers(task, UINT64_MAX)
                                 : end_process_or_its_group(task, task->victim);
}

static Result choose_and_end(Task *task, int dir_fd) {
        SurveyOptions options = { .respect_shelter = true,
                                  .count_cache = task->memory.cache_bytes / 8 > pinned_bytes(&task->memory) };
        uint64_t half_bytes =
                (pinned_bytes(&task->memory) + (options.count_cache ? task->memory.cache_bytes : 0)) / 2;
        Survey survey;

        if (task->victim.pid != 0)
                return end_named(task);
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

        if (task->ends_growers)
                return end_growers(task, dir_fd, options, &survey);
        if (survey.n_processes == 1 && task->scope != SCOPE_CGROUP)
                mark_as_oom_kill(task, dir_fd, &survey);
        if (task->scope == SCOPE_MAIN || task->scope == SCOPE_LARGEST)
                return end_process(task, task->scope == SCOPE_MAIN ? survey.main : survey.largest);
        if (task->scope == SCOPE_AUTO && survey.largest_bytes > half_bytes)
                return end_process_or_its_group(task, survey.largest);
        return end_cgroup(task, dir_fd, &survey);
}

static void prepare(Task *task, const Order *order, const Frame *frame) {
        (void)frame;
        task->is_for_memory = order->context.cause == RESOURCE_MEMORY;
        task->ends_growers = order->ends_growers;
        task->look_usec = order->look_usec;
}

static Result end(Task *task, int dir_fd) {
        /* An earlier task in this place may have left rows behind. */
        if (!task->has_growers)
                growers_forget(&task->context->growers, task);
        Result result = choose_and_end(task, dir_fd);

        if (result.outcome != OUTCOME_STARTED && task->postponed_usec == 0)
                growers_forget(&task->context->growers, task);
        return result;
}

static bool has_ended(Task *task) {
        if (task->has_growers && growers_have_victim_left(&task->context->growers, task))
                return false;
        growers_forget(&task->context->growers, task);
        /* A process leaves cgroup.procs before it has given its memory back. */
        if (task->pidfd >= 0 && !process_has_exited(task->pidfd))
                return false;
        if (task->newest_start_ticks == 0)
                return true;
        _cleanup_close_ int fd = cgroup_open_exactly(task->context->fs, task->cgroup.path, task->cgroup.id);
        return fd < 0 || !any_process_started_by(fd, task->newest_start_ticks);
}

const TaskType task_end = { .prepare = prepare, .start = end, .poll = has_ended };
