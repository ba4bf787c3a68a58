/* SPDX-License-Identifier: MIT */
#pragma once

/* An order being carried out. It is a copy, since a reload may free the configuration meanwhile. */

#include "actions/context.h"

typedef struct Task Task;

/* Each type of action that is carried out once has one of these, in a file of its own. */
typedef struct TaskType {
        /* Optional. On the loop: takes what else it needs from the order and the frame. */
        void (*prepare)(Task *task, const Order *order, const Frame *frame);
        /* On a worker, once the guard has passed the cgroup. */
        Result (*start)(Task *task, int dir_fd);
        /* After STARTED, on the writer, until it returns true. */
        bool (*poll)(Task *task);
        /* On the writer: takes back what start() recorded. Returns -EAGAIN to be called again. */
        int (*undo)(ActionContext *context, const UndoRecord *record);
        bool reclaims;
        bool goes_to_helper; /* after start() has succeeded */
} TaskType;

extern const TaskType task_signal, task_end, task_reclaim, task_exec, task_unit;

struct Task {
        ActionContext *context; /* NULL: a free entry */
        const TaskType *type;
        Job job;
        uint32_t token;
        CgroupRef cgroup;
        Memory memory;
        Scope scope;
        int signal;
        int undo_signal;
        Process victim;
        uint64_t amount_bytes;
        HelperRequest request;
        atomic_bool cancelled;

        bool has_undo;
        Invocation undo_command;
        LedgerEntry undo_entry; /* set by task_record_undo() */
        uint32_t undo_id;

        Result result;
        bool started;
        uint64_t due_usec;

        /* Of an ending. */
        int pidfd;                   /* the victim's, or that of the largest process */
        uint64_t newest_start_ticks; /* 0 unless the whole cgroup was signalled */
        Job release_job;
};

/* On a worker, before the change is made. */
static inline Result task_record_undo(Task *task, const UndoRecord *record) {
        int r = task->has_undo ? ledger_add(task->context->ledger, record, &task->undo_entry) : 0;

        return r == -ENOSPC ? result_with_detail(OUTCOME_UNAVAILABLE, "the undo ledger is full")
                            : result_of(r);
}
