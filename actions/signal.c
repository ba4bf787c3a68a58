/* SPDX-License-Identifier: MIT */

/* The signal action. */

#include "actions/task.h"
#include "actions/undo.h"
#include "actions/victim.h"
#include "common/base/process.h"

static Result send_signal(Task *task, int dir_fd) {
        _cleanup_close_ int pidfd = -EBADF;
        Process process = { 0 };
        Survey survey;

        if (task->scope != SCOPE_CGROUP) {
                int r = survey_take(dir_fd, (SurveyOptions){ 0 }, &survey);

                if (r < 0 || survey.n_processes == 0)
                        return result_of(r ?: -ESRCH);
                process = task->scope == SCOPE_LARGEST ? survey.largest : survey.main;
                pidfd = victim_open(&process, task->cgroup.path);
                if (pidfd < 0)
                        return result_of(pidfd);
        }
        Result result = task_record_undo(
                task, &(UndoRecord){ UNDO_SIGNAL, .signal = { task->cgroup, process, task->undo_signal } });
        if (!result_is_success(&result))
                return result;

        int r = pidfd >= 0 ? process_signal(pidfd, task->signal)
                           : signal_each_process(dir_fd, task->cgroup.path, task->signal, false);
        if (r < 0)
                ledger_remove(task->context->ledger, &task->undo_entry);
        result = result_of(r);
        result.process = process;
        result.n_processes = r > 0 ? r : 0;
        return result;
}

static int send_undo_signal(ActionContext *context, const UndoRecord *record) {
        return undo_signal(context->fs, &record->signal);
}

const TaskType task_signal = { .start = send_signal, .undo = send_undo_signal };
