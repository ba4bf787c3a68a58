/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread for one kind of request, behind a bounded queue, so that no slow server delays another kind. */

#include "common/base/worker.h"
#include "tools/gateway/uplink.h"

/* In the words of the link's "result" message. */
typedef struct Answer {
        const char *outcome;
        char detail[RESULT_DETAIL_MAX];
} Answer;

Answer answer_of(const char *outcome, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define ANSWER_DONE ((Answer){ .outcome = "done" })

bool answer_is_done(const Answer *answer);

/* Does nothing for a message that is not an order. */
void answer_order(unsigned uplink, const json_t *message, const Answer *answer);

/* Logs a failure that nobody waits to hear of, unless it is the same as the last. */
typedef struct Grievance {
        char detail[RESULT_DETAIL_MAX];
} Grievance;
void grievance_note(Grievance *last, const char *what, const Answer *answer);

typedef struct Lane {
        const char *name;
        Answer (*run)(const json_t *settings, const json_t *message); /* on the lane's thread */
        void (*done)(const json_t *message, const Answer *answer);    /* optional; on the loop */
        unsigned n_queued;
        bool is_started;
        Worker worker;
} Lane;

/* Neither the settings nor the message may change afterwards. An order is answered, whatever becomes of it.
 */
void lane_submit(Lane *lane, json_t *settings, json_t *message);
