#include "health.h"

#include <inttypes.h>
#include <stddef.h>

#include "clock.h"
#include "report.h"
#include "thread.h"

#define HISTORY_SECONDS 256

static unsigned rate;
static uint64_t allowed_usec;
static uint64_t start_usec;
static _Atomic uint64_t served;
static _Atomic unsigned on_time_by_second[HISTORY_SECONDS];

static void *report_seconds(__attribute__((unused)) void *userdata) {
        for (uint64_t second = 0;; second++) {
                uint64_t end_usec = start_usec + (second + 1) * USEC_PER_SEC;

                sleep_until_usec(end_usec + allowed_usec);
                report("end_usec=%" PRIu64 " requests=%u on_time=%u progress=%" PRIu64, end_usec, rate,
                       atomic_exchange(&on_time_by_second[second % HISTORY_SECONDS], 0),
                       atomic_load(&served));
        }
        return NULL;
}

void health_start(unsigned requests_per_second, uint64_t deadline_usec) {
        rate = requests_per_second;
        allowed_usec = deadline_usec;
        start_usec = now_usec();
        thread_start(report_seconds, NULL);
}

static uint64_t arrival_usec(uint64_t request) {
        return start_usec + request * USEC_PER_SEC / rate;
}

bool health_await(uint64_t request) {
        if (now_usec() > arrival_usec(request) + allowed_usec)
                return false;
        sleep_until_usec(arrival_usec(request));
        return true;
}

void health_count_served(uint64_t request) {
        served++;
        if (now_usec() <= arrival_usec(request) + allowed_usec)
                on_time_by_second[request / rate % HISTORY_SECONDS]++;
}
