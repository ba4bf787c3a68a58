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

extern const TaskType task_signal, task_end, task_reclaim, task_exec, task_unit, task_alert;

typedef enum TaskState {
        TASK_QUEUED, /* until the helper has room */
        TASK_STARTING,
        TASK_POLLING,
        TASK_AT_HELPER,
} TaskState;

/* Apart from the task, so that a crowd of other tasks leaves this much memory untouched. */
typedef struct HelperWork {
        HelperRequest request;
        Invocation undo_command;
        bool has_reply;
        HelperReply reply;
} HelperWork;

struct Task {
        ActionContext *context; /* NULL: a free entry */
        const TaskType *type;
        TaskState state;
        uint64_t due_usec;
        Task *next_queued;
        Job job;
        uint32_t token;
        Memory memory;
        Scope scope;
        int signal;
        int undo_signal;
        Process victim;
        uint64_t amount_bytes;
        bool is_routine;         /* it belongs to no incident */
        HelperWork *helper_work; /* if it goes to the helper */
        atomic_bool cancelled;

        bool has_undo;
        uint32_t undo_id;
        LedgerEntry undo_entry; /* set by task_record_undo() */

        uint64_t postponed_usec; /* set by task_postpone() */
        Result result;

        /* Of an ending. */
        int pidfd;                   /* the victim's, or that of the largest process */
        uint64_t newest_start_ticks; /* 0 unless the whole cgroup was signalled */
        bool is_for_memory;
        bool ends_growers;
        bool has_growers; /* it has rows in their table */
        uint64_t look_usec;
        Job release_job;

        CgroupRef cgroup;
};

/* On a worker, before the change is made. */
static inline Result task_record_undo(Task *task, const UndoRecord *record) {
        return result_of_recording(
                task->has_undo ? ledger_add(task->context->ledger, record, &task->undo_entry) : 0);
}

/* For start() to return if it has changed nothing, and is to be called again after this long. */
static inline Result task_postpone(Task *task, uint64_t usec) {
        task->postponed_usec = usec;
        return result_of(-EAGAIN);
}
