/* SPDX-License-Identifier: MIT */
#pragma once

/* Turns the totals of successive frames into rates, weighted towards the last few hundred milliseconds. */

#include "common/model/frame.h"

typedef struct DiskTrack {
        DiskUse last;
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
        float span_usec; /* this and the sums below fade together, so that sum / span is a rate */
        float sums[COUNTER_COUNT];
        float resident_sum;
        DiskTrack disks[CGROUP_DISKS_MAX];
        float throttled_within_share; /* by a quota: the most of any cgroup in its subtree */

        uint64_t sized_usec;
        uint64_t pinned_bytes;
        float growth_span_usec;
        float growth_sum;
        float settled_bytes; /* its size of about a minute ago */
} Track;

typedef struct HostDiskTrack {
        DiskTrack track;
        uint64_t last_busy_usec;
        float busy_usec;
} HostDiskTrack;

typedef struct HostTrack {
        uint64_t headroom_usec;
        uint64_t headroom_bytes;
        double fall_bytes_per_sec;

        uint64_t counted_usec;
        float span_usec;
        uint64_t own_cpu_usec;
        float own_cpu_sum;
        uint64_t reclaimed_bytes;
        uint64_t free_bytes;
        uint64_t reclaim_seen_usec;
        uint64_t free_at_reclaim_bytes;
        HostDiskTrack disks[HOST_DISKS_MAX];
} HostTrack;

typedef struct Rates {
        bool forget;
        bool keeps_reclaim; /* what is known of it, while the rest is forgotten */
        HostTrack host;
        Track tracks[CGROUPS_MAX];
} Rates;

/* One family of disks, or one cgroup's part in it, per second. */
typedef struct DiskLoad {
        Device device;
        double operations;
        double bytes;
        double busy_share;
} DiskLoad;

void rates_update(Rates *rates, const Frame *frame);

/* Drops the evidence so far: it dates from before a step had its effect. */
void rates_forget(Rates *rates);

/* A stall has just begun. A long interval that is mostly from before it would water the evidence down. */
void rates_expect_stall(Rates *rates, uint64_t now_usec);

/* Whether enough time has been seen to judge a stall. */
bool rates_are_ready(const Rates *rates);

double rate_per_sec(const Rates *rates, Slot slot, Counter counter);

/* For counters of time: 0.5 is half of the time. */
double rate_share(const Rates *rates, Slot slot, Counter counter);

/* How much of one CPU reliefd's own loop takes. */
double own_cpu_share(const Rates *rates);

uint64_t idle_usec(const Rates *rates, Slot slot);

/* How fast it takes pages in: what it gains plus what is taken from it. */
double intake_bytes_per_sec(const Rates *rates, Slot slot);

double growth_bytes_per_sec(const Rates *rates, Slot slot);
double grown_bytes(const Rates *rates, Slot slot);

DiskLoad family_load(const Rates *rates, const Host *host, Device family);
DiskLoad cgroup_load(const Rates *rates, const Host *host, Slot slot, Device family);

bool host_is_reclaiming(const Rates *rates, const Frame *frame);
bool host_is_running_out(const Rates *rates, const Host *host);
