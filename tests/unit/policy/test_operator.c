/* SPDX-License-Identifier: MIT */
#include "tests/unit/policy/fixture.h"

static void pause_for(uint64_t duration_usec) {
        sim_instruct(sim, (Instruction){
                                  .kind = INSTRUCTION_PAUSE, .duration_usec = duration_usec, .who = "ada" });
}

static void release_for(Slot slot, uint64_t duration_usec) {
        sim_instruct(sim, (Instruction){ INSTRUCTION_RELEASE, slot, duration_usec, "ada" });
}

static void test_pause_ends_holds_and_acts_no_more_until_resumed(UNUSED void **state) {
        boot("");
        start(JOB, flood);
        expect("action throttle ok", SEC(5));

        pause_for(0);
        assert_nothing_held();
        assert_string_equal(expect("operator paused", 0)->event.result.detail, "ada");
        expect("released throttle paused", 0);
        expect("action throttle paused", SEC(5));
        run(MINUTES(30));
        assert_nothing_held();

        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_RESUME });
        expect("operator resumed", 0);
        assert_in_range(expect("action throttle ok", SEC(2))->event.reaction_usec, 1, SEC(2));
}

static void test_pause_runs_out(UNUSED void **state) {
        boot("");
        pause_for(SEC(30));
        start(JOB, flood);

        run(SEC(29));
        assert_untouched();
        expect("operator expired", SEC(4));
        expect("action throttle ok", SEC(2));
}

static void test_pause_stops_the_last_resort_too(UNUSED void **state) {
        boot("");
        pause_for(0);
        start("/system.slice/other.service", leak);

        run(MINUTES(1));
        assert_untouched();
        assert_non_null(find_told("action terminate paused", "last-resort")
                                ?: find_told("action kill paused", "last-resort"));
}

static void test_released_job_is_left_alone_for_its_time(UNUSED void **state) {
        boot("");
        Workload *job = start(JOB, flood);
        expect("action throttle ok", SEC(5));

        release_for(slot_of(job), MINUTES(1));
        assert_nothing_held();
        expect("released throttle released", 0);
        unsigned n_actions = count_told("action");
        run(SEC(59));
        assert_int_equal(count_told("action"), n_actions);
        expect("action throttle ok", SEC(5));
}

static void test_release_of_a_slice_covers_its_jobs(UNUSED void **state) {
        boot("");
        Workload *job = start(JOB, flood);
        expect("action throttle ok", SEC(5));

        release_for(sim->machine.cgroups[slot_of(job)].parent, MINUTES(1));
        run(SEC(30));
        assert_nothing_held();
}

static void test_release_leaves_other_holds(UNUSED void **state) {
        boot("");
        Workload *idler = start("/batch.slice/idle.service", (Demand){ .heap_bytes = MIB(1) });
        start(JOB, flood);
        expect("action throttle ok", SEC(5));

        release_for(slot_of(idler), MINUTES(1));
        assert_not_told("released");
        assert_int_equal(sim->decisions.n_claims, 1);
}

static void test_release_does_not_shield_another_culprit(UNUSED void **state) {
        boot("");
        release_for(slot_of(start(JOB, flood)), MINUTES(10));
        start("/batch.slice/other.service",
              (Demand){ .direct_operations_per_sec = 0.8 * flood.direct_operations_per_sec });

        assert_string_equal(expect("action throttle ok", SEC(5))->event.target, "/batch.slice/other.service");
}

static void test_release_outlasts_a_restart_of_the_job(UNUSED void **state) {
        boot("");
        Slot first = slot_of(start(JOB, flood));
        release_for(first, MINUTES(10));
        machine_end(&sim->machine, first);
        run(SEC(5));

        start(JOB, flood);
        expect("incident released", SEC(5));
        assert_untouched();
}

static void test_released_job_may_not_run_the_host_out_of_memory(UNUSED void **state) {
        boot("");
        release_for(slot_of(start(JOB, leak)), MINUTES(10));

        expect("incident released", MINUTES(1));
        assert_string_equal(expect("action", MINUTES(1))->event.rule, "last-resort");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_pause_ends_holds_and_acts_no_more_until_resumed),
                POLICY_TEST(test_pause_runs_out),
                POLICY_TEST(test_pause_stops_the_last_resort_too),
                POLICY_TEST(test_released_job_is_left_alone_for_its_time),
                POLICY_TEST(test_release_of_a_slice_covers_its_jobs),
                POLICY_TEST(test_release_leaves_other_holds),
                POLICY_TEST(test_release_does_not_shield_another_culprit),
                POLICY_TEST(test_release_outlasts_a_restart_of_the_job),
                POLICY_TEST(test_released_job_may_not_run_the_host_out_of_memory),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
