/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "policy/resources/table.h"
#include "tests/unit/policy/fixture.h"

#define FREEZE_ONLY "[rule io]\nsteps = freeze\n"

static void fail_next(ActionType type, Outcome outcome, unsigned count) {
        sim->actuator.failures[type] = outcome;
        sim->actuator.n_failures[type] = count;
}

static void expect_tamed_by_throttle(Demand demand, Knob knob, Resource stalled_on) {
        boot("");
        Workload *job = start(JOB, demand);

        expect("action throttle ok", SEC(5));
        assert_int_equal(sim->decisions.claims[0].knob, knob);
        run(SEC(9));
        assert_true(web->stall_share[stalled_on] < 0.1);
        assert_true(job->running);
        assert_not_told("action freeze");
}

static void test_scan_is_throttled(void **state UNUSED) {
        expect_tamed_by_throttle(scan, KNOB_MEMORY_HIGH, RESOURCE_IO);
}

static void test_flood_is_throttled(void **state UNUSED) {
        expect_tamed_by_throttle(flood, KNOB_IO_MAX, RESOURCE_IO);
}

static void test_spin_is_throttled(void **state UNUSED) {
        expect_tamed_by_throttle(spin, KNOB_CPU_MAX, RESOURCE_CPU);
}

static void test_plateau_is_frozen_and_then_ended(void **state UNUSED) {
        boot("");
        start(JOB, plateau);
        expect("skipped throttle no-swap", SEC(15));
        expect("action freeze ok", MSEC(10));
        expect("action terminate ok", SEC(3));
        expect("resolved calm", SEC(30));
        assert_int_equal(sim->actuator.n_deeds, 2);
}

static void test_severe_stall_skips_to_terminate_with_reasons(void **state UNUSED) {
        boot("[rule memory]\nfor = 2s\n");
        start(JOB, plateau);
        expect("skipped throttle no-swap", SEC(15));
        expect("skipped freeze frees-nothing", 0);
        expect("action terminate ok", MSEC(10));
        expect("resolved calm", SEC(30));
        assert_int_equal(sim->actuator.n_deeds, 1);
}

static void test_leak_is_throttled_first_where_there_is_swap(void **state UNUSED) {
        boot("");
        sim->machine.swap_bytes = GIB(2);
        start(JOB, leak);
        assert_int_equal(expect("action", SEC(30))->event.action, ACTION_THROTTLE);
}

static void test_leak_is_not_throttled_into_a_swap_that_is_too_small(void **state UNUSED) {
        boot("");
        sim->machine.swap_bytes = MIB(400);
        start(JOB, leak);
        expect("skipped throttle no-swap", SEC(40));
        assert_not_told("action throttle");
}

static void test_leak_is_not_throttled_into_a_swap_that_the_sufferer_waits_for(void **state UNUSED) {
        boot("");
        sim->machine.swap_bytes = GIB(2);
        sim->machine.swap_is_on_disk = true;
        web->swap_bytes = MIB(20);
        start(JOB, (Demand){ .heap_bytes = GIB(100),
                             .growth_bytes_per_sec = MIB(30),
                             .heap_touch_bytes_per_sec = MIB(200) });
        expect("skipped throttle swapping", SEC(40));
        expect("action freeze ok", MSEC(10));
        assert_not_told("action throttle");
}

static void test_throttle_is_tightened_to_its_floor_before_a_freeze(void **state UNUSED) {
        boot(NEVER_VAULT "[action throttle]\nfloor = 30%\n[rule cpu]\nwhen = cpu some 50ms/500ms\n");
        start(VAULT, (Demand){ 0 });
        web->demand.cpus = 1.95;
        start(JOB, spin);
        const Told *last = expect("action throttle ok", SEC(1));
        uint64_t floor_usec = (uint64_t)(0.3 * 0.9 * SEC(2)); /* it had nine tenths of two CPUs */

        while (last->event.limit.amount > floor_usec + MSEC(1)) {
                const Told *next = expect("action throttle ok", SEC(2));

                assert_in_range(next->event.limit.amount, floor_usec - MSEC(1), last->event.limit.amount - 1);
                assert_true(next->uptime_usec - last->uptime_usec >= SEC(1));
                last = next;
        }
        expect("skipped throttle at-floor", SEC(2));
        expect("action freeze ok", MSEC(10));
        assert_int_equal(sim->decisions.n_claims, 1);
        assert_int_equal(sim->decisions.claims[0].knob, KNOB_FREEZE);
}

static void test_kill_follows_an_unheeded_terminate_after_its_wait(void **state UNUSED) {
        boot("[action terminate]\nwait = 2s\n");
        start(JOB, plateau)->ignores_sigterm = true;
        uint64_t asked_usec = expect("action terminate ok", SEC(15))->uptime_usec;

        assert_in_range(expect("action kill ok", SEC(3))->uptime_usec - asked_usec, SEC(2), MSEC(2500));
}

static void test_wait_is_cut_short_when_memory_runs_out(void **state UNUSED) {
        boot("[action terminate]\nwait = 5min\n");
        start(JOB, leak)->ignores_sigterm = true;
        expect("action terminate ok", SEC(30));
        assert_true(expect("action kill ok", SEC(30))->event.headroom_bytes < MIB(50));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_spike_leaves_no_time_to_ask(void **state UNUSED) {
        boot("");
        start("/system.slice/spike.service",
              (Demand){ .heap_bytes = GIB(9), .growth_bytes_per_sec = GIB(1) });
        expect("skipped terminate no-time", SEC(2));
        expect("action kill ok", MSEC(10));
        run(SEC(1));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_spike_is_caught_as_it_crosses_the_threshold(void **state UNUSED) {
        boot("");
        sim->machine.n_cpus = 8;
        start("/system.slice/spike.service",
              (Demand){ .heap_bytes = GIB(9), .growth_bytes_per_sec = GIB(2) });
        assert_in_range(expect("action kill ok", SEC(2))->event.headroom_bytes, MIB(40), MIB(52));
}

static void test_observe_tells_the_first_step_and_takes_none(void **state UNUSED) {
        boot("[rule io]\nmode = observe\n");
        start(JOB, flood);
        assert_int_equal(expect("action throttle observed", SEC(1))->event.mode, MODE_OBSERVE);
        run(MINUTES(1));
        assert_int_equal(count_told("action"), 1);
        assert_untouched();
}

static void test_group_allow_caps_every_rule(void **state UNUSED) {
        boot("allow = throttle\n");
        start(JOB, leak);
        expect("skipped kill not-allowed", SEC(30));
        run(SEC(30));
        assert_true(sim->actuator.n_deeds > 0);
        for (unsigned i = 0; i < sim->actuator.n_deeds; i++)
                assert_int_equal(sim->actuator.deeds[i].type, ACTION_THROTTLE);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_unit_with_a_watchdog_is_not_frozen(void **state UNUSED) {
        boot(FREEZE_ONLY);
        machine_set_traits(&sim->machine, slot_of(start(JOB, flood)), TRAIT_WATCHDOG);
        expect("skipped freeze watchdog", SEC(1));
        run(SEC(30));
        assert_int_equal(count_told("skipped"), 1);
        assert_int_equal(count_told("exhausted"), 1);
        assert_untouched();
}

static void test_pod_is_frozen_only_by_force(void **state UNUSED) {
        boot(FREEZE_ONLY);
        machine_set_traits(&sim->machine, slot_of(start(JOB, flood)), TRAIT_POD);
        expect("skipped freeze pod", SEC(1));
        reload(FREEZE_ONLY "[action freeze]\nforce = yes\n");
        expect("action freeze ok", SEC(2));
}

static void test_unavailable_throttle_gives_way_to_the_next_step(void **state UNUSED) {
        boot("");
        fail_next(ACTION_THROTTLE, OUTCOME_UNAVAILABLE, 100);
        start(JOB, flood);
        expect("skipped throttle unavailable", SEC(1));
        expect("action freeze ok", MSEC(500));
}

static void test_failed_kill_is_tried_again_on_the_same_target(void **state UNUSED) {
        boot("[rule memory]\nsteps = kill\n");
        machine_warm_up(&sim->machine,
                        slot_of(start("/batch.slice/quiet.service", (Demand){ .heap_bytes = MIB(100) })));
        fail_next(ACTION_KILL, OUTCOME_FAILED, 1);
        start(JOB, leak);
        expect("action kill failed", SEC(30));
        assert_string_equal(expect("action kill ok", SEC(10))->event.target, JOB);
}

static void test_kill_that_ends_nobody_does_not_use_up_the_limit(void **state UNUSED) {
        boot("[rule memory]\nsteps = kill\nkill-limit = 1/10min\n");
        fail_next(ACTION_KILL, OUTCOME_FAILED, 1);
        start(JOB, leak);
        expect("action kill failed", SEC(30));
        expect("action kill ok", SEC(10));
}

static void test_leak_that_cannot_be_ended_is_frozen(void **state UNUSED) {
        boot("");
        fail_next(ACTION_TERMINATE, OUTCOME_FAILED, 100);
        fail_next(ACTION_KILL, OUTCOME_FAILED, 100);
        Workload *leaker = start("/system.slice/unlisted.service", leak);

        expect("action freeze ok", MINUTES(1));
        run(MINUTES(1));
        assert_true(leaker->frozen);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_stuck_freeze_is_withdrawn(void **state UNUSED) {
        boot(FREEZE_ONLY);
        start(JOB, flood)->never_freezes = true;
        expect("action freeze ok", SEC(1));
        expect("released freeze timeout", SEC(4));
        run(SEC(20));
        assert_nothing_held();
}

static void test_restart_loop_is_held_at_the_kill_limit(void **state UNUSED) {
        boot("[rule memory]\nsteps = terminate, kill\nkill-limit = 2/10min\n");
        for (unsigned i = 0; i < 2; i++) {
                start(JOB, leak);
                expect("action terminate ok", SEC(30));
                run(SEC(1));
        }
        Workload *job = start(JOB, leak);

        expect("skipped terminate kill-limit", SEC(30));
        expect("exhausted kill-limit", 0);
        expect("action freeze ok", MSEC(10));
        run(MINUTES(1));
        assert_true(job->running && job->frozen);
}

static void test_kill_limit_lapses_with_its_window(void **state UNUSED) {
        boot("[rule memory]\nkill-limit = 1/1min\n");
        for (unsigned i = 0; i < 2; i++) {
                start(JOB, plateau);
                expect("action terminate ok", SEC(15));
                run(MINUTES(1));
        }
        assert_not_told("exhausted");
}

static void test_job_that_outstays_terminate_is_held_again(void **state UNUSED) {
        boot("allow = throttle, terminate\n[rule io]\nsteps = throttle\n");
        Workload *job = start(JOB, plateau);

        job->ignores_sigterm = true;
        expect("action terminate ok", SEC(15));
        expect("exhausted", SEC(6));
        job->demand = flood;
        expect("action throttle ok", SEC(3));
}

static void test_no_hold_is_tried_on_a_job_that_another_rule_is_ending(void **state UNUSED) {
        boot("");
        Workload *job = start(JOB, plateau);

        job->exit_delay_usec = SEC(3);
        expect("action terminate ok", SEC(15));
        job->demand.cpus = spin.cpus;
        job->demand.outweighs_others = true;
        run(SEC(2));
        /* It would not be claimed, and the rule would wait for a result that never comes. */
        assert_int_not_equal(policy_rule_state(sim->policy, 2), INCIDENT_IDLE);
        assert_int_equal(sim->decisions.n_claims, 0);
        assert_int_not_equal(policy_rule_state(sim->policy, 2), INCIDENT_ACTING);
        assert_not_told("exhausted");
}

static void test_job_throttled_to_a_sliver_is_neither_frozen_nor_killed(void **state UNUSED) {
        boot("[rule io]\nsteps = throttle, freeze, kill\n");
        Workload *job = start(JOB, flood);

        expect("action throttle ok", SEC(1));
        /* The stall goes on whatever the job does, and the job stays the disk's only other user. */
        web->demand.waits_on_ring = true;
        sim->machine.disk_is_degraded = true;
        expect("skipped freeze negligible", SEC(20));
        expect("skipped kill negligible", SEC(1));
        assert_true(job->running && !job->frozen);
}

static void test_two_rules_take_one_step_at_a_time(void **state UNUSED) {
        boot("[rule cpu]\nfor = 0s\n[rule twin]\nwatch = @protected\nwhen = cpu some 150ms/500ms\ntargets = @batch\nsteps = freeze\n");
        start(JOB, spin);
        expect("action throttle ok", SEC(1));
        run(MSEC(900));
        assert_int_equal(sim->actuator.n_deeds, 1);
}

static void test_exit_after_the_wait_ends_the_ending(void **state UNUSED) {
        boot("[action terminate]\nwait = 2s\n[rule memory]\nsteps = terminate, kill\nrelease-after = 1min\n");
        Workload *job = start(JOB, plateau);

        job->ignores_sigterm = true;
        uint32_t token = expect("action terminate ok", SEC(15))->event.result.token;
        job->demand = (Demand){ 0 };
        run(SEC(5));
        /* One process has left at last, and the cgroup lives on. */
        actuator_report(&sim->actuator, &sim->machine, token, OUTCOME_DONE);
        run(SEC(2));
        job->demand = plateau;
        assert_int_equal(expect("action", SEC(20))->event.action, ACTION_TERMINATE);
}

static void test_signal_without_a_result_does_not_block_for_ever(void **state UNUSED) {
        boot("[rule memory]\nsteps = throttle, terminate, kill\n");
        sim->actuator.delay_usec = MINUTES(60);
        start(JOB, plateau);
        expect("skipped throttle", SEC(15));
        sim->actuator.deeds[0].settled_usec = sim->machine.now_usec;
        sim->actuator.delay_usec = MSEC(2);
        expect("action kill ok", SEC(15));
}

#define NOTE(name) "[action " name "]\ntype = exec\ncommand = /bin/true\nundo-command = /bin/true\n"

static void test_full_table_of_holds_is_told_and_leaves_the_last_resort_room(UNUSED void **state) {
        char path[32];

        boot("[rule cpu]\nsteps = a, b, c, d\nhold-limit = 1d\n" NOTE("a") NOTE("b") NOTE("c") NOTE("d"));
        for (unsigned i = 0; i < HOLDS_MAX / 4; i++) {
                snprintf(path, sizeof(path), "/batch.slice/%u.service", i);
                start(path, spin);
        }
        run(SEC(15));
        assert_int_equal(sim->decisions.n_undos, HOLDS_MAX - HOLDS_FOR_ENDING);
        assert_int_equal(sim->overflows, OVERFLOW_HOLDS);
        assert_int_equal(count_told("exhausted too-many-holds"), 1);

        start("/system.slice/other.service", leak);
        run(SEC(60));
        assert_non_null(find_told("action terminate ok", "last-resort")
                                ?: find_told("action kill ok", "last-resort"));
}

/* A disk counts a request only when it ends, which for a large one takes most of a second. */
static void test_writer_is_not_starved_before_the_disk_has_shown_its_capacity(void **state UNUSED) {
        static const Load capacities[] = { { 0, 0 }, { KIB(2), 0.5 } };
        const Cgroup writer = { .memory.dirty_bytes = MIB(100) };

        for (unsigned i = 0; i < ELEMENTSOF(capacities); i++) {
                BudgetBasis basis = { .capacity = capacities[i], .unheld = capacities[i] };
                Load least = resource_type(RESOURCE_IO)
                                     ->floor(&(View){ .cgroups = &writer }, &basis,
                                             &(Action){ .floor_share = 0.05 }, 0, 1);

                assert_in_range(least.amount, KIB(1023), MIB(5));
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_writer_is_not_starved_before_the_disk_has_shown_its_capacity),
                POLICY_TEST(test_scan_is_throttled),
                POLICY_TEST(test_flood_is_throttled),
                POLICY_TEST(test_spin_is_throttled),
                POLICY_TEST(test_plateau_is_frozen_and_then_ended),
                POLICY_TEST(test_severe_stall_skips_to_terminate_with_reasons),
                POLICY_TEST(test_leak_is_throttled_first_where_there_is_swap),
                POLICY_TEST(test_leak_is_not_throttled_into_a_swap_that_is_too_small),
                POLICY_TEST(test_leak_is_not_throttled_into_a_swap_that_the_sufferer_waits_for),
                POLICY_TEST(test_throttle_is_tightened_to_its_floor_before_a_freeze),
                POLICY_TEST(test_kill_follows_an_unheeded_terminate_after_its_wait),
                POLICY_TEST(test_wait_is_cut_short_when_memory_runs_out),
                POLICY_TEST(test_spike_leaves_no_time_to_ask),
                POLICY_TEST(test_spike_is_caught_as_it_crosses_the_threshold),
                POLICY_TEST(test_observe_tells_the_first_step_and_takes_none),
                POLICY_TEST(test_group_allow_caps_every_rule),
                POLICY_TEST(test_unit_with_a_watchdog_is_not_frozen),
                POLICY_TEST(test_pod_is_frozen_only_by_force),
                POLICY_TEST(test_unavailable_throttle_gives_way_to_the_next_step),
                POLICY_TEST(test_failed_kill_is_tried_again_on_the_same_target),
                POLICY_TEST(test_kill_that_ends_nobody_does_not_use_up_the_limit),
                POLICY_TEST(test_leak_that_cannot_be_ended_is_frozen),
                POLICY_TEST(test_stuck_freeze_is_withdrawn),
                POLICY_TEST(test_restart_loop_is_held_at_the_kill_limit),
                POLICY_TEST(test_kill_limit_lapses_with_its_window),
                POLICY_TEST(test_job_that_outstays_terminate_is_held_again),
                POLICY_TEST(test_no_hold_is_tried_on_a_job_that_another_rule_is_ending),
                POLICY_TEST(test_job_throttled_to_a_sliver_is_neither_frozen_nor_killed),
                POLICY_TEST(test_full_table_of_holds_is_told_and_leaves_the_last_resort_room),
                POLICY_TEST(test_two_rules_take_one_step_at_a_time),
                POLICY_TEST(test_exit_after_the_wait_ends_the_ending),
                POLICY_TEST(test_signal_without_a_result_does_not_block_for_ever),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
