/* SPDX-License-Identifier: MIT */
#include "sense/plausibility.h"

/* The kernel adds up time at its ticks, by a clock that is not quite ours. */
#define TICK_SLACK_USEC MSEC(20)
#define CLOCK_SLACK_FACTOR 1.1

/* A quota's wait is counted when it ends, and each CPU's other counts are handed in this late. */
#define BATCH_USEC SEC(2)

/* Several times what one CPU can do. */
#define BYTES_PER_CPU_USEC KIB(32)
#define EVENTS_PER_CPU_USEC 8

typedef struct Bounds {
        double usec;
        double cpu_usec;
        double batched_cpu_usec;
} Bounds;

static double most_growth(Counter counter, const Bounds *bounds) {
        switch (counter) {
        case COUNTER_PROBE_MEMSTALL_USEC:
        case COUNTER_PROBE_IOWAIT_USEC:
                /* Summed over any number of tasks. They only confirm a stall. */
                return (double)UINT64_MAX;
        case COUNTER_CPU_USEC:
                return bounds->cpu_usec;
        case COUNTER_CPU_THROTTLED_USEC:
                return bounds->batched_cpu_usec;
        case COUNTER_REFAULT_BYTES:
        case COUNTER_RECLAIMED_BYTES:
        case COUNTER_ACTIVATED_BYTES:
                return BYTES_PER_CPU_USEC * bounds->batched_cpu_usec;
        case COUNTER_LIMIT_HITS:
        case COUNTER_OWN_LIMIT_HITS:
                return EVENTS_PER_CPU_USEC * bounds->batched_cpu_usec;
        default:
                return bounds->usec;
        }
}

static CounterChange worse_of(CounterChange change, uint64_t before, uint64_t after, double most) {
        return (CounterChange)max_u64(change, after < before                    ? COUNTERS_FELL
                                              : (double)(after - before) > most ? COUNTERS_JUMPED
                                              : after > before                  ? COUNTERS_GREW
                                                                                : COUNTERS_UNCHANGED);
}

CounterChange counters_compare(const Cgroup *before, const Cgroup *after, uint64_t elapsed_usec,
                               unsigned n_cpus) {
        double usec = CLOCK_SLACK_FACTOR * (double)(elapsed_usec + TICK_SLACK_USEC);
        Bounds bounds = { usec, usec * n_cpus, (usec + BATCH_USEC) * n_cpus };
        CounterChange change = COUNTERS_UNCHANGED;

        for (Counter c = 0; c < COUNTER_COUNT; c++)
                change = worse_of(change, before->counters[c], after->counters[c], most_growth(c, &bounds));
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++) {
                const DiskUse *then = &before->disks[i], *now = &after->disks[i];

                /* A sum over processes falls whenever one exits. */
                if (now->device == 0 || now->device != then->device ||
                    (now->device == DEVICE_UNKNOWN && now->bytes < then->bytes))
                        continue;
                change = worse_of(change, then->bytes, now->bytes,
                                  BYTES_PER_CPU_USEC * bounds.batched_cpu_usec);
                change = worse_of(change, then->operations, now->operations,
                                  EVENTS_PER_CPU_USEC * bounds.batched_cpu_usec);
        }
        return change;
}
