/* SPDX-License-Identifier: MIT */
#pragma once

/* Writing to the journal can block, so a thread does it. When its queue is full, entries are counted and
 * dropped. */

#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/model/decisions.h"
#include "common/model/targets.h"

#define REPORTS_MAX (2 * EVENTS_MAX)

typedef struct Report {
        Job job;
        void *owner;
        int priority; /* negative for an event */
        unsigned n_dropped_before;
        union {
                Event event;
                char line[LOG_LINE_MAX];
        };
} Report;

typedef struct Reporter {
        Worker worker;
        unsigned n_waiting;
        unsigned n_dropped_lately;
        uint64_t n_dropped;
        Report reports[REPORTS_MAX];
        TargetStore targets;
} Reporter;

/* Takes over the log too. The reporter must be all zeroes. */
int reporter_start(Reporter *reporter);

/* Does not wait long for a journal that is stalled. */
void reporter_stop(Reporter *reporter);

/* Passes over a minor event. Does not allocate. */
void reporter_tell(Reporter *reporter, const Event *event);
