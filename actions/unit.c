/* SPDX-License-Identifier: MIT */

/* The unit action. The helper process talks to systemd. */

#include <stdio.h>
#include <string.h>

#include "actions/task.h"

static void prepare(Task *task, const Order *order, const Frame *frame) {
        const Action *action = order->action;
        HelperRequest *request = &task->helper_work->request;

        request->kind = HELPER_UNIT_VERB;
        request->verb = action->verb;
        request->invocation.timeout_usec = action->timeout_usec;
        snprintf(request->path, sizeof(request->path), "%s", task->cgroup.path);
        if (!action->unit)
                return;

        /* It is the named unit that would be stopped, so that is what the guard has to pass. */
        snprintf(request->unit, sizeof(request->unit), "%s%s", action->unit,
                 strchr(action->unit, '.') ? "" : ".service");
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                const char *path = frame->cgroups[slot].path;

                if (action->verb != UNIT_START && strcmp(path_unit_name(path), request->unit) == 0 &&
                    path_is_system_unit(path))
                        task->cgroup = cgroup_ref(&frame->cgroups[slot]);
        }
}

static Result pass(Task *task, int dir_fd) {
        (void)dir_fd;
        if (!task->helper_work->request.unit[0] && !path_is_system_unit(task->cgroup.path))
                return result_with_detail(OUTCOME_UNAVAILABLE,
                                          "it is not a unit of the system's service manager");
        return result_of(0);
}

const TaskType task_unit = { .prepare = prepare, .start = pass, .goes_to_helper = true };
