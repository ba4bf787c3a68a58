/* SPDX-License-Identifier: MIT */
#pragma once

/* Every constant of the policy. */

#include "common/model/units.h"

/* Three proportions, by which all else is compared. */
#define NEGLIGIBLE 0.1 /* a part this small changes nothing */
#define HALF 0.5       /* two measures of one thing agree; a part is as large as the rest */
#define MOST 0.75      /* a part stands for the whole; a figure that fell to this has really fallen */

/* Sampling. */
#define TICK_IDLE_USEC SEC(2)
#define TICK_CALM_USEC MSEC(500)    /* while nothing is about to be decided, or longer: */
#define CALM_CPU_SHARE 0.01         /* of one CPU: the most that sampling then takes */
#define TICK_HOLDING_USEC MSEC(250) /* while a stall may be next or still lasts, or longer: */
#define ROUTINE_CPU_SHARE 0.02
#define TICK_USEC MSEC(100)
#define TICK_FAST_USEC MSEC(20)
#define FILL_BYTES_PER_SEC_PER_CPU GIB(1) /* headroom must not cross a threshold unseen at this pace */
#define FILL_CPUS_MAX 8                   /* more hardly fault pages in faster */
#define FAST_SAMPLING_USEC SEC(3)
#define RATE_FADE_USEC MSEC(300) /* rates are of about this long */
#define EVIDENCE_USEC MSEC(130)  /* of faded time, which is two ticks: less is noise */

/* Patience. */
#define SETTLE_USEC MSEC(1500)      /* a first impression may be wrong */
#define FREEZE_TIMEOUT_USEC SEC(3)  /* one task in the kernel can delay a freeze for ever */
#define RECENT_USEC SEC(10)         /* reclaim, disk use, jobs and exits all pause for less than this */
#define RETRY_USEC SEC(30)          /* a step that did not take is left alone for this long */
#define MEMORY_USEC MINUTES(1)      /* what is older says little about now */
#define TELL_AGAIN_USEC MINUTES(10) /* of a dismissal */
#define STRIKES 2                   /* checks in a row that undo a step: one alone may be a burst */
#define RELAPSES_MAX 4              /* each doubles the calm that is needed */

/* Memory. */
#define MEMORY_MOVE_SHARE 0.03    /* of RAM: a change that stands out from a host's breathing */
#define AMPLE_FREE_SHARE 0.2      /* of RAM: with less free, memory that is taken may stall someone */
#define DANGER_USEC SEC(20)       /* left: enough to ask a process to leave, wait, and kill it */
#define HURRY_USEC MSEC(500)      /* left: enough only to kill */
#define GROWTH_NOTCHES 16         /* growth shows in this many parts of the kernel's reserve */
#define GROWTH_LEAST_BYTES KIB(4) /* a page: a smaller growth or loss has faded */

/* The controller of disk and CPU budgets. */
#define CUT_FACTOR 0.5             /* while the sufferer stalls */
#define ADD_SHARE 0.15             /* of the capacity, while it is calm */
#define FILL_SHARE 0.8             /* of a disk, or of a rule's threshold: nearer to full, a queue builds */
#define PROBE_AFTER_CALMS 6        /* times release-after: then it eases with no room in sight */
#define DISK_START_SHARE 0.6       /* of the capacity: the rest drains the queue */
#define BACKLOG_DRAIN_USEC SEC(20) /* a slower write limit blocks the file system's journal */
#define WRITE_LEAST_BYTES_PER_SEC MIB(1) /* any disk does more, though it shows none until a request ends */
#define WRITER_CACHE_USEC SEC(1)    /* of the disk's work: a throttled writer may dirty a fifth of this */
#define SMALL_REQUEST_BYTES KIB(16) /* a limit on operations is for requests smaller than this */
#define CPU_HOG_SHARE 0.65          /* any job takes less than this of the CPUs while it starts */
#define CPU_LEAST_SHARE 0.05        /* of one CPU: the kernel's least quota */

/* Prevention and trimming. */
#define RECLAIM_LEAST_SHARE                                                                                  \
        0.005                   /* of a workload's memory: a step that it does not feel, even if all is hot */
#define RECLAIM_MOST_SHARE 0.03 /* the last step takes pages that are in use, and it reads these back */
#define RECLAIM_PROBE_SHARE 0.25         /* of the least step, once all that is left is known to be in use */
#define RECLAIM_SORTING_STEPS 6          /* that are read back, before one proves that all is in use */
#define RECLAIM_TRIM_STEPS 9             /* that are read back, before trimming rests all the same */
#define RECLAIM_LEAST_BYTES MIB(1)       /* the kernel's counters hardly show less */
#define RECLAIM_MOST_BYTES GIB(1)        /* a disk takes seconds to bring back more */
#define TOLERATED_STALL_SHARE 0.01       /* more is an answer to a step */
#define SWAP_WRITE_BYTES_PER_SEC MIB(1)  /* for the whole host: an SSD lasts for years at this pace */
#define SWAP_SPARED_SHARE 0.2            /* of swap: it is left for an emergency */
#define SATURATED_QUEUE_LENGTH 2         /* a saturated disk has at least this many requests waiting, */
#define SATURATED_LATENCY_USEC MSEC(10)  /* and each takes this long */
#define LARGE_REQUEST_BYTES KIB(120)     /* from about the size of read-ahead, it is bytes that run out */
#define WINDOW_LEAST_OPERATIONS 8        /* fewer give no rate */
#define DISK_LIMIT_SHARE 0.875           /* of the capacity: the kernel lets more through than it is told */
#define DISK_DRAIN_SHARE 0.3             /* of the capacity, while the disk's own queue drains */
#define DISK_PROBE_AFTER_USEC MINUTES(2) /* at the limit: looking for more room costs a moment's stall */

static inline double smaller(double a, double b) {
        return a < b ? a : b;
}

static inline double larger(double a, double b) {
        return a > b ? a : b;
}

static inline double seconds(uint64_t usec) {
        return (double)usec / SEC(1);
}

/* What is left of a fading sum after this long. */
static inline float fade(uint64_t elapsed_usec, uint64_t fade_usec) {
        return (float)fade_usec / (float)(fade_usec + elapsed_usec);
}
