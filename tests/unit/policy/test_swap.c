/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "policy/resources/disk.h"
#include "tests/unit/policy/fixture.h"

#define IDLER "/batch.slice/idler.service"

/* web keeps its data in its heap, as Redis does, and swap is on a slow disk. */
static void boot_with_swap(const char *ini) {
        boot(ini);
        sim->machine.swap_bytes = GIB(2);
        sim->machine.swap_is_on_disk = true;
        sim->machine.swap_queue_bytes = MIB(100);
        web->demand = (Demand){ .heap_bytes = MIB(300), .heap_touch_bytes_per_sec = MIB(4), .cpus = 0.1 };
        web->cache_bytes = 0;
        machine_warm_up(&sim->machine, slot_of(web));
        run(SEC(3));
}

/* Then web misses no page, and only the disk is short. */
static void boot_with_direct_reader(void) {
        boot_with_swap("");
        web->demand.heap_touch_bytes_per_sec = 0;
        web->demand.direct_operations_per_sec = 50;
}

static const Demand fast_leak = { .heap_bytes = GIB(100), .growth_bytes_per_sec = MIB(60) };

/* What web reads back is little beside what is written out in its name. */
static void test_leak_that_fills_the_disk_with_swap_is_frozen_for_memory(void **state UNUSED) {
        boot_with_direct_reader();
        web->demand.heap_touch_bytes_per_sec = MIB(1);
        start(JOB, fast_leak);
        assert_string_equal(expect("action", SEC(30))->event.rule, "memory");
        assert_int_equal(count_told("action freeze ok"), 1);
        run(SEC(5));
        assert_not_told("action throttle");
}

static void test_disk_rule_does_not_throttle_swap_that_is_only_queued(void **state UNUSED) {
        boot_with_direct_reader();
        start(JOB, fast_leak);
        assert_string_equal(expect("skipped throttle swapping", SEC(30))->event.rule, "io");
        run(SEC(5));
        assert_not_told("action throttle");
}

static void test_idle_job_is_not_blamed_for_being_swapped_out(void **state UNUSED) {
        boot_with_direct_reader();
        Workload *idler = start(IDLER, (Demand){ .heap_bytes = MIB(500) });

        machine_warm_up(&sim->machine, slot_of(idler));
        run(SEC(5));
        start("/system.slice/unlisted.service", fast_leak);
        run(SEC(15));
        assert_true(idler->swap_bytes > MIB(100));
        assert_true(count_told("incident") > 0);
        assert_untouched();
}

/* It reads a large file once, so it neither grows nor reads anything back, and all that it reads is
 * reclaimed. */
static void test_reader_with_stale_pages_in_swap_is_not_being_swapped_out(void **state UNUSED) {
        static Rates rates;
        static Growth growth;
        static Host host = { .n_disks = 1,
                             .disks = { { .use.device = MACHINE_DISK, .family = MACHINE_DISK } } };
        Cgroup reader = { .memory = {
                                  .private_bytes = GIB(4), .cache_bytes = MIB(300), .swap_bytes = MIB(1) } };
        View view = { .cgroups = &reader, .host = &host, .rates = &rates, .growth = &growth };

        rates.tracks[0] = (Track){ .span_usec = SEC(1),
                                   .sums[COUNTER_RECLAIMED_BYTES] = MIB(40),
                                   .disks = { { .last.device = MACHINE_DISK, .bytes = MIB(40) } } };
        assert_false(is_being_swapped_out(&view, 0));
        rates.tracks[0].swapped_out_sum = MIB(40);
        assert_true(is_being_swapped_out(&view, 0));
}

static void test_frozen_leak_is_not_ended_for_swap_that_is_still_being_written(void **state UNUSED) {
        boot_with_swap(WAKES_AT_END_ABOVE);
        start(JOB, fast_leak);
        expect("action freeze ok", SEC(30));
        run(SEC(4));
        sim->machine.swap_queue_bytes = 0;
        assert_not_told("action terminate");
        /* web still stalls, so now it is the leak's memory that is missing. */
        expect("action terminate ok", SEC(3));
}

static void test_frozen_leak_waits_for_room_or_a_long_calm(void **state UNUSED) {
        boot_with_direct_reader();
        start(JOB, fast_leak);
        expect("action freeze ok", SEC(30));
        assert_in_range(expect("released freeze calm", MINUTES(2))->event.duration_usec, SEC(55), SEC(80));
}

static void test_frozen_leak_is_thawed_when_there_is_room(void **state UNUSED) {
        boot_with_direct_reader();
        start(JOB, fast_leak);
        expect("action freeze ok", SEC(30));
        run(SEC(25));
        assert_not_told("released");
        web->heap_bytes = web->demand.heap_bytes = MIB(20);
        expect("released freeze calm", SEC(3));
}

static void start_jobs(unsigned count, Demand demand) {
        for (unsigned i = 0; i < count; i++) {
                char path[MACHINE_PATH_MAX];

                snprintf(path, sizeof(path), "/batch.slice/job%u.service", i);
                start(path, demand);
        }
}

static void start_growing_crowd_with_swap(const char *ini, uint64_t swap_bytes) {
        boot(ini);
        sim->machine.swap_bytes = swap_bytes;
        start_jobs(20, (Demand){ .heap_bytes = MIB(50), .growth_bytes_per_sec = MIB(2) });
}

static void test_growing_crowd_is_throttled_if_swap_would_hold_all(void **state UNUSED) {
        start_growing_crowd_with_swap("", GIB(1));
        expect("action throttle ok", SEC(30));
        assert_not_told("action freeze");
        assert_not_told("action terminate");
}

static void test_growing_crowd_is_frozen_if_swap_would_hold_only_a_few(void **state UNUSED) {
        start_growing_crowd_with_swap("", MIB(64));
        expect("action freeze ok", SEC(30));
        assert_not_told("action throttle");
        assert_not_told("action terminate");
}

static unsigned count_frozen(void) {
        unsigned count = 0;

        FOREACH_WORKLOAD(workload, &sim->machine)
                count += workload->frozen;
        return count;
}

static void test_frozen_growers_share_the_room_for_a_thaw(void **state UNUSED) {
        start_growing_crowd_with_swap(WAKES_AT_END_ABOVE, MIB(64));
        expect("action freeze ok", SEC(30));
        run(SEC(5));
        unsigned n_frozen = count_frozen(), n_actions = count_told("action");

        web->heap_bytes = web->demand.heap_bytes = MIB(1);
        run(SEC(40));
        assert_in_range(count_frozen(), n_frozen / 2, n_frozen - 1);
        assert_int_equal(count_told("action"), n_actions);
}

static void boot_with_swap_on_webs_disk(const char *ini) {
        boot(ini);
        sim->machine.swap_bytes = GIB(2);
        sim->machine.swap_is_on_disk = true;
}

static void test_throttle_that_swaps_a_crowd_through_webs_disk_is_undone(void **state UNUSED) {
        boot_with_swap_on_webs_disk("[rule memory]\nsteps = throttle\n[rule io]\nmode = off\n");
        web->heap_bytes = web->demand.heap_bytes = 0;
        start_jobs(20, (Demand){ .heap_bytes = MIB(60),
                                 .growth_bytes_per_sec = MIB(3),
                                 .heap_touch_bytes_per_sec = MIB(2) });
        expect("action throttle ok", SEC(30));
        expect("released throttle made-worse", SEC(5));
}

static void test_frozen_leak_is_not_ended_while_web_gets_its_pages_back(void **state UNUSED) {
        boot_with_swap_on_webs_disk("[rule memory]\nsteps = freeze, terminate\nfor = 300ms\n");
        start(JOB, fast_leak);
        expect("action freeze ok", SEC(30));
        run(SEC(2));
        assert_true(workload_worst_stall(web) > 0.2);
        run(SEC(30));
        assert_true(workload_worst_stall(web) < 0.1);
        assert_not_told("action terminate");
}

static void test_frozen_scan_is_not_ended_for_its_cache(void **state UNUSED) {
        boot_with_swap_on_webs_disk("[rule memory]\nsteps = freeze, terminate\n");
        start(JOB, scan);
        expect("action freeze ok", SEC(30));
        run(SEC(8));
        assert_not_told("action terminate");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_leak_that_fills_the_disk_with_swap_is_frozen_for_memory),
                POLICY_TEST(test_disk_rule_does_not_throttle_swap_that_is_only_queued),
                POLICY_TEST(test_idle_job_is_not_blamed_for_being_swapped_out),
                cmocka_unit_test(test_reader_with_stale_pages_in_swap_is_not_being_swapped_out),
                POLICY_TEST(test_frozen_leak_is_not_ended_for_swap_that_is_still_being_written),
                POLICY_TEST(test_frozen_leak_waits_for_room_or_a_long_calm),
                POLICY_TEST(test_frozen_leak_is_thawed_when_there_is_room),
                POLICY_TEST(test_growing_crowd_is_throttled_if_swap_would_hold_all),
                POLICY_TEST(test_growing_crowd_is_frozen_if_swap_would_hold_only_a_few),
                POLICY_TEST(test_frozen_growers_share_the_room_for_a_thaw),
                POLICY_TEST(test_throttle_that_swaps_a_crowd_through_webs_disk_is_undone),
                POLICY_TEST(test_frozen_leak_is_not_ended_while_web_gets_its_pages_back),
                POLICY_TEST(test_frozen_scan_is_not_ended_for_its_cache),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
