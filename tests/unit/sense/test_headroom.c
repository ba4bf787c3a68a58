/* SPDX-License-Identifier: MIT */

/* Room that is reported and cannot be used: in containers, on ZFS, and with zram and zswap. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/policy.h"
#include "tests/unit/made_up_host.h"
#include "tools/reliefctl/output.h"

#define SWAPS "Filename Type Size Used Priority\n"
#define ZRAM_4G(priority) "/dev/zram0 partition 4194304 0 " #priority "\n"
#define FILE_4G(priority) "/swap\\040file file 4194304 0 " #priority "\n"

static const Host *sample(Sampling sampling) {
        if (!sensor)
                start_sensor("");
        fake_clock_usec += MSEC(100);
        return &sensor_sample(sensor, sampling, NULL)->host;
}

static uint64_t headroom_mib(void) {
        return sample(SAMPLE_SIZES)->headroom_bytes / MIB(1);
}

static const char *line(const char *key, uint64_t bytes) {
        static char lines[4][64];
        static unsigned next;
        char *text = lines[next++ % ELEMENTSOF(lines)];

        snprintf(text, sizeof(lines[0]), "%s: %" PRIu64 " kB\n", key, bytes / 1024);
        return text;
}

/* A host of 8 GiB, with 100 MiB available and 2 GiB that could be swapped. */
static void put_swap(uint64_t bytes, const char *areas, const char *more) {
        put_meminfo(GIB(8), MIB(100),
                    FORMAT("%s%s%s%s", line("Active(anon)", GIB(2)), line("SwapTotal", bytes),
                           line("SwapFree", bytes), more));
        PUT("proc/swaps", SWAPS "%s", areas);
}

static void put_zswap(unsigned pool_percent) {
        PUT("sys/module/zswap/parameters/enabled", "Y\n");
        PUT("sys/module/zswap/parameters/max_pool_percent", "%u\n", pool_percent);
}

static void put_container(const char *limit, uint64_t anonymous_bytes) {
        PUT(CGROUPS "/cgroup.events", "populated 1\n");
        PUT(CGROUPS "/memory.max", "%s\n", limit);
        PUT(CGROUPS "/memory.current", "%" PRIu64 "\n", anonymous_bytes);
        PUT(CGROUPS "/memory.stat", "anon %" PRIu64 "\nfile_dirty 8192\nfile_writeback 4096\n",
            anonymous_bytes);
}

static void test_leak_in_lxc_on_zfs_meets_the_last_resort(UNUSED void **state) {
        static Decisions decisions;
        bool is_ended = false;

        put_container("max", MIB(1500));
        put_arc(GIB(6), GIB(1));
        PUT(CGROUPS "/job.scope/cgroup.events", "populated 1\n");
        start_sensor("[daemon]\nmode = enforce\n[group batch]\ncgroups = /job.scope\n");
        Policy *policy = policy_new(config, 1);
        for (uint64_t left_mib = 200; left_mib >= 10; left_mib -= 10) {
                put_meminfo(MIB(1536), MIB(left_mib), "");
                PUT(CGROUPS "/job.scope/cpu.stat", "usage_usec %" PRIu64 "\n", 1000 - left_mib);
                PUT(CGROUPS "/job.scope/memory.stat", "anon %" PRIu64 "\n", MIB(1500 - left_mib));
                PUT(CGROUPS "/cpu.stat", "usage_usec %" PRIu64 "\n", 1000 - left_mib);
                assert_int_equal(sample(SAMPLE_FULL)->headroom_bytes, MIB(left_mib));
                policy_step(policy, &sensor->frame, &decisions);
                is_ended |= decisions.n_orders > 0 &&
                            decisions.orders[0].slot == tree_find(&sensor->tree, "/job.scope");
        }
        policy_free(policy);
        assert_true(is_ended);
}

static void test_hosts_zfs_and_huge_pages_are_not_a_large_containers(UNUSED void **state) {
        put_container("17179869184", GIB(16) - MIB(10));
        put_meminfo(GIB(16), MIB(10), line("Hugetlb", GIB(4)));
        put_arc(GIB(6), GIB(1));
        assert_int_equal(headroom_mib(), 10);
        assert_int_equal(sensor->frame.host.ram_bytes, GIB(16));

        /* The limit is on a cgroup above, which the container does not see. */
        put_container("max", GIB(16) - MIB(10));
        put_meminfo(GIB(16), MIB(10),
                    FORMAT("%s%s", line("Active(anon)", GIB(16) - MIB(10)), line("Hugetlb", GIB(64))));
        assert_int_equal(headroom_mib(), 10);
        assert_int_equal(sensor->frame.host.ram_bytes, GIB(16));
}

static void test_zfs_counts_in_a_container_that_sees_the_hosts_memory(UNUSED void **state) {
        put_container("max", GIB(1));
        put_meminfo(GIB(64), MIB(100), "");
        put_arc(GIB(42), GIB(2));
        assert_int_equal(headroom_mib(), 40 * 1024 + 100);
        put_container("4294967296", GIB(1));
        assert_int_equal(headroom_mib(), 3 * 1024);
}

static void test_headroom_falls_while_zfs_gives_way(UNUSED void **state) {
        put_meminfo(GIB(64), GIB(2), "");
        put_arc(GIB(42), GIB(2));
        assert_int_equal(headroom_mib(), 42 * 1024);
        put_arc(GIB(3), GIB(2));
        assert_int_equal(sample(SAMPLE_HEADROOM)->headroom_bytes, GIB(3));
}

static void test_zfs_cache_that_is_called_available_counts_once(UNUSED void **state) {
        put_meminfo(GIB(64), GIB(30), line("Active(anon)", GIB(20)));
        put_arc(GIB(42), GIB(2));
        assert_int_equal(headroom_mib(), 42 * 1024);
}

static void test_figures_above_their_totals_are_not_believed(UNUSED void **state) {
        put_meminfo(GIB(1), UINT64_MAX - MIB(1),
                    FORMAT("%s%s%s%s", line("MemFree", UINT64_MAX - MIB(2)), line("Inactive(file)", MIB(7)),
                           line("Active(anon)", MIB(900)), line("SwapFree", UINT64_MAX - MIB(3))));
        assert_int_equal(headroom_mib(), 7);
        assert_int_equal(sensor->frame.host.swap_free_bytes, 0);
}

static void test_meminfo_without_its_figures_is_no_shortage(UNUSED void **state) {
        assert_int_equal(headroom_mib(), 4096);
        PUT("proc/meminfo", "\n");
        assert_int_equal(headroom_mib(), 4096);
        PUT("proc/meminfo", "%s%s", line("MemTotal", GIB(8)), line("MemFree", GIB(3)));
        assert_int_equal(headroom_mib(), 3072);
}

static void test_swap_areas_count_in_the_order_in_which_they_fill(UNUSED void **state) {
        put_swap(GIB(8), FILE_4G(-2) ZRAM_4G(100), "");
        assert_int_equal(headroom_mib(), 100 + 1024);
        put_swap(GIB(8), FILE_4G(-2) ZRAM_4G(-3), "");
        assert_int_equal(headroom_mib(), 100 + 2048);
}

static void test_zram_counts_for_what_it_saves_up_to_its_limit(UNUSED void **state) {
        put_swap(GIB(8), ZRAM_4G(100) FILE_4G(-2), "");
        PUT("sys/block/zram0/mm_stat", "%" PRIu64 " 1 %" PRIu64 " 0 0 0 0\n", MIB(400), MIB(100));
        assert_int_equal(headroom_mib(), 100 + 1536);
        PUT("sys/block/zram0/mm_stat", "%" PRIu64 " 1 %" PRIu64 " 0 0 0 0\n", MIB(400), MIB(410));
        assert_int_equal(headroom_mib(), 100);

        PUT("sys/block/zram0/mm_stat", "%" PRIu64 " 1 %" PRIu64 " %" PRIu64 " 0\n", MIB(400), MIB(100),
            MIB(200));
        assert_int_equal(headroom_mib(), 100 + 300);
        assert_int_equal(sensor->frame.host.swap_free_bytes, MIB(400));
}

static void test_zram_that_fills_between_samples_of_sizes_is_seen(UNUSED void **state) {
        put_swap(GIB(4), ZRAM_4G(100), "");
        PUT("sys/block/zram0/mm_stat", "0 0 0 %" PRIu64 " 0\n", MIB(200));
        assert_int_equal(headroom_mib(), 100 + 200);
        put_swap(GIB(4) - MIB(400), ZRAM_4G(100), "");
        PUT("sys/block/zram0/mm_stat", "%" PRIu64 " 1 %" PRIu64 " %" PRIu64 " 0\n", MIB(400), MIB(200),
            MIB(200));
        assert_int_equal(sample(SAMPLE_HEADROOM)->headroom_bytes, MIB(100));
}

static void test_zswaps_pool_takes_its_part_of_what_is_swapped(UNUSED void **state) {
        PUT(CGROUPS "/memory.zswap.writeback", "1\n");
        put_swap(GIB(4), FILE_4G(-2), "");
        assert_int_equal(headroom_mib(), 100 + 2048);
        put_zswap(25);
        assert_int_equal(headroom_mib(), 100 + 1024);
        put_swap(GIB(4), FILE_4G(-2), "Zswap: 1835008 kB\nZswapped: 3670016 kB\n");
        assert_int_equal(headroom_mib(), 100 + 2048 - 256);

        PUT(CGROUPS "/memory.zswap.writeback", "0\n");
        assert_int_equal(headroom_mib(), 100 + 256);
}

static void test_container_has_the_swap_that_it_may_and_would_use(UNUSED void **state) {
        put_swap(GIB(4), FILE_4G(-2), "");
        put_container("536870912", MIB(500));
        assert_int_equal(headroom_mib(), 12 + 500);
        PUT(CGROUPS "/memory.swap.max", "%" PRIu64 "\n", MIB(200));
        assert_int_equal(headroom_mib(), 12 + 200);
        put_zswap(20);
        assert_int_equal(headroom_mib(), 12 + 100);
        PUT("proc/sys/vm/swappiness", "0\n");
        assert_int_equal(headroom_mib(), 12);
        assert_int_equal(sensor->frame.host.swap_free_bytes, 0);
}

static void test_containers_room_ends_at_memory_high(UNUSED void **state) {
        put_container("2147483648", MIB(1000));
        PUT(CGROUPS "/memory.high", "%" PRIu64 "\n", GIB(1));
        assert_int_equal(headroom_mib(), 24);
}

static void test_dirty_memory_includes_what_is_being_written(UNUSED void **state) {
        put_container("max", MIB(1));
        put_meminfo(GIB(8), GIB(4), "Dirty:  30 kB\nWriteback:  4 kB\nWritebackTmp: 1 kB\n");
        assert_int_equal(sample(SAMPLE_HEADROOM)->dirty_bytes, KIB(34));
        put_container("1048576", MIB(1));
        assert_int_equal(sample(SAMPLE_HEADROOM)->dirty_bytes, KIB(12));
}

#define HEADROOM_TEST(test) cmocka_unit_test_setup_teardown(test, made_up_host_set_up, made_up_host_tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                HEADROOM_TEST(test_leak_in_lxc_on_zfs_meets_the_last_resort),
                HEADROOM_TEST(test_hosts_zfs_and_huge_pages_are_not_a_large_containers),
                HEADROOM_TEST(test_zfs_counts_in_a_container_that_sees_the_hosts_memory),
                HEADROOM_TEST(test_headroom_falls_while_zfs_gives_way),
                HEADROOM_TEST(test_zfs_cache_that_is_called_available_counts_once),
                HEADROOM_TEST(test_figures_above_their_totals_are_not_believed),
                HEADROOM_TEST(test_meminfo_without_its_figures_is_no_shortage),
                HEADROOM_TEST(test_swap_areas_count_in_the_order_in_which_they_fill),
                HEADROOM_TEST(test_zram_counts_for_what_it_saves_up_to_its_limit),
                HEADROOM_TEST(test_zram_that_fills_between_samples_of_sizes_is_seen),
                HEADROOM_TEST(test_zswaps_pool_takes_its_part_of_what_is_swapped),
                HEADROOM_TEST(test_container_has_the_swap_that_it_may_and_would_use),
                HEADROOM_TEST(test_containers_room_ends_at_memory_high),
                HEADROOM_TEST(test_dirty_memory_includes_what_is_being_written),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
