/* SPDX-License-Identifier: MIT */
#pragma once

/* Carries out policy's decisions without blocking the loop that calls it, and gathers the results. */

#include "actions/ledger_upkeep.h"
#include "actions/pending_undos.h"
#include "actions/task.h"

typedef struct Executor {
        ActionContext context;
        PendingUndos undos;
        Claims claims;
        LedgerUpkeep upkeep;

        Task *first_queued;
        Task *last_queued;
        unsigned n_at_helper; /* or on their way there */
        uint64_t last_request_id;

        unsigned n_tasks; /* all beyond these are free */
        Task tasks[TASKS_MAX];
        HelperWork helper_work[TASKS_MAX];
} Executor;

/* The executor must be all zeroes. Call worker_collect() on its two workers when they ask. */
int executor_start(Executor *executor, const Cgroupfs *fs, Ledger *ledger, const Config *config,
                   int helper_fd);

/* Stops the workers. What is in force stays in the ledger. False if one is stuck in the kernel. */
bool executor_stop(Executor *executor);

/* Drops the orders that are still waiting for a thread or for the helper, and cuts a reclaim short. */
void executor_call_off(Executor *executor);

/* Leaves the orders that go out through a socket, to services or to the gateway, to its caller. */
void executor_apply(Executor *executor, const Frame *frame, const Decisions *decisions);
void executor_take_reply(Executor *executor, const HelperReply *reply);

/* When the descriptor of the context's write watch can be read. */
void executor_take_alarm(Executor *executor);

/* When it next needs executor_apply(): 0 if results are waiting. */
uint64_t executor_deadline_usec(const Executor *executor);

/* Moves the oldest results into `results`, and returns how many. */
unsigned executor_take_results(Executor *executor, Result results[RESULTS_MAX]);
