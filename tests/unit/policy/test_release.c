/* SPDX-License-Identifier: MIT */
#include "tests/unit/policy/fixture.h"

#define FREEZE_ONLY "[rule io]\nsteps = freeze\n"
#define WORKER_SIGNALS                                                                                        \
        "[action fewer]\ntype = signal\nsignal = SIGTTOU\nundo-signal = SIGTTIN\nmax-repeat = 2\nwait = 3s\n" \
        "[rule io]\nsteps = fewer, freeze\n"

static Workload *hold_flood(const char *ini) {
        boot(ini);
        Workload *job = start(JOB, flood);

        expect("action", SEC(1));
        return job;
}

static void expect_release_after_calm(Demand demand) {
        boot("");
        Workload *job = start(JOB, demand);

        expect("action throttle ok", SEC(5));
        run(SEC(5));
        job->demand = (Demand){ 0 };
        job->cache_bytes = 0;
        run(SEC(4));
        assert_true(sim->decisions.n_claims > 0);
        expect("released throttle calm", SEC(20));
        expect("resolved calm", SEC(5));
        assert_nothing_held();
}

static void test_memory_throttle_is_released_after_calm(void **state UNUSED) {
        expect_release_after_calm(scan);
}

static void test_io_throttle_is_released_after_calm(void **state UNUSED) {
        expect_release_after_calm(flood);
}

static void test_cpu_throttle_is_released_after_calm(void **state UNUSED) {
        expect_release_after_calm(spin);
}

static void test_binding_throttle_is_eased_in_steps(void **state UNUSED) {
        hold_flood("");
        uint64_t limit = sim->decisions.claims[0].limit.amount;

        web->demand.direct_operations_per_sec = 0;
        for (unsigned i = 0; i < 2; i++) {
                uint64_t eased = expect("action throttle eased", SEC(12))->event.limit.amount;

                assert_in_range(eased, limit + 1, 2 * limit);
                limit = eased;
        }
        expect("released throttle calm", SEC(10));
}

/* Returns the limit that it settles on. */
static Limit expect_no_relapse(Demand demand) {
        start(JOB, demand);
        expect("action throttle ok", SEC(5));
        run(SEC(9));
        unsigned n_throttles = count_told("action throttle ok");

        run(SEC(45));
        assert_int_equal(count_told("action throttle ok"), n_throttles);
        assert_not_told("released");
        return sim->decisions.claims[0].limit;
}

static void test_scan_is_eased_only_into_free_memory(void **state UNUSED) {
        boot("");
        assert_true(expect_no_relapse(scan).amount > MIB(400));
        assert_true(web->cache_bytes > 0.99 * web->demand.file_bytes);
}

static void test_flood_is_eased_only_until_the_disk_is_nearly_full(void **state UNUSED) {
        boot("");
        assert_in_range(expect_no_relapse(flood).amount / DISK_OPERATION_BYTES,
                        0.65 * DISK_OPERATIONS_PER_SEC, 0.8 * DISK_OPERATIONS_PER_SEC);
}

static void test_flood_of_small_requests_gets_its_room_after_the_first_check(void **state UNUSED) {
        Demand small = flood;

        boot("");
        small.requests_are_small = true;
        start(JOB, small);
        Limit first = expect("action throttle ok", SEC(5))->event.limit;
        Limit eased = expect("action throttle eased", SEC(2))->event.limit;

        /* web's requests are far larger, which must not make the two figures disagree. */
        assert_in_range(first.amount / KIB(4), first.operations - 2, first.operations);
        assert_in_range(eased.operations + web->demand.direct_operations_per_sec,
                        0.75 * DISK_OPERATIONS_PER_SEC, 0.81 * DISK_OPERATIONS_PER_SEC);
        run(SEC(45));
        assert_int_equal(count_told("action throttle"), 2);
}

static void test_flood_is_cut_at_once_when_the_sufferer_needs_more_of_the_disk(void **state UNUSED) {
        Demand small = flood;

        boot("");
        small.requests_are_small = true;
        start(JOB, small);
        expect("action throttle ok", SEC(5));
        expect("action throttle eased", SEC(2));
        run(SEC(5));
        web->demand.direct_operations_per_sec = 0.6 * DISK_OPERATIONS_PER_SEC;
        Limit cut = expect("action throttle ok", MSEC(600))->event.limit;

        assert_in_range(cut.operations + web->demand.direct_operations_per_sec, 0.7 * DISK_OPERATIONS_PER_SEC,
                        DISK_OPERATIONS_PER_SEC);
        run(SEC(20));
        assert_int_equal(count_told("action throttle ok"), 2);
}

static void test_writer_gets_its_room_before_a_long_calm(void **state UNUSED) {
        boot("[rule io]\nrelease-after = 1min\n");
        start(JOB, (Demand){ .write_bytes_per_sec = MIB(200) });
        expect("action throttle ok", SEC(10));
        const Told *drained = expect("action throttle eased", SEC(5));
        const Told *raised = expect("action throttle eased", SEC(3));
        uint64_t first = drained->event.limit.amount;

        /* The sufferer is watched under each limit before the next. */
        assert_true(raised->uptime_usec >= drained->uptime_usec + SEC(1));
        assert_in_range(raised->event.limit.amount, 1.2 * first, 1.3 * first);
        run(SEC(30));
        assert_in_range(sim->decisions.claims[0].limit.amount, 1.4 * first, 1.5 * first);
        assert_int_equal(count_told("action throttle ok"), 1);
}

static void test_throttle_with_no_room_is_probed_after_a_long_calm(void **state UNUSED) {
        boot("");
        uint64_t bytes = expect_no_relapse(flood).amount;

        run(SEC(9));
        assert_true(sim->decisions.n_claims == 0 || sim->decisions.claims[0].limit.amount > bytes);
}

static void test_only_small_requests_get_a_limit_on_operations(void **state UNUSED) {
        Demand small = flood;

        boot("");
        start(JOB, flood);
        assert_int_equal(expect("action throttle ok", SEC(5))->event.limit.operations, 0);
        shut_down(NULL);

        boot("");
        small.requests_are_small = true;
        start(JOB, small);
        assert_in_range(expect("action throttle ok", SEC(5))->event.limit.operations, 1,
                        DISK_OPERATIONS_PER_SEC);
}

static void test_cpu_throttle_leaves_the_sufferer_time_for_its_work(void **state UNUSED) {
        boot(NEVER_VAULT);
        start(VAULT, (Demand){ 0 });
        start(JOB, spin);
        uint64_t first = expect("action throttle ok", SEC(1))->event.limit.amount;

        run(MINUTES(5));
        /* web needs 60% of a CPU, so the job may shut it out of both for a third of the time. */
        assert_in_range(sim->decisions.claims[0].limit.amount, first, SEC(2) / 3);
        assert_int_equal(count_told("action throttle ok"), 1);
}

static void test_flood_that_comes_and_goes_stays_held(void **state UNUSED) {
        Workload *job = hold_flood("");

        for (unsigned i = 0; i < 16; i++) {
                job->demand = flood;
                run(MSEC(1500));
                job->demand = (Demand){ 0 };
                run(MSEC(1500));
        }
        assert_not_told("released");
        assert_int_equal(count_told("action throttle ok"), 1);
}

static bool has_least_weight(const char *path) {
        const Decisions *decisions = &sim->decisions;

        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                if (claim->knob == KNOB_CPU_WEIGHT && strcmp(sim->machine.paths[claim->slot], path) == 0)
                        return true;
        return false;
}

static void test_job_whose_branch_yields_gets_most_of_the_cpus_that_are_left(void **state UNUSED) {
        boot(NEVER_VAULT);
        start(JOB, spin);
        expect("action throttle ok", SEC(1));
        assert_in_range(expect("action throttle eased", SEC(3))->event.limit.amount, MSEC(700), MSEC(1120));
        run(MINUTES(5));
        assert_true(has_least_weight("/batch.slice"));
        /* web leaves 1.4 CPUs. */
        assert_in_range(sim->decisions.claims[0].limit.amount, MSEC(1120), MSEC(1400));
        assert_int_equal(count_told("action throttle ok"), 1);

        start(VAULT, (Demand){ 0 });
        run(SEC(2));
        assert_false(has_least_weight("/batch.slice"));
        assert_true(has_least_weight(JOB));
}

static void expect_hold_to_last_as_long_as_the_job(double web_cpus, double other_cpus) {
        boot("");
        Workload *job = start(JOB, spin);

        web->demand.cpus = web_cpus;
        expect("action throttle ok", SEC(5));
        start("/system.slice/other.service", (Demand){ .cpus = other_cpus });
        run(MINUTES(5));
        assert_not_told("released");

        job->demand = (Demand){ 0 };
        expect("released throttle calm", SEC(30));
}

/* Its weight then keeps the job far under its quota. */
static void test_job_stays_held_while_the_sufferer_fills_the_cpus(void **state UNUSED) {
        expect_hold_to_last_as_long_as_the_job(2, 0);
}

static void test_job_stays_held_while_others_fill_the_cpus(void **state UNUSED) {
        expect_hold_to_last_as_long_as_the_job(0.6, 1.3);
}

static void test_job_that_its_weight_held_back_goes_free_once_the_sufferer_rests(void **state UNUSED) {
        boot("");
        web->demand.cpus = 2;
        start(JOB, spin);
        expect("action throttle ok", SEC(5));
        run(MINUTES(1));
        assert_not_told("released");

        web->demand = (Demand){ 0 };
        expect("released throttle calm", MINUTES(1));
}

static void test_branch_with_other_busy_work_keeps_its_weight(void **state UNUSED) {
        boot("");
        start("/batch.slice/report.service", (Demand){ .cpus = 0.3, .outweighs_others = true });
        start(JOB, spin);
        expect("action throttle ok", SEC(1));
        run(MINUTES(1));
        assert_false(has_least_weight("/batch.slice"));
        assert_true(has_least_weight(JOB));
}

static void test_relapse_returns_to_the_last_calm_limit(void **state UNUSED) {
        boot(NEVER_VAULT);
        start(VAULT, (Demand){ 0 });
        start(JOB, spin);
        uint64_t before = expect("action throttle ok", SEC(1))->event.limit.amount, limit = before;

        web->demand.cpus = 0.3;
        for (;;) {
                const Event *event = &expect("action throttle", SEC(70))->event;

                if (event->reason == REASON_OK) {
                        assert_true(before < limit);
                        assert_int_equal(event->limit.amount, before);
                        break;
                }
                before = limit;
                limit = event->limit.amount;
                if (limit > SEC(1))
                        web->demand.cpus = 2;
        }
}

static void test_each_relapse_lengthens_the_hold(void **state UNUSED) {
        boot(FREEZE_ONLY);
        start(JOB, flood);
        for (uint64_t least_usec = SEC(10); least_usec <= SEC(40); least_usec *= 2) {
                expect("action freeze ok", SEC(2));
                assert_in_range(expect("released freeze calm", SEC(60))->event.duration_usec, least_usec,
                                least_usec + SEC(3));
        }
}

static void test_relapses_are_forgotten_after_a_long_calm(void **state UNUSED) {
        Workload *job = hold_flood(FREEZE_ONLY);

        expect("action freeze ok", SEC(15));
        job->demand = (Demand){ 0 };
        run(MINUTES(5));
        job->demand = flood;
        expect("action freeze ok", SEC(1));
        assert_true(expect("released freeze calm", SEC(60))->event.duration_usec < SEC(13));
}

static void test_hog_stays_frozen_while_the_host_still_thrashes(void **state UNUSED) {
        boot("[rule memory]\nwatch = host\nwhen = memory some 10%/1s\nfor = 2s\nsteps = freeze\n"
             "release-after = 2s\n");
        start(JOB, scan);
        expect("action freeze ok", SEC(10));
        expect("released freeze calm", MINUTES(1));
        assert_true(web->stall_share[RESOURCE_MEMORY] < 0.1);
}

static void test_hold_limit_releases(void **state UNUSED) {
        Workload *job = hold_flood(FREEZE_ONLY "release-after = 1min\nhold-limit = 20s\n");

        assert_in_range(expect("released freeze hold-limit", SEC(21))->event.duration_usec, SEC(20), SEC(21));
        run(SEC(30));
        assert_true(job->running && !job->frozen);
}

static void test_hold_limit_takes_the_next_step(void **state UNUSED) {
        Workload *job = hold_flood("[rule io]\nsteps = freeze, terminate\nrelease-after = 1min\n"
                                   "hold-limit = 20s\non-hold-limit = next-step\n");

        run(SEC(19));
        assert_true(job->frozen);
        expect("released freeze ending", SEC(2));
        expect("action terminate ok", MSEC(10));
        run(SEC(1));
        assert_false(job->running);
}

static void test_hold_limit_releases_when_no_next_step_is_allowed(void **state UNUSED) {
        hold_flood("allow = freeze\n[rule io]\nsteps = freeze, terminate\nrelease-after = 1min\n"
                   "hold-limit = 20s\non-hold-limit = next-step\n");
        expect("released freeze hold-limit", SEC(21));
        assert_not_told("action terminate");
}

static void test_hold_on_a_lock_holder_is_undone_not_escalated(void **state UNUSED) {
        Workload *job = hold_flood("[rule io]\nsteps = throttle, freeze, kill\n");

        sim->lock_wait = (LockWait){ .waiter = slot_of(web), .holder = slot_of(job) };
        sim->n_lock_waits = 1;
        expect("released throttle made-worse", SEC(1));
        run(MINUTES(1));
        assert_int_equal(sim->actuator.n_deeds, 1);
        assert_nothing_held();
}

static void test_lock_that_only_a_bystander_wants_changes_nothing(void **state UNUSED) {
        Workload *job = hold_flood("");

        sim->lock_wait.waiter = slot_of(start("/system.slice/cron.service", (Demand){ 0 }));
        sim->lock_wait.holder = slot_of(job);
        sim->n_lock_waits = 1;
        run(SEC(5));
        assert_not_told("released");
}

static void test_knob_taken_by_an_operator_is_left_to_them(void **state UNUSED) {
        hold_flood("");
        run(SEC(3));
        actuator_report(&sim->actuator, &sim->machine, sim->decisions.claims[0].token, OUTCOME_FOREIGN);
        expect("released throttle foreign", MSEC(200));
        run(SEC(20));
        assert_int_equal(sim->actuator.n_deeds, 1);
}

static void test_throttle_goes_when_its_unit_does_not_come_back(void **state UNUSED) {
        machine_end(&sim->machine, slot_of(hold_flood("")));
        run(MSEC(300));
        assert_nothing_held();
        assert_string_equal(expect("released throttle gone", SEC(11))->event.target, JOB);
}

static void test_freeze_goes_with_its_cgroup(void **state UNUSED) {
        Slot slot = slot_of(hold_flood(FREEZE_ONLY));

        machine_end(&sim->machine, slot);
        assert_string_equal(expect("released freeze gone", MSEC(300))->event.target, JOB);
        assert_nothing_held();
}

static void test_target_that_becomes_untouchable_is_released(void **state UNUSED) {
        Slot slot = slot_of(hold_flood(""));

        machine_set_traits(&sim->machine, slot, TRAIT_UNTOUCHABLE);
        expect("released throttle refused", MSEC(300));
        run(SEC(20));
        assert_nothing_held();
}

static void test_memory_high_is_raised_above_what_cannot_be_reclaimed(void **state UNUSED) {
        boot("");
        Workload *job = start(JOB, scan);

        expect("action throttle ok", SEC(5));
        double needed_bytes = (double)(sim->decisions.claims[0].limit.amount + MIB(10));

        job->demand = (Demand){ .heap_bytes = needed_bytes, .growth_bytes_per_sec = MIB(200) };
        job->cache_bytes = 0;
        expect("action throttle eased", SEC(4));
        run(SEC(2));
        assert_int_equal(job->heap_bytes, needed_bytes);
}

static void test_signals_are_repeated_to_their_limit_and_undone_one_by_one(void **state UNUSED) {
        boot(WORKER_SIGNALS);
        Workload *job = start(JOB, (Demand){ .direct_operations_per_sec = 8 * DISK_OPERATIONS_PER_SEC });
        uint64_t first_usec = expect("action fewer ok", SEC(1))->uptime_usec;

        assert_true(expect("action fewer ok", SEC(4))->uptime_usec - first_usec >= SEC(3));
        expect("action freeze ok", SEC(4));
        job->demand = (Demand){ 0 };
        expect("released freeze calm", SEC(15));
        assert_int_equal(sim->decisions.undos[0].count, 2);
        expect("released fewer calm", SEC(3));
        assert_int_equal(sim->decisions.undos[0].count, 1);
        expect("released fewer calm", SEC(3));
        assert_nothing_held();
}

static void test_signal_that_was_not_sent_is_not_undone(void **state UNUSED) {
        boot(WORKER_SIGNALS);
        sim->actuator.failures[ACTION_SIGNAL] = OUTCOME_FAILED;
        sim->actuator.n_failures[ACTION_SIGNAL] = 1;
        start(JOB, flood);
        expect("action fewer failed", SEC(1));
        assert_int_equal(sim->decisions.n_undos, 0);
}

static void test_failed_command_still_owes_its_undo(void **state UNUSED) {
        boot("[action pause]\ntype = exec\ncommand = /bin/true\nundo-command = /bin/true\n"
             "[rule io]\nsteps = pause\n");
        sim->actuator.failures[ACTION_EXEC] = OUTCOME_FAILED;
        sim->actuator.n_failures[ACTION_EXEC] = 1;
        start(JOB, flood);
        expect("action pause failed", SEC(1));
        assert_int_equal(sim->decisions.n_undos, 1);
}

static void test_reload_keeps_the_holds_of_an_unchanged_rule(void **state UNUSED) {
        boot("[rule io]\nmode = off\n[rule first]\nwatch = host\nwhen = headroom < 1%\n"
             "[rule disk]\nwatch = @protected\nwhen = io some 30%/1s\ntargets = @batch\nsteps = throttle\n");
        Workload *job = start(JOB, flood);
        uint32_t token = expect("action throttle ok", SEC(2))->event.result.token;

        /* In the middle of verifying, and the rule moves up by one. */
        reload("[rule io]\nmode = off\n"
               "[rule disk]\nwatch = @protected\nwhen = io some 30%/1s\ntargets = @batch\nsteps = throttle\n");
        run(SEC(3));
        assert_int_equal(sim->decisions.n_claims, 1);
        assert_int_equal(sim->decisions.claims[0].token, token);
        job->demand = (Demand){ 0 };
        assert_string_equal(expect("released throttle calm", SEC(15))->event.rule, "disk");
}

static void test_reload_releases_the_holds_of_a_changed_rule(void **state UNUSED) {
        hold_flood("");
        reload(FREEZE_ONLY);
        assert_nothing_held();
        expect("released throttle reload", 0);
        expect("resolved reload", 0);
        expect("action freeze ok", SEC(2));
}

static void test_stopping_releases_everything(void **state UNUSED) {
        hold_flood(WORKER_SIGNALS)->demand.direct_operations_per_sec *= 4;
        expect("action freeze ok", SEC(8));
        sim_reconfigure(sim, NULL);
        assert_nothing_held();
        assert_int_equal(count_told("released freeze stopping"), 1);
        assert_int_equal(count_told("released fewer stopping"), 2);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_memory_throttle_is_released_after_calm),
                POLICY_TEST(test_io_throttle_is_released_after_calm),
                POLICY_TEST(test_cpu_throttle_is_released_after_calm),
                POLICY_TEST(test_binding_throttle_is_eased_in_steps),
                POLICY_TEST(test_scan_is_eased_only_into_free_memory),
                POLICY_TEST(test_flood_is_eased_only_until_the_disk_is_nearly_full),
                POLICY_TEST(test_flood_of_small_requests_gets_its_room_after_the_first_check),
                POLICY_TEST(test_throttle_with_no_room_is_probed_after_a_long_calm),
                POLICY_TEST(test_flood_is_cut_at_once_when_the_sufferer_needs_more_of_the_disk),
                POLICY_TEST(test_writer_gets_its_room_before_a_long_calm),
                POLICY_TEST(test_only_small_requests_get_a_limit_on_operations),
                POLICY_TEST(test_cpu_throttle_leaves_the_sufferer_time_for_its_work),
                POLICY_TEST(test_flood_that_comes_and_goes_stays_held),
                POLICY_TEST(test_job_whose_branch_yields_gets_most_of_the_cpus_that_are_left),
                POLICY_TEST(test_job_stays_held_while_the_sufferer_fills_the_cpus),
                POLICY_TEST(test_job_stays_held_while_others_fill_the_cpus),
                POLICY_TEST(test_job_that_its_weight_held_back_goes_free_once_the_sufferer_rests),
                POLICY_TEST(test_branch_with_other_busy_work_keeps_its_weight),
                POLICY_TEST(test_relapse_returns_to_the_last_calm_limit),
                POLICY_TEST(test_each_relapse_lengthens_the_hold),
                POLICY_TEST(test_relapses_are_forgotten_after_a_long_calm),
                POLICY_TEST(test_hog_stays_frozen_while_the_host_still_thrashes),
                POLICY_TEST(test_hold_limit_releases),
                POLICY_TEST(test_hold_limit_takes_the_next_step),
                POLICY_TEST(test_hold_limit_releases_when_no_next_step_is_allowed),
                POLICY_TEST(test_hold_on_a_lock_holder_is_undone_not_escalated),
                POLICY_TEST(test_lock_that_only_a_bystander_wants_changes_nothing),
                POLICY_TEST(test_knob_taken_by_an_operator_is_left_to_them),
                POLICY_TEST(test_throttle_goes_when_its_unit_does_not_come_back),
                POLICY_TEST(test_freeze_goes_with_its_cgroup),
                POLICY_TEST(test_target_that_becomes_untouchable_is_released),
                POLICY_TEST(test_memory_high_is_raised_above_what_cannot_be_reclaimed),
                POLICY_TEST(test_signals_are_repeated_to_their_limit_and_undone_one_by_one),
                POLICY_TEST(test_signal_that_was_not_sent_is_not_undone),
                POLICY_TEST(test_failed_command_still_owes_its_undo),
                POLICY_TEST(test_reload_keeps_the_holds_of_an_unchanged_rule),
                POLICY_TEST(test_reload_releases_the_holds_of_a_changed_rule),
                POLICY_TEST(test_stopping_releases_everything),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
