/* SPDX-License-Identifier: MIT */
#pragma once

/* A runtime stops a container by a signal to its first process, and does not thaw what it has not frozen
 * itself. So a frozen container is watched for such a signal. Nothing here allocates. */

#include "common/model/frame.h"

typedef struct StopWatch {
        int32_t pid;              /* 0: it is no container */
        uint64_t earlier_signals; /* pending already when it was frozen */
} StopWatch;

StopWatch stop_watch_begin(int dir_fd, const char *path);
bool stop_is_requested(const StopWatch *watch);
