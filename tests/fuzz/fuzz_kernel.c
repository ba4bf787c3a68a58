/* SPDX-License-Identifier: MIT */

/* The input is the kernel's files, parted by form feeds. The sensor and "diagnose" read them. */

#include "config/load.h"
#include "tests/fuzz/fuzz.h"
#include "tools/reliefctl/diagnose/triage.h"

#define CGROUPS "sys/fs/cgroup"

static const char *const paths[] = {
        "proc/stat",
        "proc/meminfo",
        "proc/vmstat",
        "proc/diskstats",
        "proc/net/dev",
        "proc/net/softnet_stat",
        "proc/net/snmp",
        "proc/net/netstat",
        "proc/net/sockstat",
        "proc/net/tcp",
        "proc/pressure/io",
        "proc/70000001/stat",
        "proc/70000001/io",
        "proc/70000001/cgroup",
        "proc/70000001/limits",
        CGROUPS "/job/cgroup.events",
        CGROUPS "/job/cpu.stat",
        CGROUPS "/job/memory.stat",
        CGROUPS "/job/memory.events.local",
        CGROUPS "/job/memory.max",
        CGROUPS "/job/io.stat",
        CGROUPS "/job/io.max",
        CGROUPS "/job/io.pressure",
        CGROUPS "/job/memory.numa_stat",
        "proc/swaps",
        "proc/spl/kstat/zfs/arcstats",
        "proc/zoneinfo",
        "sys/block/zram0/mm_stat",
        "sys/module/zswap/parameters/enabled",
        "sys/module/zswap/parameters/max_pool_percent",
};

static void put_files(const char *text, size_t size, bool is_later) {
        const char *end = text + size;

        for (size_t i = 0; i < ELEMENTSOF(paths); i++) {
                const char *stop = memchr(text, '\f', end - text) ?: end;
                char *copy = strndup(text, stop - text);

                /* The earlier look has smaller figures. */
                for (char *digit = copy; !is_later && (digit = strchr(digit, '9'));)
                        *digit = '1';
                put_file(paths[i], copy, strlen(copy));
                free(copy);
                text = stop + (stop < end);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        static Cgroupfs fs = { .mount = CGROUPS };
        static Sensor sensor;
        Survey looks[2];

        put_files((const char *)data, size, false);
        if (!sensor.tree.config) {
                Config *config =
                        config_load(&(ConfigSource){ .path = "absent.ini", .may_be_absent = true }, stderr);

                put_file("sys/devices/system/node/has_memory", "0-1\n", 4);
                fs.fd = open(CGROUPS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
                REQUIRE(sensor_init_below(&sensor, ".", &fs, config, NULL) == 0 && sensor.tree.n_slots == 2);
        }
        survey_init_first(&looks[0], &sensor);
        put_files((const char *)data, size, true);
        survey_init_second(&looks[1], &sensor);
        json_t *diagnosis = triage_run(&looks[0], &looks[1]);
        REQUIRE(json_is_array(json_object_get(diagnosis, "findings")));
        json_decref(diagnosis);
        survey_deinit(&looks[0]);
        survey_deinit(&looks[1]);
        return 0;
}
