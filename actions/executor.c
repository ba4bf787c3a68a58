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
#define HELPER_RETRY_USEC MSEC(50)
#define STOP_TIMEOUT_USEC SEC(3)

/* By then policy has moved on, and a victim that ignores SIGTERM would be polled for ever. */
#define EXIT_POLL_MAX_USEC MINUTES(10)

#define FOREACH_TASK(task, executor)                                                                         \
        for (Task * (task) = (executor)->tasks; (task) < (executor)->tasks + (executor)->n_tasks; (task)++)

static const TaskType *const task_types[ACTION_TYPE_COUNT] = {
        [ACTION_RECLAIM] = &task_reclaim, [ACTION_SIGNAL] = &task_signal, [ACTION_TERMINATE] = &task_end,
        [ACTION_KILL] = &task_end,        [ACTION_EXEC] = &task_exec,     [ACTION_UNIT] = &task_unit,
        [ACTION_ALERT] = &task_alert,
};

int executor_start(Executor *executor, const Cgroupfs *fs, Ledger *ledger, const Config *config,
                   int helper_fd) {
        ActionContext *context = &executor->context;

        context->fs = fs;
        context->ledger = ledger;
        context->helper_fd = helper_fd;
        executor->undos.context = context;
        write_watch_open(&context->write_watch);
        claims_init(&executor->claims, context);
        ledger_upkeep_init(&executor->upkeep, &executor->claims);
        guard_init(&context->guard, fs, config);
        return worker_start(&context->writer, "writer") ?: worker_start(&context->reclaimer, "reclaimer");
}

static void cancel_reclaim(Executor *executor) {
        FOREACH_TASK(task, executor)
                if (task->context && task->type->reclaims)
                        task->cancelled = true;
        worker_interrupt(&executor->context.reclaimer);
}

bool executor_stop(Executor *executor) {
        cancel_reclaim(executor);
        int writer = worker_stop(&executor->context.writer, STOP_TIMEOUT_USEC);
        if (writer == 0)
                close_and_clear(&executor->context.write_watch.fd);
        return worker_stop(&executor->context.reclaimer, STOP_TIMEOUT_USEC) == 0 && writer == 0;
}

static Result called_off(void) {
        return result_with_detail(OUTCOME_UNAVAILABLE, "an operator called it off");
}

static void admit_queued(Executor *executor) {
        while (executor->first_queued && executor->n_at_helper < HELPER_TASKS_MAX) {
                Task *task = executor->first_queued;

                executor->first_queued = task->next_queued;
                executor->n_at_helper++;
                task->state = TASK_STARTING;
                worker_submit(&executor->context.writer, &task->job);
        }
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
        if (task->type->goes_to_helper && task->state != TASK_QUEUED) {
                executor->n_at_helper--;
                admit_queued(executor);
        }
}

void executor_call_off(Executor *executor) {
        Result result = called_off();

        for (; executor->first_queued; executor->first_queued = executor->first_queued->next_queued)
                task_finish(executor->first_queued, &result);
        FOREACH_TASK(task, executor)
                task->cancelled = true;
        worker_interrupt(&executor->context.reclaimer);
}

static void hand_to_helper(Task *task) {
        int r = helper_send(task->context->helper_fd, &task->helper_work->request);

        if (r >= 0)
                return;
        ledger_remove(task->context->ledger, &task->undo_entry);
        task->result = r == -EAGAIN ? task_postpone(task, HELPER_RETRY_USEC)
                                    : result_with_detail(OUTCOME_UNAVAILABLE, "the helper process: %s",
                                                         error_text(r));
}

static void task_run(Job *job) {
        Task *task = container_of(job, Task, job);

        task->postponed_usec = 0;
        if (task->state == TASK_POLLING) {
                if (task->type->poll(task))
                        task->result.outcome = OUTCOME_DONE;
                return;
        }
        if (task->cancelled && !task->type->reclaims) {
                task->result = called_off();
                return;
        }
        _cleanup_close_ int fd = guard_open(&task->context->guard, &task->cgroup);
        task->result = fd < 0 ? result_of(fd) : task->type->start(task, fd);
        if (task->result.outcome == OUTCOME_DONE && task->type->goes_to_helper)
                hand_to_helper(task);
}

/* A victim in D state, or one that gets no CPU, would keep its memory for as long as that lasts. */
static void release_memory(Job *job) {
        /* This thread's other work must not take the CPU from a sufferer; this is what it waits for. */
        setpriority(PRIO_PROCESS, gettid(), PRIO_MIN);
        process_release_memory(container_of(job, Task, release_job)->pidfd);
        setpriority(PRIO_PROCESS, gettid(), 0);
}

static void finish_if_answered(Task *task) {
        const HelperReply *reply = &task->helper_work->reply;

        if (task->state != TASK_AT_HELPER || !task->helper_work->has_reply)
                return;
        Result result =
                result_with_detail(reply->result < 0 ? OUTCOME_FAILED : OUTCOME_DONE, "%s", reply->detail);
        result.at_usec = task->result.at_usec;
        task_finish(task, &result);
}

static void task_ran(Job *job) {
        Task *task = container_of(job, Task, job);
        uint64_t now_usec = clock_now_usec();

        if (task->postponed_usec != 0) {
                task->due_usec = task->result.at_usec + task->postponed_usec;
        } else if (task->result.outcome == OUTCOME_DONE && task->type->goes_to_helper) {
                task->state = TASK_AT_HELPER;
                task->due_usec =
                        now_usec + task->helper_work->request.invocation.timeout_usec + HELPER_GRACE_USEC;
                /* A quick command's reply can reach the loop before this news does. */
                finish_if_answered(task);
        } else if (task->result.outcome == OUTCOME_STARTED) {
                if (task->state != TASK_POLLING) {
                        context_post(task->context, task->token, &task->result);
                        if (task->signal == SIGKILL && task->pidfd >= 0)
                                worker_submit(&task->context->reclaimer, &task->release_job);
                }
                task->state = TASK_POLLING;
                task->due_usec =
                        next_tick_usec(now_usec + (now_usec - task->result.at_usec) / 10, EXIT_POLL_USEC);
        } else if (task->release_job.busy) {
                /* The pidfd is still in use, so the task stays; policy need not wait for that. */
                context_post(task->context, task->token, &task->result);
                task->token = 0;
                task->due_usec = next_tick_usec(now_usec, EXIT_POLL_USEC);
        } else {
                task_finish(task, &task->result);
        }
}

static bool task_waits_for_time(const Task *task) {
        return task->context && task->state != TASK_QUEUED && !task->job.busy;
}

static void task_follow(Task *task, uint64_t now_usec) {
        if (!task_waits_for_time(task) || now_usec < task->due_usec)
                return;
        if (task->state == TASK_AT_HELPER) {
                Result result = result_with_detail(OUTCOME_FAILED, "the helper process did not answer");
                task_finish(task, &result);
        } else if (task->state == TASK_POLLING && now_usec - task->result.at_usec > EXIT_POLL_MAX_USEC &&
                   !task->release_job.busy) {
                task->token = 0;
                task_finish(task, &task->result);
        } else {
                worker_submit(&task->context->writer, &task->job);
        }
}

/* Victims that never exit, and commands that are slow, must not keep the next victim from being ended. */
static Task *vacant_task(Executor *executor, const TaskType *type) {
        unsigned n_for_helper = 0;
        Task *vacant = NULL, *oldest = NULL;

        FOREACH_TASK(task, executor) {
                if (!task->context && !type->goes_to_helper)
                        return task;
                if (!task->context)
                        vacant = vacant ?: task;
                else if (task->type->goes_to_helper)
                        n_for_helper++;
                else if (task->state == TASK_POLLING && !task->job.busy && !task->release_job.busy &&
                         (!oldest || task->result.at_usec < oldest->result.at_usec))
                        oldest = task;
        }
        if (type->goes_to_helper && n_for_helper >= TASKS_MAX - MEMBERS_MAX)
                return NULL;
        if (vacant || executor->n_tasks < TASKS_MAX)
                return vacant ?: &executor->tasks[executor->n_tasks++];
        if (oldest)
                close_and_clear(&oldest->pidfd);
        return oldest;
}

static void task_begin(Executor *executor, const Order *order, const Frame *frame) {
        const Action *action = order->action;
        const TaskType *type = task_types[action->type];
        ActionContext *context = &executor->context;
        Task *task = vacant_task(executor, type);

        if (!task) {
                Result result = result_with_detail(OUTCOME_UNAVAILABLE, "too many actions are under way");
                context_post(context, order->token, &result);
                return;
        }
        *task = (Task){
                .context = context,
                .type = type,
                .state = type->goes_to_helper ? TASK_QUEUED : TASK_STARTING,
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
        if (type->goes_to_helper) {
                task->helper_work = &executor->helper_work[task - executor->tasks];
                *task->helper_work = (HelperWork){ .request.id = ++executor->last_request_id };
                *(executor->first_queued ? &executor->last_queued->next_queued : &executor->first_queued) =
                        task;
                executor->last_queued = task;
        }
        if (type->prepare)
                type->prepare(task, order, frame);
        if (task->state == TASK_STARTING)
                worker_submit(type->reclaims ? &context->reclaimer : &context->writer, &task->job);
}

void executor_apply(Executor *executor, const Frame *frame, const Decisions *decisions) {
        const Order *orders_end = decisions->orders + decisions->n_orders;
        uint64_t now_usec = clock_now_usec();
        unsigned effects = 0;

        claims_reconcile(&executor->claims, frame, decisions);
        while (executor->n_tasks > 0 && !executor->tasks[executor->n_tasks - 1].context)
                executor->n_tasks--;
        for (const Order *order = decisions->orders; order < orders_end; order++)
                effects |= action_effects(order->action);
        if (effects & EFFECT_ENDS)
                cancel_reclaim(executor);
        FOREACH_TASK(task, executor)
                task_follow(task, now_usec);
        pending_undos_reconcile(&executor->undos, decisions);
        for (const Order *order = decisions->orders; order < orders_end; order++)
                if (task_types[order->action->type])
                        task_begin(executor, order, frame);
        admit_queued(executor);
        ledger_upkeep_advance(&executor->upkeep, now_usec);
}

void executor_take_reply(Executor *executor, const HelperReply *reply) {
        if (reply->kind == HELPER_UNDO_COMMAND) {
                pending_undos_take_reply(&executor->undos, reply);
                return;
        }
        FOREACH_TASK(task, executor) {
                if (task->context && task->helper_work && task->helper_work->request.id == reply->id) {
                        task->helper_work->reply = *reply;
                        task->helper_work->has_reply = true;
                        finish_if_answered(task);
                        return;
                }
        }
}

void executor_take_alarm(Executor *executor) {
        write_watch_take_alarm(&executor->context.write_watch);
        claims_take_alarm(&executor->claims);
        ledger_upkeep_take_alarm(&executor->upkeep);
}

uint64_t executor_deadline_usec(const Executor *executor) {
        if (executor->context.n_results > 0)
                return 0;
        uint64_t deadline_usec = min_u64(claims_deadline_usec(&executor->claims),
                                         pending_undos_deadline_usec(&executor->undos));

        deadline_usec = min_u64(deadline_usec, ledger_upkeep_deadline_usec(&executor->upkeep));

        for (unsigned i = 0; i < executor->n_tasks; i++)
                if (task_waits_for_time(&executor->tasks[i]))
                        deadline_usec = min_u64(deadline_usec, executor->tasks[i].due_usec);
        return deadline_usec;
}

unsigned executor_take_results(Executor *executor, Result results[RESULTS_MAX]) {
        ActionContext *context = &executor->context;
        unsigned count = min_u64(context->n_results, RESULTS_MAX);

        memcpy(results, context->results, count * sizeof(Result));
        context->n_results -= count;
        memmove(context->results, context->results + count, context->n_results * sizeof(Result));
        return count;
}
