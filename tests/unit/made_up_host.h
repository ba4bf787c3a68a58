/* SPDX-License-Identifier: MIT */
#pragma once

/* The real sensor on a temporary folder that stands for /proc, /sys and the cgroups. For one file of a test,
 * after cmocka.h. */

#include <inttypes.h>

#include "common/base/cleanup.h"
#include "config/load.h"
#include "sense/sensor.h"
#include "tests/sim/sim.h"
#include "tests/unit/fake_clock.h"
#include "tests/unit/folder.h"

#define CGROUPS "sys/fs/cgroup"
#define UNUSED __attribute__((unused))

#define PUT(...) write_file_at(root_fd, __VA_ARGS__)

static char root[32], cgroups_mount[64];
static int root_fd;
static Cgroupfs fs;
static Config *config;
static Sensor *sensor;

/* `more` is whole lines. */
static inline void put_meminfo(uint64_t total_bytes, uint64_t available_bytes, const char *more) {
        PUT("proc/meminfo", "MemTotal: %" PRIu64 " kB\nMemAvailable: %" PRIu64 " kB\n%s", total_bytes / 1024,
            available_bytes / 1024, more);
}

static inline void put_arc(uint64_t bytes, uint64_t least_bytes) {
        PUT("proc/spl/kstat/zfs/arcstats",
            "name type data\nc_min 4 %" PRIu64 "\nsize 4 %" PRIu64 "\ndata_size 4 1\n", least_bytes, bytes);
}

static inline int made_up_host_set_up(UNUSED void **state) {
        snprintf(root, sizeof(root), "/tmp/reliefd-host-XXXXXX");
        assert_non_null(mkdtemp(root));
        root_fd = open(root, O_PATH | O_CLOEXEC);
        put_meminfo(GIB(8), GIB(4), "");
        return 0;
}

/* It sees the cgroups that are there by now. */
static inline void start_sensor(const char *ini) {
        snprintf(cgroups_mount, sizeof(cgroups_mount), "%s/" CGROUPS, root);
        fs = (Cgroupfs){ or_errno(open(cgroups_mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC)), cgroups_mount };
        config = config_from_text(ini);
        sensor = calloc(1, sizeof(*sensor));
        assert_int_equal(sensor_init_below(sensor, root, &fs, config, NULL), 0);
}

static inline int made_up_host_tear_down(UNUSED void **state) {
        sensor_deinit(sensor);
        free(sensor);
        sensor = NULL;
        config_free(config);
        close_and_clear(&fs.fd);
        close(root_fd);
        return remove_folder(root);
}
