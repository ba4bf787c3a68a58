/* SPDX-License-Identifier: MIT */

/* The exec action. The helper process runs the command. */

#include "actions/command.h"
#include "actions/task.h"

static void prepare(Task *task, const Order *order, const Frame *frame) {
        const Action *action = order->action;
        Event event = order->context;

        (void)frame;
        event.reason = REASON_OK;
        task->helper_work->request.kind = HELPER_COMMAND;
        invocation_init(&task->helper_work->request.invocation, action->command, action->timeout_usec,
                        &event);
        event.type = EVENT_RELEASED;
        if (task->has_undo)
                invocation_init(&task->helper_work->undo_command, action->undo_command, action->timeout_usec,
                                &event);
}

static Result record_undo(Task *task, int dir_fd) {
        (void)dir_fd;
        return task_record_undo(task,
                                &(UndoRecord){ UNDO_COMMAND, .command = task->helper_work->undo_command });
}

static int send_undo_command(ActionContext *context, const UndoRecord *record) {
        HelperRequest request = { .kind = HELPER_UNDO_COMMAND, .invocation = record->command };

        return helper_send(context->helper_fd, &request) < 0 ? -EAGAIN : 0;
}

const TaskType task_exec = {
        .prepare = prepare, .start = record_undo, .undo = send_undo_command, .goes_to_helper = true
};
