/* SPDX-License-Identifier: MIT */

/* Cold memory is given back, and hot memory is not. */

#include "tests/unit/policy/fixture.h"

#define TRIM "[group protected]\ntrim = yes\n"

static void take_size(const WorkingSetSize *size, void *userdata) {
        *(WorkingSetSize *)userdata = *size;
}

static WorkingSetSize size_of_web(void) {
        WorkingSetSize size = { 0 };

        policy_each_working_set(sim->policy, take_size, &size);
        return size;
}

static void boot_with_cold_cache(void) {
        boot(TRIM);
        web->demand.file_bytes = web->cache_bytes = MIB(200);
        web->demand.touch_bytes_per_sec = MIB(20);
        web->written_bytes = MIB(500);
}

static void boot_with_cold_heap(double swap_bytes) {
        boot(TRIM);
        sim->machine.swap_bytes = swap_bytes;
        web->demand = (Demand){ .heap_bytes = MIB(600) };
        machine_warm_up(&sim->machine, slot_of(web));
}

static void test_cold_cache_goes_and_the_working_set_is_found(void **state UNUSED) {
        boot_with_cold_cache();
        run(MINUTES(5));
        assert_true(web->written_bytes == 0);
        assert_in_range(size_of_web().bytes, MIB(235), MIB(265));
        assert_in_range(size_of_web().given_back_bytes, MIB(470), MIB(510));
        assert_int_equal(policy_given_back_bytes(sim->policy), size_of_web().given_back_bytes);
        assert_untouched();
}

static void test_pages_in_use_get_a_minute_to_show_it(void **state UNUSED) {
        boot_with_cold_cache();
        run(MINUTES(1));
        assert_int_equal(sim->actuator.n_trims, 1);
        run(SEC(30));
        assert_true(sim->actuator.n_trims > 3);
}

static void test_hot_memory_is_tried_ever_more_seldom(void **state UNUSED) {
        boot(TRIM);
        run(MINUTES(30));
        assert_in_range(sim->actuator.n_trims, 7, 15);
        assert_int_equal(size_of_web().given_back_bytes, 0);
        assert_not_told("incident");
}

static void test_few_samples_are_taken_while_it_rests(void **state UNUSED) {
        boot(TRIM);
        run(MINUTES(20));
        unsigned n_before = sim->n_full_frames;
        run(MINUTES(16));
        assert_in_range(sim->n_full_frames - n_before, 90, 300);
}

static void test_nothing_is_taken_under_io_pressure(void **state UNUSED) {
        boot_with_cold_cache();
        web->demand.direct_operations_per_sec = DISK_OPERATIONS_PER_SEC / 4;
        run(MINUTES(2));
        assert_int_equal(sim->actuator.n_trims, 0);
}

static void test_nothing_is_taken_during_an_incident(void **state UNUSED) {
        boot_with_cold_cache();
        start(JOB, spin);
        expect("action throttle ok", SEC(5));
        unsigned n_trims = sim->actuator.n_trims;
        run(SEC(30));
        assert_int_equal(sim->actuator.n_trims, n_trims);
}

static void test_swap_writes_are_bounded(void **state UNUSED) {
        boot_with_cold_heap(GIB(1));
        run(MINUTES(2));
        assert_int_equal(sim->actuator.n_trims, 1);
        run(MINUTES(4));
        assert_in_range(web->swap_bytes, MIB(200), MIB(320));
}

static void test_nearly_full_swap_is_spared(void **state UNUSED) {
        boot_with_cold_heap(MIB(200));
        run(MINUTES(30));
        assert_in_range(web->swap_bytes, MIB(140), MIB(175));
}

/* Without swap, it needs all that it holds. */
static void test_heap_is_left_alone_without_swap(void **state UNUSED) {
        boot_with_cold_heap(0);
        run(MINUTES(1));
        assert_int_equal(sim->actuator.n_trims, 0);
        assert_int_equal(size_of_web().bytes, MIB(600));
}

static void test_what_is_off_limits_is_not_trimmed(void **state UNUSED) {
        boot("[group cold]\ncgroups = system.slice\ntrim = yes\n");
        Workload *ssh = start("/system.slice/ssh.service", (Demand){ 0 });
        ssh->written_bytes = web->written_bytes = MIB(100);
        run(MINUTES(3));
        assert_true(ssh->written_bytes == MIB(100) && web->written_bytes == 0);
}

/* The step that reaches the hot pages is felt, beside a job that grows and is no danger. */
static void test_own_reclaim_is_no_shortage(void **state UNUSED) {
        boot_with_cold_cache();
        run(SEC(20));
        web->demand.touch_bytes_per_sec = MIB(400);
        Workload *job = start(JOB, (Demand){ .heap_bytes = MIB(300), .growth_bytes_per_sec = MIB(5) });
        run(MINUTES(3));
        assert_true(web->written_bytes == 0 && job->running);
        assert_untouched();
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_cold_cache_goes_and_the_working_set_is_found),
                POLICY_TEST(test_pages_in_use_get_a_minute_to_show_it),
                POLICY_TEST(test_hot_memory_is_tried_ever_more_seldom),
                POLICY_TEST(test_few_samples_are_taken_while_it_rests),
                POLICY_TEST(test_nothing_is_taken_under_io_pressure),
                POLICY_TEST(test_nothing_is_taken_during_an_incident),
                POLICY_TEST(test_swap_writes_are_bounded),
                POLICY_TEST(test_nearly_full_swap_is_spared),
                POLICY_TEST(test_heap_is_left_alone_without_swap),
                POLICY_TEST(test_what_is_off_limits_is_not_trimmed),
                POLICY_TEST(test_own_reclaim_is_no_shortage),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
