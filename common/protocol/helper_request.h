/* SPDX-License-Identifier: MIT */
#pragma once

/* Work for the helper process: one HelperRequest a packet, and one HelperReply to each. */

#include <sys/socket.h>

#include "common/base/cleanup.h"
#include "common/model/decisions.h"

#define UNIT_NAME_MAX 256
#define ENVIRONMENT_BYTES_MAX 1536

/* Two lists of strings, each string ended by a NUL. */
typedef struct Invocation {
        uint64_t timeout_usec;
        uint32_t words_size;
        uint32_t environment_size;
        char words[COMMAND_BYTES_MAX];
        char environment[ENVIRONMENT_BYTES_MAX];
} Invocation;

typedef enum HelperRequestKind {
        HELPER_COMMAND,
        HELPER_UNDO_COMMAND,
        HELPER_UNIT_VERB,
        HELPER_ALERT,
        HELPER_HAS_WATCHDOG,
        HELPER_ENABLE_IO,
        HELPER_FIND_LOG_SENDER,
} HelperRequestKind;

typedef struct HelperRequest {
        HelperRequestKind kind;
        uint64_t id; /* the sender's own */
        char path[CGROUP_PATH_MAX];
        char unit[UNIT_NAME_MAX]; /* empty: the unit that `path` is */
        UnitVerb verb;
        LogPlace log_place;
        Invocation invocation; /* its timeout is that of any request */
} HelperRequest;

typedef struct HelperReply {
        HelperRequestKind kind;
        uint64_t id;
        int result;         /* -errno, or the answer */
        uint64_t cgroup_id; /* of the log sender; 0: there is none */
        char detail[RESULT_DETAIL_MAX];
} HelperReply;

static inline int helper_send(int helper_fd, const HelperRequest *request) {
        int r = or_errno(send(helper_fd, request, sizeof(*request), MSG_DONTWAIT | MSG_NOSIGNAL));

        return r < 0 ? r : 0;
}
