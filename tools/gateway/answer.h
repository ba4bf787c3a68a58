/* SPDX-License-Identifier: MIT */
#pragma once

/* How a request went, and telling reliefd or the log of it. */

#include "tools/gateway/uplink.h"

/* In the words of the link's "result" message. */
typedef struct Answer {
        const char *outcome;
        char detail[RESULT_DETAIL_MAX];
} Answer;

Answer answer_of(const char *outcome, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define ANSWER_DONE ((Answer){ .outcome = "done" })

bool answer_is_done(const Answer *answer);

bool is_order(const json_t *message);

/* Does nothing for a message that is not an order. */
void answer_order(unsigned uplink, const json_t *message, const Answer *answer);

/* Logs a failure that nobody waits to hear of, unless it is the same as the last. */
typedef struct Grievance {
        char detail[RESULT_DETAIL_MAX];
} Grievance;
void grievance_note(Grievance *last, const char *what, const Answer *answer);
