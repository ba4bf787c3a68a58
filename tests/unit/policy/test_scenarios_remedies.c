/* SPDX-License-Identifier: MIT */

/* Cases in which the obvious step does nothing, or does harm. */

#include "policy/budget.h"
#include "policy/resources/disk.h"
#include "tests/unit/policy/stage.h"

#define IDLE_JOB "/batch.slice/idle.service"
#define LEAK_JOB "/batch.slice/leak.service"
#define LOGIN "/user.slice/user-1000.slice/session-1.scope"
#define REDIS "/system.slice/redis.service"
#define JOURNALD "/system.slice/systemd-journald.service"
#define N_STEADY 3 /* a shell, an editor and a package manager */

static double written_bytes(void) {
        return sim->machine.totals[SLOT_ROOT].disk_bytes[0];
}

static void set_up_write_flood(void) {
        web->demand.syncs = true;
        start(JOB, (Demand){ .write_bytes_per_sec = MIB(200), .cpus = 0.2 });
}

static void set_up_write_flood_with_limit(double share) {
        set_up_write_flood();
        running_at(JOB)->own_caps.operations_per_sec =
                share * DISK_BYTES_PER_SEC / WRITE_BACK_OPERATION_BYTES;
}

static void set_up_write_flood_with_good_limit(void) {
        set_up_write_flood_with_limit(0.5);
}

static void set_up_write_flood_with_tight_limit(void) {
        set_up_write_flood_with_limit(0.02);
}

static void test_tight_write_limit_blocks_the_service_with_no_pressure(void **state UNUSED) {
        Played played = play_unguarded((Stage){ NULL, set_up_write_flood_with_tight_limit, SEC(30) });

        assert_in_range(played.bad_seconds, 28, 30);
        assert_true(workload_worst_stall(web) < 0.01);
}

static void test_write_flood_is_held_as_well_as_by_a_fixed_limit(void **state UNUSED) {
        Stage stage = { .set_up = set_up_write_flood, .duration_usec = MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 58, 60);
        assert_int_equal(
                play_unguarded((Stage){ NULL, set_up_write_flood_with_good_limit, MINUTES(1) }).bad_seconds,
                0);
        double best_bytes = written_bytes();

        Played played = play_guarded(stage);
        assert_in_range(played.bad_seconds, 0, 4);
        assert_true(played.blocked_seconds < 2);
        assert_true(written_bytes() >= 0.7 * best_bytes);
        assert_not_told("released");
}

static void test_easing_that_is_told_is_the_one_after_the_queue_has_drained(void **state UNUSED) {
        boot("");
        sim->machine.disks[0].bytes_per_sec *= 2;
        set_up_write_flood();
        expect("action throttle ok", SEC(5));
        running_at(JOB)->dirty_bytes *= 4;
        const Told *floor_raise = expect("action throttle eased", SEC(1)),
                   *easing = expect("action throttle eased", SEC(20));

        assert_true(floor_raise->event.is_minor);
        assert_false(easing->event.is_minor);
        assert_true(easing->event.limit.amount > floor_raise->event.limit.amount);
}

/* A deep stall is still fading when the queue has gone. */
static void test_capacity_is_taken_only_from_the_time_of_the_queue(void **state UNUSED) {
        boot("");
        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_PAUSE });
        set_up_write_flood();
        run(SEC(4));
        double before = written_bytes();
        run(SEC(1));
        double capacity = written_bytes() - before;

        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_RESUME });
        expect("action throttle ok", SEC(5));
        assert_in_range(expect("action throttle eased", SEC(20))->event.limit.amount, 0.56 * capacity,
                        0.6 * capacity);
        run(SEC(20));
        before = written_bytes();
        run(SEC(5));
        assert_in_range((written_bytes() - before) / 5, 0.8 * capacity, 0.9 * capacity);
}

static double limit_after_checkpoint_of(uint64_t usec) {
        boot("");
        Demand usual = web->demand;

        web->demand.requests_are_small = true;
        web->demand.direct_operations_per_sec = 2 * DISK_OPERATIONS_PER_SEC;
        run(usec);
        web->demand = usual;
        set_up_write_flood();
        expect("action throttle ok", SEC(5));
        return (double)expect("action throttle eased", SEC(20))->event.limit.amount;
}

static void test_capacity_is_not_taken_from_the_services_own_small_requests(void **state) {
        double alone = limit_after_checkpoint_of(0);

        shut_down(state);
        assert_in_range(limit_after_checkpoint_of(SEC(4)), 0.7 * alone, 1.3 * alone);
}

static void set_up_write_flood_with_working_set(void) {
        web->demand.syncs = true;
        start(JOB, (Demand){ .heap_bytes = MIB(150),
                             .growth_bytes_per_sec = MIB(5),
                             .file_bytes = MIB(100),
                             .touch_bytes_per_sec = MIB(20),
                             .write_bytes_per_sec = MIB(200),
                             .cpus = 0.2 });
}

static void test_throttled_writer_keeps_a_short_backlog_and_the_memory_that_it_uses(void **state UNUSED) {
        Stage stage = { .set_up = set_up_write_flood_with_working_set, .duration_usec = MINUTES(1) };

        play_unguarded(stage);
        assert_true(running_at(JOB)->dirty_bytes > 2 * DISK_BYTES_PER_SEC);

        play_guarded(stage);
        const Workload *job = running_at(JOB);
        assert_true(job->dirty_bytes > 0 && job->dirty_bytes < DISK_BYTES_PER_SEC);
        assert_true(job->heap_bytes == job->demand.heap_bytes);
        assert_true(job->cache_bytes > 0.9 * job->demand.file_bytes);
}

static void set_up_write_flood_charged_to_the_root(void) {
        sim->machine.disks[0].lacks_cgroup_write_back = true;
        set_up_write_flood();
}

static void test_write_flood_that_io_max_misses_is_frozen(void **state UNUSED) {
        Stage stage = { .set_up = set_up_write_flood_charged_to_the_root, .duration_usec = MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 58, 60);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 30);
        assert_true(count_steps(BIT(ACTION_FREEZE), JOB) > 0);
}

static void set_up_write_flood_charged_to_the_parent(void) {
        set_up_write_flood();
        running_at(JOB)->parent_writes_back = true;
}

static void test_writer_whose_first_file_counts_for_its_slice_is_throttled(void **state UNUSED) {
        Stage stage = { .set_up = set_up_write_flood_charged_to_the_parent, .duration_usec = SEC(5) };

        assert_true(play_unguarded(stage).bad_seconds > 0);
        play_guarded(stage);
        assert_true(count_steps(BIT(ACTION_THROTTLE), JOB) > 0);
}

static void test_write_budget_waits_for_the_queue_whatever_the_disk_first_seems_to_do(void **state UNUSED) {
        Load lump = { MIB(200), 200 };
        BudgetBasis basis = { .vitals.total = lump, .while_short = lump, .backlog_bytes = MIB(200) };
        Budget budget = budget_first(&resource_disk, &basis, 0);

        assert_in_range(budget.limit.amount, MIB(9), MIB(11));
        budget.is_draining = false;
        basis.while_short = (Load){ MIB(40), 40 };
        budget_follow_capacity(&resource_disk, &budget, &basis);
        assert_in_range(budget.limit.amount, MIB(23), MIB(25));
}

/* The database reads for the dump, and a slowed dump keeps its locks for longer. */
static void set_up_backup(void) {
        web->demand.direct_operations_per_sec = 90;
        start(JOB, (Demand){ .direct_operations_per_sec = 260 })->holds_lock = true;
        sim->machine.lock_waiter = slot_of(web);
}

static void test_backup_that_holds_an_unseen_lock_is_let_go(void **state UNUSED) {
        Stage stage = { .set_up = set_up_backup, .duration_usec = MINUTES(1) };
        Played unguarded = play_unguarded(stage);

        assert_in_range(unguarded.bad_seconds, 58, 60);
        assert_true(unguarded.blocked_seconds == 0);
        assert_true(play_guarded(stage).blocked_seconds < 12);
        assert_int_equal(count_steps(ENDINGS, "/"), 0);
}

static void set_up_mixed(void) {
        start_settled(IDLE_JOB, (Demand){ .heap_bytes = MIB(60) });
        start(LEAK_JOB, leak);
        start("/batch.slice/flood.service", flood);
        start("/batch.slice/spin.service", spin);
}

static void test_only_the_leak_of_three_troubles_is_ended(void **state UNUSED) {
        Stage stage = { .set_up = set_up_mixed, .duration_usec = MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 58, 60);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 20);
        assert_null(running_at(LEAK_JOB));
        assert_int_equal(sim->machine.n_oom_kills, 0);
        assert_int_equal(count_steps(ENDINGS, "/"), count_steps(ENDINGS, LEAK_JOB));
}

/* The four compilers need a little more than there is. */
static void set_up_login(void) {
        start(LOGIN, (Demand){ .heap_bytes = MIB(1050),
                               .growth_bytes_per_sec = MIB(30),
                               .n_growers = 4,
                               .n_steady_processes = N_STEADY,
                               .steady_bytes = MIB(60) })
                ->heap_bytes = MIB(60);
}

static void test_only_growers_of_a_login_are_ended(void **state UNUSED) {
        Stage stage = { .set_up = set_up_login, .duration_usec = MINUTES(1) };

        play_unguarded(stage);
        assert_int_equal(sim->machine.n_oom_kills, 1);
        assert_int_equal(running_at(LOGIN)->demand.n_growers, 3);

        play_guarded(stage);
        assert_int_equal(sim->machine.n_oom_kills, 0);
        assert_non_null(running_at(LOGIN));
        assert_int_equal(running_at(LOGIN)->demand.n_steady_processes, N_STEADY);
        assert_in_range(running_at(LOGIN)->demand.n_growers, 2, 3);
}

static void set_up_retry(void) {
        add_crowd((Crowd){ .prefix = "/user.slice/user-1000.slice/session-1",
                           .suffix = ".scope",
                           .count = 1,
                           .life = LIFE_RETRIES,
                           .model.demand = { .heap_bytes = GIB(100),
                                             .growth_bytes_per_sec = MIB(60),
                                             .n_growers = 1,
                                             .n_steady_processes = 1,
                                             .steady_bytes = MIB(10) } });
}

static void test_shell_that_retries_a_leak_stays_usable(void **state UNUSED) {
        Stage stage = { "[rule last-resort]\nkill-limit = 5/10min\n", set_up_retry, MINUTES(3) };

        play_unguarded(stage);
        assert_true(sim->machine.n_oom_kills > 5);

        assert_true(play_guarded(stage).web_lives);
        assert_true(count_steps(ENDINGS, LOGIN) >= 5);
        assert_int_equal(count_steps(BIT(ACTION_FREEZE) | BIT(ACTION_THROTTLE), "/user.slice"), 0);
        assert_non_null(running_at(LOGIN));
        assert_int_equal(running_at(LOGIN)->demand.n_steady_processes, 1);
}

static void set_up_leak_beside_redis(void) {
        start_settled(REDIS, (Demand){ .heap_bytes = MIB(550) });
        start(JOB, (Demand){ .heap_bytes = GIB(100), .growth_bytes_per_sec = MIB(15) });
}

static void test_leak_that_may_not_be_ended_is_frozen(void **state UNUSED) {
        Stage stage = { "allow = throttle, freeze\n", set_up_leak_beside_redis, MINUTES(2) };

        play_unguarded(stage);
        assert_null(running_at(REDIS));

        play_guarded(stage);
        assert_non_null(running_at(REDIS));
        assert_non_null(running_at(JOB));
        assert_true(running_at(JOB)->frozen);
}

static void set_up_swap_on_disk(void) {
        sim->machine.swap_bytes = GIB(2);
        sim->machine.swap_is_on_disk = true;
        start(JOB, (Demand){ .heap_bytes = GIB(100),
                             .growth_bytes_per_sec = MIB(30),
                             .heap_touch_bytes_per_sec = MIB(200) });
}

static void test_leak_is_not_left_swapping_on_the_services_disk(void **state UNUSED) {
        Stage stage = { .set_up = set_up_swap_on_disk, .duration_usec = MINUTES(1) };

        assert_in_range(play_unguarded(stage).bad_seconds, 30, 60);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 10);
        stage.ini = "[daemon]\nprevent = yes\n";
        assert_in_range(play_guarded(stage).bad_seconds, 0, 2);
}

static void set_up_realtime_spin(void) {
        start(JOB, (Demand){ .cpus = 2, .is_realtime = true });
}

static void test_realtime_spinner_is_frozen(void **state UNUSED) {
        Stage stage = { .set_up = set_up_realtime_spin, .duration_usec = SEC(45) };

        assert_in_range(play_unguarded(stage).bad_seconds, 44, 45);
        assert_true(sim->machine.triggers_are_starved);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 12);
        assert_true(count_steps(BIT(ACTION_FREEZE), JOB) > 0);
        assert_true(count_told("skipped throttle no-bite") > 0);
}

static double leak_bytes_per_sec;

static void set_up_protected_leak(void) {
        start_settled(REDIS, (Demand){ .heap_bytes = MIB(300) });
        web->demand.heap_bytes = GIB(100);
        web->demand.growth_bytes_per_sec = leak_bytes_per_sec;
}

static void test_nobody_else_dies_for_a_protected_leak_at_any_pace(void **state UNUSED) {
        static const double paces[] = { MIB(200), MIB(20), MIB(2), KIB(500) };

        for (unsigned i = 0; i < ELEMENTSOF(paces); i++) {
                Stage stage = { NULL, set_up_protected_leak, (uint64_t)(MIB(750) / paces[i] * SEC(1)) };

                leak_bytes_per_sec = paces[i];
                assert_false(play_unguarded(stage).web_lives);
                assert_non_null(running_at(REDIS));
                play_guarded(stage);
                assert_untouched();
                assert_true(was_named(WEB));
        }
}

static void set_up_leak_beside_an_endless_job(void) {
        start_settled("/batch.slice/endless.service", (Demand){ .heap_bytes = MIB(250), .cpus = 0.2 });
        start(JOB, (Demand){ .heap_bytes = GIB(100), .growth_bytes_per_sec = MIB(10) });
}

static void test_leak_does_not_wait_for_its_turn_while_the_service_stalls(void **state UNUSED) {
        Stage stage = { "[rule memory]\nfor = 15s\nsteps = throttle\n"
                        "[rule turns]\nwatch = host\nwhen = headroom < 20%\ntargets = @batch\npick = newest\n"
                        "steps = freeze\n",
                        set_up_leak_beside_an_endless_job, MINUTES(4) };
        Played alone = play_unguarded(stage);

        assert_in_range(alone.bad_seconds, 10, 100);
        assert_in_range(play_guarded(stage).bad_seconds, 0, alone.bad_seconds + 2);
        expect("released freeze prolongs-stall", 0);
}

static void set_up_log_flood(void) {
        start(JOURNALD, flood);
        sim->machine.log_sender = slot_of(start(JOB, (Demand){ .cpus = 0.3 }));
}

static void test_sender_of_a_log_flood_is_named(void **state UNUSED) {
        Stage stage = { .set_up = set_up_log_flood, .duration_usec = SEC(20) };

        assert_in_range(play_unguarded(stage).bad_seconds, 19, 20);
        play_guarded(stage);
        assert_int_equal(count_steps(ANY_STEP, "/system.slice"), 0);
        assert_true(was_named(JOB));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                STAGED_TEST(test_tight_write_limit_blocks_the_service_with_no_pressure),
                STAGED_TEST(test_write_flood_is_held_as_well_as_by_a_fixed_limit),
                POLICY_TEST(test_easing_that_is_told_is_the_one_after_the_queue_has_drained),
                POLICY_TEST(test_capacity_is_taken_only_from_the_time_of_the_queue),
                POLICY_TEST(test_capacity_is_not_taken_from_the_services_own_small_requests),
                STAGED_TEST(test_throttled_writer_keeps_a_short_backlog_and_the_memory_that_it_uses),
                STAGED_TEST(test_write_flood_that_io_max_misses_is_frozen),
                STAGED_TEST(test_writer_whose_first_file_counts_for_its_slice_is_throttled),
                cmocka_unit_test(test_write_budget_waits_for_the_queue_whatever_the_disk_first_seems_to_do),
                STAGED_TEST(test_backup_that_holds_an_unseen_lock_is_let_go),
                STAGED_TEST(test_only_the_leak_of_three_troubles_is_ended),
                STAGED_TEST(test_only_growers_of_a_login_are_ended),
                STAGED_TEST(test_shell_that_retries_a_leak_stays_usable),
                STAGED_TEST(test_leak_that_may_not_be_ended_is_frozen),
                STAGED_TEST(test_leak_is_not_left_swapping_on_the_services_disk),
                STAGED_TEST(test_leak_does_not_wait_for_its_turn_while_the_service_stalls),
                STAGED_TEST(test_realtime_spinner_is_frozen),
                STAGED_TEST(test_nobody_else_dies_for_a_protected_leak_at_any_pace),
                STAGED_TEST(test_sender_of_a_log_flood_is_named),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
