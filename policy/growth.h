/* SPDX-License-Identifier: MIT */
#pragma once

/* Who takes memory for good, at any pace. A workload grows while it keeps reaching new highs, and "lately" is
 * measured in memory that the host has handed out, not in time, so a leak of a week looks like one of a
 * second. */

#include "common/model/frame.h"

typedef struct SizeMark {
        uint64_t usec;
        uint64_t bytes;
} SizeMark;

typedef struct GrowthTrack {
        uint64_t id;
        SizeMark latest;
        SizeMark high;        /* its last new high, */
        SizeMark before_high; /* and the one before */
        float grown_bytes;
        float peak_resident_bytes;
        float excused_bytes; /* of the next loss that is seen */
        uint64_t risen_usec; /* when it was last larger than in the sample before */
} GrowthTrack;

typedef struct HeadroomTrack {
        SizeMark latest;
        double fall_bytes_per_sec;
} HeadroomTrack;

typedef struct Growth {
        HeadroomTrack host;
        HeadroomTrack pods;
        double returned_bytes; /* to the host, and not yet taken again */
        uint64_t sized_usec;
        SlotSet unsettled; /* any other has no growth or loss left to fade, and its track is left alone */
        Slot n_slots;      /* no track beyond these has ever been used */
        GrowthTrack tracks[CGROUPS_MAX];
} Growth;

/* Seeing a frame again changes nothing. */
void growth_update(Growth *growth, const Frame *frame);

/* 0 unless it is still growing. */
double growing_bytes_per_sec(const Growth *growth, Slot slot);

/* At this very moment. A pace outlasts the growth that it was taken from. */
bool is_rising(const Growth *growth, Slot slot);

/* Its part of the memory that was taken lately. */
double grown_bytes(const Growth *growth, Slot slot);

/* How much more of it was in RAM a short while ago. */
double lost_bytes(const Growth *growth, const Cgroup *cgroups, Slot slot);

/* What reliefd is about to take from the cgroup is no loss to it, nor to those above and below it. */
void growth_excuse_loss(Growth *growth, const Frame *frame, Slot slot, uint64_t bytes);

/* Of the headroom of host_pool(). */
double fall_bytes_per_sec(const Growth *growth, const Host *host, Slot subtree);

/* There is no time left to do anything but kill: on the host, or in that pool. */
bool memory_is_running_out(const Growth *growth, const Host *host, Slot subtree);
