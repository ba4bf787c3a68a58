/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup that floods a log, whose writes are charged to journald or to a runtime. The helper process
 * finds it. */

#include "common/protocol/helper_request.h"

/* Starts as zeroes. */
typedef struct LogSender {
        uint64_t asked_usec;
        uint64_t next_request_usec;
        uint64_t cgroup_id;
        uint64_t expiry_usec;
        Slot slot; /* where it was last found */
} LogSender;

/* At most once a second, and one request at a time, so that it never crowds out an action. */
void log_sender_request(LogSender *sender, LogPlace place, int helper_fd, uint64_t now_usec);
void log_sender_take_reply(LogSender *sender, const HelperReply *reply, uint64_t now_usec);

/* SLOT_ROOT if none is known. */
Slot log_sender_slot(LogSender *sender, const Frame *frame);
