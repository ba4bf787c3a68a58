/* SPDX-License-Identifier: MIT */
#pragma once

/* What all actions share: their threads, the ledger, the guard, and the results on their way to policy. */

#include "actions/enabled_controllers.h"
#include "actions/growers.h"
#include "actions/guard.h"
#include "actions/write_watch.h"
#include "common/base/worker.h"

/* The helper runs 32 requests at a time. More would wait in its socket, with their time limits running. */
#define HELPER_TASKS_MAX 22
#define HELPER_UNDO_COMMANDS_MAX 8
#define HELPER_GRACE_USEC SEC(10) /* on top of a request's own timeout */

#define TASKS_MAX (2 * ORDERS_MAX)

/* STARTED and DONE for everything at once. */
#define RESULTS_QUEUED_MAX (2 * (CLAIMS_MAX + STANDING_CLAIMS_MAX + TASKS_MAX))

typedef struct ActionContext {
        const Cgroupfs *fs;
        Ledger *ledger;
        Guard guard;
        WriteWatch write_watch;
        Worker writer;    /* writes that return at once */
        Worker reclaimer; /* those that reclaim memory in the writer's time, or wait for a disk */
        int helper_fd;
        unsigned n_results;
        Result results[RESULTS_QUEUED_MAX];
        Growers growers;
        EnabledControllers enabled_controllers;
} ActionContext;

/* Each deadline costs a frame, so the members of a crowd share theirs. */
static inline uint64_t next_tick_usec(uint64_t after_usec, uint64_t period_usec) {
        return (after_usec / period_usec + 1) * period_usec;
}

CgroupRef cgroup_ref(const Cgroup *cgroup);

/* The result that an error, or 0, amounts to, as of now. */
Result result_of(int error);
Result result_with_detail(Outcome outcome, const char *format, ...) _printf_(2, 3);

/* The same, of a failure that may be the ledger's. */
Result result_of_recording(int error);

static inline bool result_is_success(const Result *result) {
        return result->outcome == OUTCOME_STARTED || result->outcome == OUTCOME_DONE;
}

/* On the loop. Token 0 asks for no result. */
void context_post(ActionContext *context, uint32_t token, const Result *result);
