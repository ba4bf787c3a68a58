/* SPDX-License-Identifier: MIT */

/* Many culprits, and culprits that do not stay put. */

#include <stdio.h>

#include "tests/unit/policy/stage.h"

#define HANDFUL 8 /* of journal entries */

static Crowd *crowd;

static void set_up_memory_crowd(void) {
        sim->machine.ram_bytes = GIB(8);
        web->heap_bytes = web->demand.heap_bytes = 5e9;
        sim->machine.kernel_bytes = MIB(400);
        crowd = add_crowd((Crowd){
                .prefix = "/batch.slice/job",
                .count = 20,
                .model.demand = { .heap_bytes = MIB(170), .growth_bytes_per_sec = MIB(5), .cpus = 0.02 },
        });
}

static void test_database_outlives_a_crowd_of_small_jobs(void **state UNUSED) {
        Stage stage = { .set_up = set_up_memory_crowd, .duration_usec = MINUTES(1) };

        assert_false(play_unguarded(stage).web_lives);
        assert_true(play_guarded(stage).web_lives);
        assert_in_range(crowd_count_running(crowd, &sim->machine), 10, 20);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void set_up_cpu_crowd(void) {
        crowd = add_crowd((Crowd){
                .prefix = "/batch.slice/job",
                .count = 24,
                .model.demand = { .cpus = 1, .outweighs_others = true },
        });
}

static void test_crowd_of_spinners_gets_one_budget(void **state UNUSED) {
        Stage stage = { .set_up = set_up_cpu_crowd, .duration_usec = SEC(45) };

        assert_in_range(play_unguarded(stage).bad_seconds, 44, 45);
        Played played = play_guarded(stage);
        assert_in_range(played.bad_seconds, 0, 8);
        assert_in_range(played.n_entries, 2, HANDFUL);
        assert_int_equal(count_told("incident"), 1);
        assert_int_equal(crowd_count_running(crowd, &sim->machine), 24);
        assert_true(sim->decisions.n_claims > 0);
        for (unsigned i = 0; i < sim->decisions.n_claims; i++)
                assert_string_equal(sim->machine.paths[sim->decisions.claims[i].slot], "/batch.slice");
}

static void set_up_crash_loop(void) {
        add_crowd((Crowd){ .prefix = "/batch.slice/job",
                           .count = 1,
                           .model.demand = flood,
                           .life = LIFE_RESTARTS,
                           .life_usec = MSEC(1500) });
}

static void test_hold_outlasts_each_restart(void **state UNUSED) {
        Stage stage = { .set_up = set_up_crash_loop, .duration_usec = SEC(50) };

        assert_in_range(play_unguarded(stage).bad_seconds, 45, 50);
        Played played = play_guarded(stage);
        assert_in_range(played.bad_seconds, 0, 8);
        assert_in_range(played.n_entries, 2, HANDFUL);
        assert_int_equal(count_told("incident"), 1);
        assert_int_equal(count_steps(ENDINGS, "/"), 0);
}

static void set_up_short_lived(void) {
        add_crowd((Crowd){ .prefix = "/batch.slice/run",
                           .count = 1,
                           .model.demand = flood,
                           .life = LIFE_SHORT,
                           .life_usec = MSEC(1500) });
}

static void test_budget_for_short_lived_jobs_goes_on_their_parent(void **state UNUSED) {
        Stage stage = { .set_up = set_up_short_lived, .duration_usec = SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 27, 30);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 8);
        assert_int_equal(count_told("incident"), 1);
        assert_int_equal(sim->decisions.n_claims, 1);
        assert_string_equal(sim->machine.paths[sim->decisions.claims[0].slot], "/batch.slice");
}

static void set_up_many_leaks(void) {
        web->heap_bytes = web->demand.heap_bytes = MIB(200);
        crowd = add_crowd((Crowd){
                .prefix = "/batch.slice/job",
                .count = 20,
                .model.demand = { .heap_bytes = GIB(1), .growth_bytes_per_sec = MIB(1) },
        });
}

static void test_growers_beyond_the_kill_limit_are_held_still(void **state UNUSED) {
        Stage stage = { "[rule memory]\nkill-limit = 3/10min\n[rule last-resort]\nkill-limit = 3/10min\n",
                        set_up_many_leaks, MINUTES(2) };

        assert_false(play_unguarded(stage).web_lives);
        assert_true(play_guarded(stage).web_lives);
        assert_int_equal(sim->machine.n_oom_kills, 0);
        assert_in_range(crowd_count_running(crowd, &sim->machine), 20 - 2 * 3, 20);
        FOREACH_WORKLOAD(workload, &sim->machine)
                assert_true(workload->grown_bytes_per_sec < 1);
        assert_true(count_told("exhausted kill-limit") + count_told("skipped terminate kill-limit") +
                            count_told("skipped kill kill-limit") >
                    0);
}

static void set_up_small_growers(void) {
        crowd = add_crowd((Crowd){
                .prefix = "/batch.slice/job",
                .count = 20,
                .model.demand = { .heap_bytes = GIB(1), .growth_bytes_per_sec = MIB(3) },
        });
}

static void expect_web_to_get_its_cache_back(const char *ini) {
        Stage stage = { ini, set_up_small_growers, MINUTES(8) };

        assert_in_range(play_unguarded(stage).bad_seconds, 60, 480);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 10);
        assert_in_range(crowd_count_running(crowd, &sim->machine), 15, 20);
}

static void test_growers_that_outnumber_the_kill_limit_are_stopped_first(void **state UNUSED) {
        expect_web_to_get_its_cache_back(NULL);
        assert_int_equal(expect("action", 0)->event.action, ACTION_FREEZE);
}

static void test_growers_are_stopped_first_by_a_rule_that_only_ends(void **state UNUSED) {
        expect_web_to_get_its_cache_back("[rule memory]\nsteps = terminate, kill\n");
}

static void test_growers_that_may_not_be_frozen_are_brought_to_a_standstill_first(void **state UNUSED) {
        expect_web_to_get_its_cache_back("[group batch]\nallow = throttle, terminate, kill\n");
        assert_not_told("action freeze");
}

static void test_growers_that_may_not_be_held_are_ended_all_the_same(void **state UNUSED) {
        play_guarded((Stage){ "[group batch]\nallow = terminate, kill\n", set_up_small_growers, SEC(20) });
        assert_non_null(find_told("action terminate", "memory"));
        assert_int_equal(count_steps(~(unsigned)ENDINGS, "/"), 0);
}

static void test_growers_go_on_once_the_kill_limit_has_lapsed(void **state UNUSED) {
        play_guarded((Stage){ "[rule memory]\nkill-limit = 5/2min\n", set_up_small_growers, MINUTES(8) });
        assert_in_range(crowd_count_running(crowd, &sim->machine), 0, 14);
        assert_not_told("released freeze hold-limit");
}

#define STEADY "/batch.slice/steady.service"

static void set_up_small_growers_with_swap(void) {
        set_up_small_growers();
        sim->machine.swap_bytes = MIB(128);
}

static void test_growers_are_not_throttled_into_a_swap_that_holds_only_a_few(void **state UNUSED) {
        Stage stage = { .set_up = set_up_small_growers_with_swap, .duration_usec = MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 20, 60);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 10);
        assert_true(count_told("skipped throttle no-swap") > 0);
        assert_not_told("action throttle");
}

#define READER "/batch.slice/reader.service"

static void set_up_reader_among_writers(void) {
        start(READER, (Demand){ .direct_operations_per_sec = 20 });
        add_crowd((Crowd){ .prefix = "/batch.slice/job",
                           .count = 12,
                           .model.demand = { .write_bytes_per_sec = MIB(10) } });
}

static void test_reader_is_not_blamed_for_the_backlog_of_many_frozen_writers(void **state UNUSED) {
        Stage stage = { "[rule io]\nsteps = freeze\n", set_up_reader_among_writers, MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 50, 60);
        play_guarded(stage);
        assert_true(count_steps(BIT(ACTION_FREEZE), "/batch.slice") >= 12);
        assert_int_equal(count_steps(ANY_STEP, READER), 0);
}

static void set_up_steady_job_among_growers(void) {
        start(STEADY, (Demand){ .heap_bytes = MIB(60), .growth_bytes_per_sec = MIB(8) });
        set_up_small_growers();
}

static void expect_steady_job_to_outlive_growers(const char *ini, void (*set_up)(void)) {
        play_guarded((Stage){ ini, set_up, MINUTES(1) });
        assert_true(count_steps(ENDINGS, "/") > 0);
        assert_non_null(running_at(STEADY));
}

static void test_frozen_growers_are_ended_before_a_larger_steady_job(void **state UNUSED) {
        expect_steady_job_to_outlive_growers(NULL, set_up_steady_job_among_growers);
}

/* By the time of the ending, their growth is no longer recent. */
#define LONG_STANDSTILL "[group batch]\nallow = throttle, terminate, kill\n[rule memory]\nstep-after = 5s\n"

static void test_growers_at_a_standstill_are_ended_before_a_larger_steady_job(void **state UNUSED) {
        expect_steady_job_to_outlive_growers(LONG_STANDSTILL, set_up_steady_job_among_growers);
}

static void set_up_flooding_job_among_growers(void) {
        set_up_steady_job_among_growers();
        running_at(STEADY)->demand.direct_operations_per_sec = flood.direct_operations_per_sec;
}

static void test_job_that_is_throttled_on_the_disk_does_not_pass_for_a_stopped_grower(void **state UNUSED) {
        expect_steady_job_to_outlive_growers(LONG_STANDSTILL, set_up_flooding_job_among_growers);
        assert_non_null(find_told("action throttle", "io"));
}

static void test_unit_that_is_away_does_not_come_back_to_a_standstill(void **state UNUSED) {
        boot("[group batch]\nallow = throttle, terminate, kill\n[rule memory]\nrelease-after = 5min\n");
        Slot scanner = slot_of(start(JOB, scan));
        uint64_t incident = expect("action throttle ok", SEC(30))->event.incident;

        machine_end(&sim->machine, scanner);
        for (unsigned i = 0; i < 20; i++) {
                char path[64];

                snprintf(path, sizeof(path), "/batch.slice/grower-%u.service", i);
                start(path, (Demand){ .heap_bytes = GIB(1), .growth_bytes_per_sec = MIB(3) });
        }
        assert_int_equal(expect("skipped terminate kill-limit", SEC(30))->event.incident, incident);
        assert_string_equal(expect("released throttle gone", SEC(1))->event.target, JOB);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                STAGED_TEST(test_database_outlives_a_crowd_of_small_jobs),
                STAGED_TEST(test_crowd_of_spinners_gets_one_budget),
                STAGED_TEST(test_hold_outlasts_each_restart),
                STAGED_TEST(test_budget_for_short_lived_jobs_goes_on_their_parent),
                STAGED_TEST(test_growers_beyond_the_kill_limit_are_held_still),
                STAGED_TEST(test_growers_that_outnumber_the_kill_limit_are_stopped_first),
                STAGED_TEST(test_growers_are_stopped_first_by_a_rule_that_only_ends),
                STAGED_TEST(test_growers_that_may_not_be_frozen_are_brought_to_a_standstill_first),
                STAGED_TEST(test_growers_that_may_not_be_held_are_ended_all_the_same),
                STAGED_TEST(test_growers_go_on_once_the_kill_limit_has_lapsed),
                STAGED_TEST(test_growers_are_not_throttled_into_a_swap_that_holds_only_a_few),
                STAGED_TEST(test_reader_is_not_blamed_for_the_backlog_of_many_frozen_writers),
                STAGED_TEST(test_frozen_growers_are_ended_before_a_larger_steady_job),
                STAGED_TEST(test_growers_at_a_standstill_are_ended_before_a_larger_steady_job),
                STAGED_TEST(test_job_that_is_throttled_on_the_disk_does_not_pass_for_a_stopped_grower),
                POLICY_TEST(test_unit_that_is_away_does_not_come_back_to_a_standstill),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
