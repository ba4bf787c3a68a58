/* SPDX-License-Identifier: MIT */

/* The input is the kernel's files, parted by form feeds. Both the daemon and "diagnose" read them. */

#include "config/load.h"
#include "sense/sample_plan.h"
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

static void sense(void) {
        static Config *config;
        static FdCache fd_cache;
        static ProcessTimes process_times;
        static Tree tree;
        static Cgroupfs fs = { .mount = CGROUPS };
        static uint64_t now_usec;
        static const Host host = { .n_disks = 1,
                                   .disks = { { .use.device = DEVICE(8, 0), .family = DEVICE(8, 0) } } };

        if (!config) {
                config = config_load(&(ConfigSource){ .path = "absent.ini", .may_be_absent = true }, stderr);
                fs.fd = open(CGROUPS, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
                REQUIRE(tree_init(&tree, &fs, config) == 0 && tree.n_slots == 2);
        }
        now_usec += SEC(3);
        tree.nodes[1].attended = true;
        counters_read(&(Reading){ .tree = &tree,
                                  .fd_cache = &fd_cache,
                                  .host = &host,
                                  .process_times = &process_times,
                                  .has_swap = true,
                                  .has_numa = true,
                                  .sampling = SAMPLE_FULL,
                                  .now_usec = now_usec },
                      1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_close_ int root_fd = open(".", O_PATH | O_CLOEXEC);
        Survey looks[2];

        put_file(CGROUPS "/cgroup.controllers", "cpu\n", 4);
        for (int later = 0; later <= 1; later++) {
                put_file("proc/uptime", later ? "2 0\n" : "1 0\n", 4);
                put_files((const char *)data, size, later);
                survey_init(&looks[later], root_fd);
                sense();
        }
        json_t *diagnosis = triage_run(&looks[0], &looks[1]);
        REQUIRE(json_is_array(json_object_get(diagnosis, "findings")));
        json_decref(diagnosis);
        survey_deinit(&looks[0]);
        survey_deinit(&looks[1]);
        return 0;
}
