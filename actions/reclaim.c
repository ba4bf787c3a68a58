/* SPDX-License-Identifier: MIT */

/* The reclaim action. */

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "actions/task.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"

#define RECLAIM_TIME_MAX_USEC SEC(5)

/* Reclaim slows the workload while it lasts. Outside an incident it is done in pieces with rests between
 * them, so that no request meets more than one. */
#define ROUTINE_PIECES 64
#define PIECE_LEAST_BYTES KIB(128) /* the kernel's own batch */
#define REST_PER_WORK 2
#define REST_MOST_USEC MSEC(50)

static uint64_t piece_bytes(const Task *task) {
        return task->is_routine ? min_u64(max_u64(task->amount_bytes / ROUTINE_PIECES, PIECE_LEAST_BYTES),
                                          RECLAIM_STEP_BYTES)
                                : RECLAIM_STEP_BYTES;
}

static Result reclaim(Task *task, int dir_fd) {
        uint64_t deadline_usec = clock_now_usec() + RECLAIM_TIME_MAX_USEC, done_bytes = 0;
        Result result = result_of(0);
        int r = 0;

        if (faccessat(dir_fd, "memory.reclaim", F_OK, 0) < 0)
                return result_with_detail(OUTCOME_UNAVAILABLE,
                                          "memory.reclaim needs Linux 5.19 and the memory controller");
        while (done_bytes < task->amount_bytes && r == 0 && !task->cancelled &&
               clock_now_usec() < deadline_usec) {
                uint64_t step_bytes = min_u64(task->amount_bytes - done_bytes, piece_bytes(task)),
                         start_usec = clock_now_usec();
                char amount[24];

                snprintf(amount, sizeof(amount), "%" PRIu64, step_bytes);
                r = file_write(dir_fd, "memory.reclaim", amount);
                done_bytes += r == 0 ? step_bytes : 0;
                if (task->is_routine)
                        usleep(min_u64(REST_PER_WORK * (clock_now_usec() - start_usec), REST_MOST_USEC));
        }
        /* EAGAIN: there was less to take than was asked for. */
        if (r < 0 && r != -EAGAIN && r != -EINTR)
                return result_of(r);

        Text detail = TEXT_IN(result.detail);
        text_add(&detail, "at least ");
        text_add_bytes(&detail, done_bytes);
        return result;
}

static void prepare(Task *task, const Order *order, const Frame *frame) {
        (void)frame;
        task->is_routine = order->context.incident == 0;
}

/* Outside an incident it must not take the CPU from the workload. It is no lower than other work either:
 * until the write ends, removing that cgroup blocks all others. */
static Result start(Task *task, int dir_fd) {
        int nice = getpriority(PRIO_PROCESS, 0);

        if (!task->is_routine || nice >= 0)
                return reclaim(task, dir_fd);
        setpriority(PRIO_PROCESS, 0, 0);
        Result result = reclaim(task, dir_fd);
        setpriority(PRIO_PROCESS, 0, nice);
        return result;
}

const TaskType task_reclaim = { .prepare = prepare, .start = start, .reclaims = true };
