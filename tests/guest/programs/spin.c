/* Keeps many threads busy. Progress is in microseconds of CPU time: how fast the emulator runs a loop differs
 * by half from one boot to the next. */
#include <pthread.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "report.h"
#include "thread.h"

#define COUNTS_PER_ROUND 1000000

static _Atomic uint64_t cpu_usec;

/* The first threads would starve the one that starts the rest. */
static pthread_barrier_t all_started;

static void *spin(__attribute__((unused)) void *userdata) {
        pthread_barrier_wait(&all_started);
        for (uint64_t counted_usec = 0;;) {
                for (volatile int count = 0; count < COUNTS_PER_ROUND; count++)
                        continue;
                uint64_t spent_usec = clock_usec(CLOCK_THREAD_CPUTIME_ID) - counted_usec;
                cpu_usec += spent_usec;
                counted_usec += spent_usec;
        }
        return NULL;
}

int main(int argc, char *argv[]) {
        uint64_t threads = 16;
        const Option options[] = {
                { "--threads", .number = &threads },
                { 0 },
        };

        options_parse(argc, argv, options);
        pthread_barrier_init(&all_started, NULL, (unsigned)threads);
        report_progress(&cpu_usec);
        for (uint64_t i = 0; i < threads; i++)
                thread_start(spin, NULL);

        for (;;)
                pause();
}
