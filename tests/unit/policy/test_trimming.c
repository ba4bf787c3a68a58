/* SPDX-License-Identifier: MIT */

/* Cold memory is given back, and hot memory is not. */

#include "policy/prevention/working_set.h"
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

static void add_cold_cache(void) {
        web->demand.file_bytes = web->cache_bytes = MIB(200);
        web->demand.touch_bytes_per_sec = MIB(20);
        web->written_bytes = MIB(500);
}

static void boot_with_cold_cache(void) {
        boot(TRIM);
        add_cold_cache();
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

/* Of a workload of 400 MiB. Returns its size. */
static uint64_t take_step(WorkingSet *set, const View *view, Cgroup *cgroup) {
        working_set_review(set, view);
        uint64_t bytes = working_set_plan_step(set, view, MIB(400));
        working_set_note_step(set, 1, bytes);
        working_set_take_result(set, &(Result){ .token = 1, .outcome = OUTCOME_DONE }, view->now_usec);
        return cgroup->counters[COUNTER_RECLAIMED_BYTES] = bytes;
}

/* Six tenths of a step are read back at once, and then a little all the time. */
static unsigned seconds_until_step_is_judged(bool is_awaited) {
        Cgroup cgroup = { .memory.cache_bytes = MIB(400), .parent = SLOT_NONE };
        View view = { .now_usec = MINUTES(2),
                      .cgroups = &cgroup,
                      .host = &(Host){ 0 },
                      .claimed = &(ClaimedMemory){ .holds_back_since_usec = is_awaited } };
        WorkingSet set = { .n_steps = 1 };
        unsigned elapsed = 0;
        uint64_t bytes = take_step(&set, &view, &cgroup);

        cgroup.counters[COUNTER_REFAULT_BYTES] = (uint64_t)(0.6 * (double)bytes);
        for (; set.phase != RECLAIM_RESTING; elapsed += 2) {
                view.now_usec += SEC(2);
                cgroup.counters[COUNTER_REFAULT_BYTES] += KIB(8);
                working_set_review(&set, &view);
        }
        return set.n_wanted_back > 0 ? elapsed : 0;
}

static void test_half_a_step_read_back_stops_trimming_but_costs_no_life(void **state UNUSED) {
        assert_in_range(seconds_until_step_is_judged(false), 10, 12);
        assert_int_equal(seconds_until_step_is_judged(true), 0);
}

/* Nothing of a step of 8 MiB is read back. */
static uint64_t step_after_pages_saved_themselves(uint64_t saved_bytes) {
        Cgroup cgroup = { .memory.private_bytes = MIB(400), .parent = SLOT_NONE };
        View view = { .now_usec = MINUTES(2),
                      .cgroups = &cgroup,
                      .host = &(Host){ .swap_bytes = GIB(1), .swap_free_bytes = GIB(1) },
                      .claimed = &(ClaimedMemory){ 0 } };
        WorkingSet set = { .n_steps = 1, .step_share = 0.02 };

        take_step(&set, &view, &cgroup);
        cgroup.counters[COUNTER_ACTIVATED_BYTES] = saved_bytes;
        view.now_usec += SEC(2);
        assert_true(working_set_review(&set, &view));
        return working_set_plan_step(&set, &view, MIB(400));
}

static void test_steps_shrink_as_they_near_heap_that_is_in_use(void **state UNUSED) {
        assert_in_range(step_after_pages_saved_themselves(MIB(1)), MIB(11), MIB(13));
        assert_in_range(step_after_pages_saved_themselves(MIB(20)), MIB(1), MIB(3));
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
        boot("");
        add_cold_cache();
        web->demand.direct_operations_per_sec = DISK_OPERATIONS_PER_SEC / 4;
        reload(TRIM);
        run(MINUTES(2));
        assert_int_equal(sim->actuator.n_trims, 0);

        web->demand.direct_operations_per_sec = 0;
        run(SEC(30));
        assert_true(sim->actuator.n_trims > 0);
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
        unsigned n_before = sim->n_full_frames;
        run(MINUTES(4));
        assert_in_range(web->swap_bytes, MIB(200), MIB(320));
        assert_in_range(sim->n_full_frames - n_before, 20, 90);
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
                cmocka_unit_test(test_half_a_step_read_back_stops_trimming_but_costs_no_life),
                cmocka_unit_test(test_steps_shrink_as_they_near_heap_that_is_in_use),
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
