/* Keeps many threads busy. Progress is in rounds of a counting loop. */
#include <pthread.h>
#include <unistd.h>

#include "options.h"
#include "report.h"
#include "thread.h"

#define COUNTS_PER_ROUND 100000

static _Atomic uint64_t rounds;

/* The first threads would starve the one that starts the rest. */
static pthread_barrier_t all_started;

static void *spin(__attribute__((unused)) void *userdata) {
        pthread_barrier_wait(&all_started);
        for (;;) {
                for (volatile int count = 0; count < COUNTS_PER_ROUND; count++)
                        continue;
                rounds++;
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
        report_progress(&rounds);
        for (uint64_t i = 0; i < threads; i++)
                thread_start(spin, NULL);

        for (;;)
                pause();
}
