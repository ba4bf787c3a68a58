/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns the totals of successive frames into rates, weighted towards the last few hundred milliseconds. */

#include "common/model/frame.h"

/* Memory: bytes. A disk: bytes and operations a second. CPUs: µs a second. */
typedef struct Load {
        double amount;
        double operations;
} Load;

typedef struct DiskTrack {
        DiskUse last;
        uint64_t used_usec;
        float operations;
        float bytes;
} DiskTrack;

typedef struct Track {
        uint64_t id;
        uint64_t counted_usec;
        uint64_t active_usec;  /* when it was last seen to use a CPU */
        uint64_t changed_usec; /* when any of its figures last moved; 0 once the sums are cleared */
        uint64_t counters[COUNTER_COUNT];
        uint64_t resident_bytes;
        uint64_t swap_bytes;
        float span_usec; /* this and the sums below fade together, so that sum / span is a rate */
        float sums[COUNTER_COUNT];
        float resident_sum;
        float swapped_out_sum;
        float throttled_within_share; /* by a quota: the most of any cgroup in its subtree */
        float calm_span_usec;
        float calm_cpu_usec;
        DiskTrack disks[CGROUP_DISKS_MAX];
} Track;

typedef struct HostDiskTrack {
        DiskTrack track;
        uint64_t last_busy_usec;
        float busy_usec;
} HostDiskTrack;

typedef enum HostCounter {
        HOST_OWN_CPU_USEC,
        HOST_COMPACTION_STALLS,
        HOST_REMOTE_REQUESTS,
        HOST_COUNTER_COUNT,
} HostCounter;

typedef struct Rates {
        bool is_stale; /* the last interval was a long one, mostly from before anything was suspected */
        uint64_t counted_usec;
        float span_usec;
        uint64_t counters[HOST_COUNTER_COUNT];
        float sums[HOST_COUNTER_COUNT];
        uint64_t reclaimed_bytes;
        uint64_t free_bytes;
        uint64_t full_numa_nodes;
        uint64_t reclaim_seen_usec;
        uint64_t free_at_reclaim_bytes;
        uint64_t full_nodes_at_reclaim; /* of NUMA: then it was not the host that was short */
        Slot n_slots;                   /* no track beyond these has ever been used */
        SlotSet unseen;                 /* may have changed since the last full frame */
        SlotSet busy; /* any other has no rate and nothing to write back, and its track is left alone */
        HostDiskTrack disks[HOST_DISKS_MAX];
        Track tracks[CGROUPS_MAX];
} Rates;

/* One family of disks, or one cgroup's part in it. */
typedef struct DiskLoad {
        Device device; /* 0: it has never used the family */
        Load load;
        double queue_length;  /* the average, and so at least the share of the time that it is busy */
        uint64_t n_in_flight; /* right now; of a family only */
        uint64_t used_usec;
} DiskLoad;

/* `is_expected`: the frame is one of a run that policy asked for, so it counts however late it is. Seeing a
 * frame again changes nothing. */
void rates_update(Rates *rates, const Frame *frame, bool is_expected);

/* The next full frame starts them afresh, and they are not ready until then. */
void rates_restart(Rates *rates);

/* Whether enough time has been seen to judge a stall. */
bool rates_are_ready(const Rates *rates);

double rate_per_sec(const Rates *rates, Slot slot, Counter counter);
/* For counters of time: 0.5 is half of the time. */
double rate_share(const Rates *rates, Slot slot, Counter counter);
double host_rate_per_sec(const Rates *rates, HostCounter counter);

/* False for most cgroups of a large host: nothing of theirs has moved lately. */
bool is_lively(const Rates *rates, Slot slot);
uint64_t idle_usec(const Rates *rates, Slot slot);

/* The CPUs that it used while it did not stall; less than 0 if that is not known. */
double calm_cpu_share(const Rates *rates, Slot slot);

/* By a quota: the most of any cgroup in its subtree. */
double throttled_within_share(const Rates *rates, Slot slot);

/* How fast its size in RAM changes. */
double gain_bytes_per_sec(const Rates *rates, Slot slot);
/* Pages count here when they are queued for swap, and as reclaimed only once they are written. */
double swap_out_bytes_per_sec(const Rates *rates, Slot slot);

DiskLoad family_load(const Rates *rates, const Host *host, Device family);
DiskLoad cgroup_load(const Rates *rates, const Host *host, Slot slot, Device family);

bool host_is_reclaiming(const Rates *rates, const Frame *frame);
/* Beyond where the kernel last began to reclaim. */
uint64_t spare_free_bytes(const Rates *rates, const Host *host);
