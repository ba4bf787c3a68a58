/* SPDX-License-Identifier: MIT */
#include "tests/unit/policy/fixture.h"

static const Demand slow_leak = { .heap_bytes = GIB(100), .growth_bytes_per_sec = MIB(5) };

static void test_mild_stall_that_passes_ends_nobody(void **state UNUSED) {
        boot("");
        Workload *job = start(JOB, slow_leak);

        expect("incident", MINUTES(3));
        run(MSEC(500));
        job->demand.heap_bytes = job->heap_bytes;
        web->demand.file_bytes /= 2;
        expect("resolved calm", MINUTES(1));
        assert_untouched();
}

static void test_mild_stall_that_lasts_ends_the_grower(void **state UNUSED) {
        boot("");
        start(JOB, slow_leak);
        expect("incident", MINUTES(3));
        expect("action freeze ok", SEC(3));
        expect("action terminate ok", SEC(5));
}

static void test_stall_that_doubles_ends_the_grower_at_once(void **state UNUSED) {
        boot("[rule memory]\nstep-after = 10s\n");
        start(JOB, slow_leak);
        expect("incident", MINUTES(3));
        web->demand.touch_bytes_per_sec *= 4;
        expect("action terminate ok", SEC(1));
}

static void test_fast_grower_that_fits_after_a_mild_stall_lives(void **state UNUSED) {
        boot("");
        Workload *job = start(JOB, leak);

        expect("incident", SEC(30));
        expect("action freeze ok", MSEC(50));
        job->demand.heap_bytes = job->heap_bytes + MIB(100);
        web->demand.file_bytes /= 2;
        run(MINUTES(3));
        assert_true(job->running && !job->frozen && job->heap_bytes == job->demand.heap_bytes);
}

static void test_frozen_grower_is_ended_as_soon_as_the_stall_doubles(void **state UNUSED) {
        boot(WAKES_AT_END_ABOVE "step-after = 10s\n");
        sim->machine.swap_bytes = MIB(200);
        start(JOB, leak);
        expect("action freeze ok", SEC(40));
        run(SEC(1));
        assert_not_told("action terminate");
        web->demand.touch_bytes_per_sec *= 4;
        assert_int_equal(expect("action", SEC(1))->event.action, ACTION_TERMINATE);
}

static Workload *freeze_grower_until_calm(const char *config) {
        boot(config);
        Workload *job = start(JOB, leak);

        expect("action freeze ok", SEC(30));
        web->demand.file_bytes /= 2;
        run(SEC(10));
        return job;
}

static void relapse(uint64_t usec) {
        Demand calm = web->demand;

        web->demand.file_bytes *= 2;
        web->demand.touch_bytes_per_sec *= 4;
        run(usec);
        web->demand = calm;
        run(SEC(5));
}

static void test_frozen_grower_outlives_a_brief_stall_after_a_calm(void **state UNUSED) {
        Workload *job = freeze_grower_until_calm("");

        relapse(MSEC(500));
        assert_true(job->running);
}

static void test_each_rule_grants_the_first_relapse_its_time(void **state UNUSED) {
        Workload *job =
                freeze_grower_until_calm("[rule second]\nwatch = @protected\ntargets = @batch\n"
                                         "when = memory some 15%/500ms\nfor = 1s\nsteps = terminate\n");

        relapse(MSEC(1200));
        assert_true(job->running);
}

static void test_frozen_grower_is_ended_when_brief_stalls_recur(void **state UNUSED) {
        Workload *job = freeze_grower_until_calm("");

        relapse(MSEC(500));
        relapse(MSEC(500));
        assert_false(job->running);
}

static void test_fast_grower_that_may_not_be_frozen_gets_no_wait(void **state UNUSED) {
        boot("[rule memory]\nsteps = terminate\nend-above = 0%\n");
        start(JOB, leak);
        expect("incident", SEC(30));
        expect("action terminate ok", MSEC(50));
}

static void test_severe_stall_after_one_that_passed_gets_a_freeze_too(void **state UNUSED) {
        Workload *job = freeze_grower_until_calm("");

        expect("released freeze calm", MINUTES(2));
        run(SEC(1));
        job->demand.growth_bytes_per_sec = MIB(400);
        assert_int_equal(expect("action", SEC(5))->event.action, ACTION_FREEZE);
        run(SEC(1));
        assert_true(job->running);
        expect("action terminate ok", SEC(3));
}

static void test_grower_frozen_at_a_slight_stall_outlives_a_brief_severe_one(void **state UNUSED) {
        boot("[rule memory]\nend-above = 40%\n");
        Workload *job = start(JOB, leak);

        expect("action freeze ok", SEC(30));
        web->demand.touch_bytes_per_sec *= 50;
        run(MSEC(1500));
        assert_true(workload_worst_stall(web) > 0.8);
        assert_true(job->frozen);
        expect("action terminate ok", SEC(1));
}

static void test_dip_in_a_stall_is_no_sign_that_it_has_passed(void **state UNUSED) {
        boot(WAKES_AT_END_ABOVE);
        start(JOB, leak);
        expect("action freeze ok", SEC(30));
        web->demand.touch_bytes_per_sec /= 3;
        run(SEC(4));
        assert_true(web->stall_share[RESOURCE_MEMORY] < 0.1);
        web->demand.touch_bytes_per_sec *= 20;
        expect("action terminate ok", SEC(1));
}

static void test_slight_stall_that_lasts_ends_nobody_and_keeps_nobody_frozen(void **state UNUSED) {
        boot("[rule memory]\nend-above = 60%\n");
        Workload *job = start(JOB, leak);

        expect("action freeze ok", SEC(30));
        job->demand.heap_bytes = job->heap_bytes;
        expect("released freeze no-effect", SEC(11));
        run(MINUTES(2));
        assert_true(web->stall_share[RESOURCE_MEMORY] > 0.04);
        assert_int_equal(count_told("action"), 1);
        assert_not_told("exhausted");
}

static void test_grower_that_has_outlasted_a_slight_stall_is_ended_above_end_above(void **state UNUSED) {
        boot("[rule memory]\nwhen = memory some 20ms/500ms\nend-above = 25%\n");
        start(JOB, leak);
        expect("action freeze ok", SEC(30));
        expect("released freeze no-effect", SEC(11));
        expect("action", SEC(10));
        assert_true(web->stall_share[RESOURCE_MEMORY] >= 0.25);
        expect("action terminate ok", SEC(10));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_mild_stall_that_passes_ends_nobody),
                POLICY_TEST(test_mild_stall_that_lasts_ends_the_grower),
                POLICY_TEST(test_stall_that_doubles_ends_the_grower_at_once),
                POLICY_TEST(test_fast_grower_that_fits_after_a_mild_stall_lives),
                POLICY_TEST(test_frozen_grower_is_ended_as_soon_as_the_stall_doubles),
                POLICY_TEST(test_frozen_grower_outlives_a_brief_stall_after_a_calm),
                POLICY_TEST(test_each_rule_grants_the_first_relapse_its_time),
                POLICY_TEST(test_frozen_grower_is_ended_when_brief_stalls_recur),
                POLICY_TEST(test_fast_grower_that_may_not_be_frozen_gets_no_wait),
                POLICY_TEST(test_severe_stall_after_one_that_passed_gets_a_freeze_too),
                POLICY_TEST(test_grower_frozen_at_a_slight_stall_outlives_a_brief_severe_one),
                POLICY_TEST(test_dip_in_a_stall_is_no_sign_that_it_has_passed),
                POLICY_TEST(test_slight_stall_that_lasts_ends_nobody_and_keeps_nobody_frozen),
                POLICY_TEST(test_grower_that_has_outlasted_a_slight_stall_is_ended_above_end_above),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
