/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "tests/unit/policy/fixture.h"

#define SHED "[action shed]\nlisten = 127.0.0.1:9751\n[rule io]\nsteps = shed\n"
/* The throttle is too mild to cure the flood. */
#define EVICT "[action throttle]\nfloor = 90%\n[rule io]\nsteps = throttle, evict, kill\n[action evict]\n"

static const Identity pod = { .pod_length = sizeof(JOB) - 1, .names.pod = "shop/job" };

static Workload *start_in_pod(const char *path, Demand demand) {
        Workload *workload = start(path, demand);

        for (Slot slot = slot_of(workload); strlen(sim->machine.paths[slot]) >= pod.pod_length;
             slot = sim->machine.cgroups[slot].parent)
                sim->machine.cgroups[slot].identity = &pod;
        return workload;
}

static void answer_evictions(Outcome outcome, unsigned count) {
        sim->actuator.failures[ACTION_EVICT] = outcome;
        sim->actuator.n_failures[ACTION_EVICT] = count;
}

static void test_weight_falls_and_returns_in_steps_whoever_is_to_blame(void **state UNUSED) {
        boot(SHED);
        Workload *backup = start("/system.slice/backup.service", flood);

        assert_int_equal(expect("action shed ok", SEC(5))->event.limit.amount, 50);
        assert_int_equal(expect("action shed ok", SEC(5))->event.limit.amount, 25);
        assert_int_equal(expect("action shed ok", SEC(5))->event.limit.amount, 10);
        run(SEC(30));
        assert_int_equal(count_told("action"), 3);

        machine_end(&sim->machine, slot_of(backup));
        assert_int_equal(expect("released shed", SEC(20))->event.limit.amount, 25);
        expect("resolved calm", SEC(30));
        assert_nothing_held();
}

static void test_slow_server_does_not_hold_up_the_ladder(void **state UNUSED) {
        boot("[action webhook]\nurl = https://example.com\ntimeout = 5min\n[rule io]\nsteps = webhook, freeze\n");
        sim->actuator.delay_usec = MINUTES(1);
        start(JOB, flood);
        run(SEC(4));
        assert_int_equal(sim->decisions.n_claims, 1);
        assert_int_equal(sim->decisions.claims[0].knob, KNOB_FREEZE);
}

static void test_evicted_pod_stays_held_and_gets_its_time_to_leave(void **state UNUSED) {
        boot(EVICT "wait = 1min\n");
        start_in_pod(JOB, flood);
        uint64_t granted_usec = expect("action evict ok", SEC(15))->uptime_usec;

        run(SEC(55));
        assert_int_equal(sim->decisions.claims[0].knob, KNOB_IO_MAX);
        assert_int_equal(sim->decisions.n_claims, 1);
        assert_in_range(expect("action kill ok", SEC(10))->uptime_usec - granted_usec, SEC(60), SEC(63));
        assert_int_equal(count_told("action evict"), 1);
}

static void test_disruption_budget_is_not_got_round_by_a_kill(void **state UNUSED) {
        boot(EVICT);
        answer_evictions(OUTCOME_DENIED, 3);
        start_in_pod(JOB, flood);

        assert_true(expect("action evict ok", SEC(120))->uptime_usec >= SEC(90));
        assert_not_told("action kill");
}

static void test_operator_may_let_the_ladder_pass_a_budget(void **state UNUSED) {
        boot(EVICT "on-refusal = next-step\n");
        answer_evictions(OUTCOME_DENIED, 1);
        start_in_pod(JOB, flood);
        expect("action kill ok", SEC(15));
}

static void test_ladder_goes_on_after_a_failed_eviction(void **state UNUSED) {
        boot(EVICT);
        answer_evictions(OUTCOME_FAILED, 1);
        start_in_pod(JOB, flood);
        expect("action evict failed", SEC(15));
        expect("action kill ok", SEC(3));
}

static void test_only_a_named_pod_is_evicted(void **state UNUSED) {
        boot(EVICT);
        start(JOB, flood);
        expect("skipped evict not-a-pod", SEC(15));
        assert_not_told("action evict");
}

static void test_pod_with_a_container_that_is_off_limits_is_not_evicted(void **state UNUSED) {
        Identity container = pod;

        container.container_length = strlen(JOB "/vault");
        boot(EVICT "[group never]\ncgroups += vault\n");
        start_in_pod(JOB "/app", flood);
        sim->machine.cgroups[slot_of(start(JOB "/vault", (Demand){ 0 }))].identity = &container;
        expect("skipped evict refused", SEC(15));
        assert_not_told("action evict");
}

static void test_pod_with_a_detached_container_that_is_off_limits_is_not_evicted(void **state UNUSED) {
        static const Identity detached = { .pod_length = sizeof("/vault") - 1,
                                           .container_length = sizeof("/vault") - 1,
                                           .names.pod = "shop/job" };

        boot(EVICT "[group never]\ncgroups += vault\n");
        start_in_pod(JOB, flood);
        sim->machine.cgroups[slot_of(start("/vault", (Demand){ 0 }))].identity = &detached;
        expect("skipped evict refused", SEC(15));
        assert_not_told("action evict");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_weight_falls_and_returns_in_steps_whoever_is_to_blame),
                POLICY_TEST(test_slow_server_does_not_hold_up_the_ladder),
                POLICY_TEST(test_evicted_pod_stays_held_and_gets_its_time_to_leave),
                POLICY_TEST(test_disruption_budget_is_not_got_round_by_a_kill),
                POLICY_TEST(test_operator_may_let_the_ladder_pass_a_budget),
                POLICY_TEST(test_ladder_goes_on_after_a_failed_eviction),
                POLICY_TEST(test_only_a_named_pod_is_evicted),
                POLICY_TEST(test_pod_with_a_container_that_is_off_limits_is_not_evicted),
                POLICY_TEST(test_pod_with_a_detached_container_that_is_off_limits_is_not_evicted),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
