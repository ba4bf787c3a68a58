/* SPDX-License-Identifier: MIT */
#include "sense/sensor.h"

#include <fcntl.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "sense/pod_headroom.h"
#include "sense/sample_plan.h"

/* Several of the longest gaps between samples. */
#define UNUSED_FD_USEC (4 * STALE_USEC)

int sensor_init(Sensor *sensor, const Cgroupfs *fs, const Config *config, const Probes *probes) {
        return sensor_init_below(sensor, "/", fs, config, probes);
}

int sensor_init_below(Sensor *sensor, const char *root, const Cgroupfs *fs, const Config *config,
                      const Probes *probes) {
        int root_fd = sensor->root_fd = or_errno(open(root, O_PATH | O_CLOEXEC));

        if (root_fd < 0)
                return root_fd;
        host_files_init(&sensor->host_files, root_fd);
        numa_init(&sensor->numa, root_fd);
        sensor->probes = probes;
        sensor->frame.has_probes = probes != NULL;
        sensor->frame.host.n_cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
        sensor->n_possible_cpus = (unsigned)sysconf(_SC_NPROCESSORS_CONF);
        if (sensor->frame.host.n_cpus > CPUS_MAX)
                limitation_add(
                        LIMITATION_TABLES,
                        "There are over %d CPUs; work that is pinned to the others counts as not pinned.",
                        CPUS_MAX);
        return headroom_init(&sensor->headroom, root_fd, fs) ?: tree_init(&sensor->tree, fs, config);
}

void sensor_deinit(Sensor *sensor) {
        if (sensor->root_fd < 0)
                return;
        tree_deinit(&sensor->tree);
        fd_cache_close_unused(&sensor->fd_cache, USEC_NEVER);
        close_and_clear(&sensor->headroom.meminfo_fd);
        proc_file_close(&sensor->headroom.arcstats);
        proc_file_close(&sensor->diskstats.file);
        host_files_close(&sensor->host_files);
        close_and_clear(&sensor->root_fd);
}

void sensor_catch_up(Sensor *sensor) {
        /* Bounded, because cgroups may come faster than they are taken in. */
        for (unsigned i = 0; i < 100 && tree_update(&sensor->tree); i++)
                continue;
        tree_reap(&sensor->tree);
}

void sensor_attend(Sensor *sensor, Slot slot) {
        tree_attend(&sensor->tree, slot);
        sensor->tree.nodes[slot].claimed = true;
}

static uint64_t unswappable_bytes(const Tree *tree) {
        uint64_t bytes = 0;

        FOREACH_IN_SET(slot, &tree->swap_forbidden, tree->n_slots) {
                const Cgroup *cgroup = &tree->cgroups[slot];
                Slot up = cgroup->parent;

                while (up != SLOT_NONE && !tree->cgroups[up].swap_forbidden)
                        up = tree->cgroups[up].parent;
                if (up == SLOT_NONE)
                        bytes += cgroup->memory.private_bytes + cgroup->memory.shared_bytes;
        }
        return bytes;
}

Frame *sensor_sample(Sensor *sensor, Sampling sampling, const HeadroomMarks *sizing_marks) {
        Frame *frame = &sensor->frame;
        Tree *tree = &sensor->tree;

        frame->now_usec = max_u64(clock_now_usec(), frame->now_usec + 1);
        if (sampling == SAMPLE_HEADROOM) {
                if (headroom_sample(&sensor->headroom, &frame->host))
                        pod_headroom_apply(tree, &frame->host);
                if (sizing_marks && headroom_is_below(&frame->host, *sizing_marks))
                        sampling = SAMPLE_SIZES;
        }
        if (sampling == SAMPLE_FULL) {
                frame->host.full_numa_nodes = numa_find_full_nodes(&sensor->numa, frame->now_usec);
                diskstats_sample(&sensor->diskstats, sensor->root_fd, &frame->host, frame->now_usec);
        }
        if (sampling >= SAMPLE_SIZES) {
                tree_refresh_inherited(tree);
                Reading reading = {
                        .tree = tree,
                        .fd_cache = &sensor->fd_cache,
                        .process_times = &sensor->process_times,
                        .host_pressure = sensor->host_files.pressure,
                        .host = &frame->host,
                        .probes = sensor->probes,
                        .root_fd = sensor->root_fd,
                        .root_is_host = sensor_sees_whole_host(sensor),
                        .has_swap = sensor->headroom.swap_total_bytes > 0,
                        .has_numa = sensor->numa.has_several_nodes,
                        .sampling = sampling,
                        .n_possible_cpus = sensor->n_possible_cpus,
                        .now_usec = frame->now_usec,
                        .last_full_usec = sensor->last_full_usec,
                };
                sample_plan_run(&reading, &sensor->idle_cursor);
                if (headroom_sample_with_swap(&sensor->headroom, &frame->host, unswappable_bytes(tree)))
                        pod_headroom_apply(tree, &frame->host);
        }
        host_sample(&sensor->host_files, &frame->host, sampling, frame->now_usec);

        fd_cache_close_unused(&sensor->fd_cache, less_by(frame->now_usec, UNUSED_FD_USEC));
        tree_refresh_inherited(tree);
        locks_deliver(&sensor->locks, tree, frame);
        if (sampling == SAMPLE_FULL)
                sensor->last_full_usec = frame->now_usec;
        sensor->changed = tree->changed;
        tree->changed = (SlotSet){ 0 };
        frame->changed = &sensor->changed;
        frame->sampling = sampling;
        frame->cgroups = tree->cgroups;
        frame->n_slots = tree->n_slots;
        return frame;
}
