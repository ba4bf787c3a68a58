/* SPDX-License-Identifier: MIT */
#pragma once

#include <time.h>

#include "common/model/units.h"

static inline uint64_t clock_now_usec(void) {
        struct timespec now;

        clock_gettime(CLOCK_MONOTONIC, &now);
        return SEC(now.tv_sec) + (uint64_t)now.tv_nsec / 1000;
}
