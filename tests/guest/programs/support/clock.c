#include "clock.h"

#include <errno.h>

#define NSEC_PER_USEC 1000

uint64_t clock_usec(clockid_t clock) {
        struct timespec time;

        clock_gettime(clock, &time);
        return (uint64_t)time.tv_sec * USEC_PER_SEC + (uint64_t)time.tv_nsec / NSEC_PER_USEC;
}

uint64_t now_usec(void) {
        return clock_usec(CLOCK_MONOTONIC);
}

void sleep_until_usec(uint64_t usec) {
        struct timespec time = {
                .tv_sec = (time_t)(usec / USEC_PER_SEC),
                .tv_nsec = (long)(usec % USEC_PER_SEC * NSEC_PER_USEC),
        };

        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
                continue;
}
