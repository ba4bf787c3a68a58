/* SPDX-License-Identifier: MIT */
#pragma once

/* A thread for one kind of request, behind a bounded queue, so that no slow server delays another kind. */

#include "common/base/worker.h"
#include "tools/gateway/answer.h"

typedef struct RequestQueue {
        const char *name;
        Answer (*run)(const json_t *settings, const json_t *message); /* on the queue's thread */
        void (*done)(const json_t *message, const Answer *answer);    /* optional; on the loop */
        unsigned n_queued;
        bool is_started;
        Worker worker;
} RequestQueue;

/* Neither the settings nor the message may change afterwards. An order is answered, whatever becomes of it.
 */
void request_queue_submit(RequestQueue *queue, json_t *settings, json_t *message);
