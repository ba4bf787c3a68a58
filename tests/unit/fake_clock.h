/* SPDX-License-Identifier: MIT */
#pragma once

/* For one file of a program that is linked with --wrap=clock_gettime. Time passes only when the test says so.
 */

#include <time.h>

#include "common/model/units.h"

static uint64_t fake_clock_usec = SEC(9000);

int read_fake_clock(clockid_t clock, struct timespec *ret) __asm__("__wrap_clock_gettime");

int read_fake_clock(clockid_t clock, struct timespec *ret) {
        uint64_t usec = clock == CLOCK_THREAD_CPUTIME_ID ? 0 : fake_clock_usec;

        *ret = (struct timespec){ (time_t)(usec / SEC(1)), (long)(usec % SEC(1) * 1000) };
        return 0;
}
