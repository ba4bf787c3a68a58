/* SPDX-License-Identifier: MIT */
#pragma once

/* Makes Frames. Sampling neither blocks nor allocates. */

#include "sense/affinity.h"
#include "sense/diskstats.h"
#include "sense/fd_cache.h"
#include "sense/headroom.h"
#include "sense/host.h"
#include "sense/locks.h"
#include "sense/numa.h"

typedef struct Sensor {
        int root_fd; /* of the file system */
        Tree tree;
        Headroom headroom;
        HostFiles host_files;
        Numa numa;
        ProcessTimes process_times;
        Locks locks;
        FdCache fd_cache;
        Slot idle_cursor;
        unsigned n_possible_cpus;
        uint64_t last_full_usec;
        SlotSet changed;
        const Probes *probes;
        Diskstats diskstats;
        Frame frame;
} Sensor;

int sensor_init(Sensor *sensor, const Cgroupfs *fs, const Config *config, const Probes *probes);

/* The same with /proc and /sys below `root`, which in a test is a made-up tree. The sensor must be all
 * zeroes. */
int sensor_init_below(Sensor *sensor, const char *root, const Cgroupfs *fs, const Config *config,
                      const Probes *probes);
void sensor_deinit(Sensor *sensor);

static inline bool sensor_sees_whole_host(const Sensor *sensor) {
        return !sensor->headroom.is_in_container;
}

/* For a tool, which has no event loop: takes in the cgroups that have come and gone since the last call. */
void sensor_catch_up(Sensor *sensor);

/* Has the cgroup read in full in the next frame, even if it seems idle, and with it all below it that run. */
void sensor_attend(Sensor *sensor, Slot slot);

/* Sizes are sampled unasked if headroom is below `sizing_marks`, which may be NULL. */
Frame *sensor_sample(Sensor *sensor, Sampling sampling, const HeadroomMarks *sizing_marks);
