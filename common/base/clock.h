/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>

#include "common/model/units.h"

static inline uint64_t clock_read_usec(clockid_t clock) {
        struct timespec now;

        clock_gettime(clock, &now);
        return SEC(now.tv_sec) + (uint64_t)now.tv_nsec / 1000;
}

static inline uint64_t clock_now_usec(void) {
        return clock_read_usec(CLOCK_MONOTONIC);
}
