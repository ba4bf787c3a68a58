/* SPDX-License-Identifier: MIT */
#include "actions/executor.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/model/effect.h"

#define EXIT_POLL_USEC MSEC(50)
#define STOP_TIMEOUT_USEC SEC(3)

/* By then policy has moved on, and a victim that ignores SIGTERM would be polled for ever. */
#define EXIT_POLL_MAX_USEC MINUTES(10)

static const TaskType *const task_types[ACTION_TYPE_COUNT] = {
        [ACTION_RECLAIM] = &task_reclaim, [ACTION_SIGNAL] = &task_signal, [ACTION_TERMINATE] = &task_end,
        [ACTION_KILL] = &task_end,        [ACTION_EXEC] = &task_exec,     [ACTION_UNIT] = &task_unit,
};

int executor_start(Executor *executor, const Cgroupfs *fs, Ledger *ledger, const Config *config,
                   int helper_fd) {
        ActionContext *context = &executor->context;

        context->fs = fs;
        context->ledger = ledger;
        context->helper_fd = helper_fd;
        executor->undos.context = context;
        guard_init(&context->guard, fs, config);
        return worker_start(&context->writer, "writer") ?: worker_start(&context->reclaimer, "reclaimer");
}

static void cancel_reclaim(Executor *executor) {
        for (Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++)
                if (task->context && task->type->reclaims)
                        task->cancelled = true;
        worker_interrupt(&executor->context.reclaimer);
}

void executor_call_off(Executor *executor) {
        for (Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++)
                task->cancelled = true;
        worker_interrupt(&executor->context.reclaimer);
}

bool executor_stop(Executor *executor) {
        cancel_reclaim(executor);
        int writer = worker_stop(&executor->context.writer, STOP_TIMEOUT_USEC);
        return worker_stop(&executor->context.reclaimer, STOP_TIMEOUT_USEC) == 0 && writer == 0;
}

static void task_finish(Task *task, const Result *result) {
        Executor *executor = container_of(task->context, Executor, context);

        context_post(task->context, task->token, result);
        if (task->undo_entry.size != 0)
                pending_undos_add(&executor->undos,
                                  (UndoEntry){ .undo_id = task->undo_id,
                                               .type = task->type,
                                               .recipient = { task->cgroup.id, result->process.pid },
                                               .entry = task->undo_entry });
        close_and_clear(&task->pidfd);
        task->context = NULL;
}

static void task_run(Job *job) {
        Task *task = container_of(job, Task, job);

        if (task->started) {
                if (task->type->poll(task))
                        task->result.outcome = OUTCOME_DONE;
                return;
        }
        if (task->cancelled && !task->type->reclaims) {
                task->result = result_with_detail(OUTCOME_UNAVAILABLE, "an operator called it off");
                return;
        }
        _cleanup_close_ int fd = guard_open(&task->context->guard, &task->cgroup);
        task->result = fd < 0 ? result_of(fd) : task->type->start(task, fd);
}

/* A victim in D state, or one that gets no CPU, would keep its memory for as long as that lasts. */
static void release_memory(Job *job) {
        /* This thread's other work must not take the CPU from a sufferer; this is what it waits for. */
        setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
        process_release_memory(container_of(job, Task, release_job)->pidfd);
        setpriority(PRIO_PROCESS, gettid(), 0);
}

static void hand_to_helper(Task *task) {
        task->request.id = task->token;
        int r = helper_send(task->context->helper_fd, &task->request);

        task->due_usec = clock_now_usec() + task->request.invocation.timeout_usec + HELPER_GRACE_USEC;
        if (r < 0) {
                Result result =
                        result_with_detail(OUTCOME_UNAVAILABLE, "the helper process: %s", error_text(r));

                ledger_remove(task->context->ledger, &task->undo_entry);
                task_finish(task, &result);
        }
}

static void task_ran(Job *job) {
        Task *task = container_of(job, Task, job);

        if (task->result.outcome == OUTCOME_DONE && task->type->goes_to_helper) {
                hand_to_helper(task);
        } else if (task->result.outcome == OUTCOME_STARTED) {
                if (!task->started) {
                        context_post(task->context, task->token, &task->result);
                        if (task->signal == SIGKILL && task->pidfd >= 0)
                                worker_submit(&task->context->reclaimer, &task->release_job);
                }
                task->started = true;
                task->due_usec = clock_now_usec() +
                                 max_u64(EXIT_POLL_USEC, (clock_now_usec() - task->result.at_usec) / 10);
        } else if (task->release_job.busy) {
                /* The pidfd is still in use, so the task stays; policy need not wait for that. */
                context_post(task->context, task->token, &task->result);
                task->token = 0;
                task->due_usec = clock_now_usec() + EXIT_POLL_USEC;
        } else {
                task_finish(task, &task->result);
        }
}

static void task_follow(Task *task, uint64_t now_usec) {
        if (!task->context || task->job.busy || now_usec < task->due_usec)
                return;
        if (task->type->goes_to_helper) {
                Result result = result_with_detail(OUTCOME_FAILED, "the helper process did not answer");
                task_finish(task, &result);
        } else if (now_usec - task->result.at_usec > EXIT_POLL_MAX_USEC && !task->release_job.busy) {
                task->token = 0;
                task_finish(task, &task->result);
        } else {
                worker_submit(&task->context->writer, &task->job);
        }
}

static Task *vacant_task(Executor *executor) {
        Task *oldest = NULL;

        for (Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++) {
                if (!task->context)
                        return task;
                if (task->started && !task->job.busy && !task->release_job.busy &&
                    (!oldest || task->result.at_usec < oldest->result.at_usec))
                        oldest = task;
        }
        /* Victims that never exit must not keep the next one from being ended. */
        if (oldest)
                close_and_clear(&oldest->pidfd);
        return oldest;
}

static Result task_begin(Executor *executor, const Order *order, const Frame *frame) {
        const Action *action = order->action;
        const TaskType *type = task_types[action->type];
        ActionContext *context = &executor->context;

        Task *task = vacant_task(executor);
        if (!task)
                return result_with_detail(OUTCOME_UNAVAILABLE, "too many actions are under way");
        if (action_effects(action) & EFFECT_ENDS)
                cancel_reclaim(executor);

        *task = (Task){
                .context = context,
                .type = type,
                .job = { .run = task_run, .done = task_ran },
                .release_job = { .run = release_memory },
                .token = order->token,
                .cgroup = cgroup_ref(&frame->cgroups[order->slot]),
                .memory = frame->cgroups[order->slot].memory,
                .scope = order->scope,
                .signal = action->signal,
                .undo_signal = action->undo_signal,
                .victim = order->victim,
                .amount_bytes = order->amount_bytes,
                .has_undo = action_has_undo(action),
                .undo_id = order->undo_id,
                .pidfd = -EBADF,
        };
        if (type->prepare)
                type->prepare(task, order, frame);
        worker_submit(type->reclaims ? &context->reclaimer : &context->writer, &task->job);
        return result_of(0);
}

void executor_apply(Executor *executor, const Frame *frame, const Decisions *decisions) {
        claims_reconcile(&executor->claims, &executor->context, frame, decisions);
        pending_undos_reconcile(&executor->undos, decisions);
        for (Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++)
                task_follow(task, clock_now_usec());
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders;
             order++) {
                if (!task_types[order->action->type])
                        continue;
                Result result = task_begin(executor, order, frame);
                if (!result_is_success(&result))
                        context_post(&executor->context, order->token, &result);
        }
}

void executor_take_reply(Executor *executor, const HelperReply *reply) {
        if (reply->kind == HELPER_UNDO_COMMAND) {
                pending_undos_take_reply(&executor->undos, reply);
                return;
        }
        for (Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++) {
                if (!task->context || task->job.busy || task->token != reply->id)
                        continue;
                Result result = result_with_detail(reply->result < 0 ? OUTCOME_FAILED : OUTCOME_DONE, "%s",
                                                   reply->detail);
                result.at_usec = task->result.at_usec;
                task_finish(task, &result);
        }
}

uint64_t executor_deadline_usec(const Executor *executor) {
        uint64_t deadline_usec = min_u64(claims_deadline_usec(&executor->claims),
                                         pending_undos_deadline_usec(&executor->undos));

        for (const Task *task = executor->tasks; task < executor->tasks + TASKS_MAX; task++)
                if (task->context && !task->job.busy)
                        deadline_usec = min_u64(deadline_usec, task->due_usec);
        return executor->context.n_results > 0 ? 0 : deadline_usec;
}

unsigned executor_take_results(Executor *executor, Result results[RESULTS_MAX]) {
        ActionContext *context = &executor->context;
        unsigned count = min_u64(context->n_results, RESULTS_MAX);

        memcpy(results, context->results, count * sizeof(Result));
        context->n_results -= count;
        memmove(context->results, context->results + count, context->n_results * sizeof(Result));
        return count;
}
