/* SPDX-License-Identifier: MIT */

/* What a container's runtime must not be surprised by. */

#include <stdio.h>

#include "tests/unit/policy/fixture.h"

#define CONTAINER_HOST "[daemon]\nrole = container-host\n"
#define LEAKER "/system.slice/docker-a.scope"

static Workload *start_leaker(const char *path, Restart restart) {
        return start_container(path, (Identity){ .names.container = "leaker", .restart = restart }, leak);
}

static void run_until_ended(const Workload *workload) {
        for (unsigned i = 0; i < 600 && workload->running; i++)
                run(MSEC(100));
        assert_false(workload->running);
}

static bool has_claim(Knob knob) {
        for (unsigned i = 0; i < sim->decisions.n_claims; i++)
                if (sim->decisions.claims[i].knob == knob)
                        return true;
        return false;
}

static void test_sigterm_is_skipped_where_a_clean_exit_would_hide_the_ending(void **state) {
        for (Restart restart = RESTART_UNKNOWN; restart < RESTART_ALWAYS; restart++) {
                if (restart > 0)
                        shut_down(state);
                boot(CONTAINER_HOST);
                start_leaker(LEAKER, restart);
                expect("skipped terminate clean-exit", SEC(60));
                expect("action kill ok", SEC(1));
                assert_not_told("action terminate");
        }
}

static void test_container_that_always_restarts_keeps_its_grace(void **state UNUSED) {
        boot(CONTAINER_HOST);
        run_until_ended(start_leaker(LEAKER, RESTART_ALWAYS));
        assert_int_equal(count_told("action terminate ok"), 1);
        assert_not_told("action kill");
}

static void test_sigterm_is_sent_where_sigkill_is_not_allowed(void **state UNUSED) {
        boot(CONTAINER_HOST "[group batch]\nallow = terminate\n");
        start_leaker(LEAKER, RESTART_NEVER);
        expect("action terminate ok", SEC(60));
}

static void test_container_is_not_frozen_in_place_of_an_ending(void **state UNUSED) {
        boot(CONTAINER_HOST "[group batch]\nallow = throttle, freeze\n");
        start_leaker(LEAKER, RESTART_ALWAYS);
        run(SEC(60));
        assert_true(has_claim(KNOB_MEMORY_HIGH));
        assert_not_told("action freeze");
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_container_that_leaks_after_each_restart_pays_alone(void **state UNUSED) {
        boot(CONTAINER_HOST
             "[rule memory]\nkill-limit = 1/10min\n[rule last-resort]\nkill-limit = 1/10min\n");
        for (unsigned i = 0; i < 8; i++) {
                char path[MACHINE_PATH_MAX];

                /* As when it is made anew: only its name stays. */
                snprintf(path, sizeof(path), "/system.slice/docker-%u.scope", i);
                run_until_ended(start_leaker(path, RESTART_ALWAYS));
                run(SEC(30));
                if (i > 3)
                        assert_true(web->cache_bytes > 0.9 * web->demand.file_bytes);
        }
        assert_int_equal(count_told("action terminate") + count_told("action kill"), 1);
        assert_true(expect("action throttle ok", 0)->event.is_hard_limit);
        assert_not_told("action freeze");
        assert_not_told("released");
        assert_int_equal(sim->machine.n_oom_kills, 0);

        expect("released throttle gone", MINUTES(1));
        expect("resolved", SEC(30));
}

static void set_hard_limit(void) {
        boot(CONTAINER_HOST);
        for (unsigned i = 0; i < 2; i++) {
                run_until_ended(start_leaker(LEAKER, RESTART_ALWAYS));
                run(SEC(2));
        }
}

static void test_hard_limit_is_lifted_from_a_container_that_leaks_no_more(void **state UNUSED) {
        set_hard_limit();
        start_leaker(LEAKER, RESTART_ALWAYS)->demand.heap_bytes = MIB(50);
        run(SEC(30));
        assert_true(has_claim(KNOB_MEMORY_MAX));
        expect("released throttle calm", MINUTES(1));
        assert_nothing_held();
}

static void test_hard_limit_is_lifted_once_others_have_made_room(void **state UNUSED) {
        boot(CONTAINER_HOST "[group never]\ncgroups += other.service\n");
        Workload *other = start("/system.slice/other.service", (Demand){ .heap_bytes = MIB(300) });

        machine_warm_up(&sim->machine, slot_of(other));
        for (unsigned i = 0; i < 3; i++) {
                run_until_ended(start_leaker(LEAKER, RESTART_ALWAYS));
                run(SEC(2));
        }
        assert_not_told("released");
        machine_end(&sim->machine, slot_of(other));
        start_leaker(LEAKER, RESTART_ALWAYS);
        expect("released throttle calm", SEC(2));
}

static void test_hard_limit_does_not_pass_to_a_container_of_another_name(void **state UNUSED) {
        set_hard_limit();
        start_container("/system.slice/docker-b.scope", (Identity){ .names.container = "other" },
                        (Demand){ 0 });
        run(SEC(5));
        assert_nothing_held();
}

static void test_throttle_follows_a_crash_looping_pod_through_its_back_off(void **state UNUSED) {
        const Identity pod = { .names = { "shop/job", "app" }, .restart = RESTART_ALWAYS };

        boot("[group batch]\ncgroups += pods/*/*\n");
        start("/pods/job/sandbox", (Demand){ 0 });
        Workload *job = start_container("/pods/job/first", pod, flood);
        expect("action throttle ok", SEC(5));
        run(SEC(2));
        machine_end(&sim->machine, slot_of(job));
        run(MINUTES(5));

        job = start_container("/pods/job/second", pod, flood);
        for (unsigned i = 0; i < 30; i++) {
                run(MSEC(100));
                assert_true(i < 3 || job->our_io_limits[0].amount > 0);
        }
        assert_not_told("released");
        assert_int_equal(count_told("incident"), 1);

        machine_end(&sim->machine, sim->machine.cgroups[slot_of(job)].parent);
        expect("released throttle gone", SEC(15));
}

static void test_services_are_only_slowed(void **state UNUSED) {
        boot(CONTAINER_HOST);
        Workload *backup = start("/system.slice/sync.service", flood);
        expect("action throttle ok", SEC(5));
        backup->demand = leak;
        run(SEC(60));
        assert_true(backup->running && has_claim(KNOB_MEMORY_HIGH));
        assert_not_told("action freeze");
}

#define ONLY_ORDINARY CONTAINER_HOST "[group protected]\ncgroups =\n[group batch]\ncgroups += web.service\n"

static void test_housekeeping_gives_way_to_an_ordinary_container(void **state UNUSED) {
        boot(ONLY_ORDINARY);
        start("/system.slice/updatedb.service", flood);
        assert_string_equal(expect("action throttle ok", SEC(5))->event.target,
                            "/system.slice/updatedb.service");
}

static void test_ordinary_container_does_not_give_way_to_a_service(void **state UNUSED) {
        boot(ONLY_ORDINARY);
        web->demand.direct_operations_per_sec = DISK_OPERATIONS_PER_SEC;
        start("/system.slice/sync.service", flood);
        run(SEC(30));
        assert_untouched();
}

static void play_login_beside_a_flood(double operations_per_sec) {
        boot(CONTAINER_HOST "[group protected]\ncgroups =\n[rule access]\nwhen = io some 50%/2s\n");
        start("/user.slice/user-0.slice/session-1.scope",
              (Demand){ .direct_operations_per_sec = operations_per_sec });
        start("/system.slice/docker-a.scope", flood);
        triggers_arm(&sim->triggers, &sim->machine);
        run(SEC(10));
}

static void test_container_gives_way_to_a_login_only_if_that_is_starved(void **state) {
        play_login_beside_a_flood(DISK_OPERATIONS_PER_SEC);
        assert_untouched();
        shut_down(state);
        play_login_beside_a_flood(0.05 * DISK_OPERATIONS_PER_SEC);
        assert_non_null(find_told("action throttle ok", "access"));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_sigterm_is_skipped_where_a_clean_exit_would_hide_the_ending),
                POLICY_TEST(test_container_that_always_restarts_keeps_its_grace),
                POLICY_TEST(test_sigterm_is_sent_where_sigkill_is_not_allowed),
                POLICY_TEST(test_container_is_not_frozen_in_place_of_an_ending),
                POLICY_TEST(test_container_that_leaks_after_each_restart_pays_alone),
                POLICY_TEST(test_hard_limit_is_lifted_from_a_container_that_leaks_no_more),
                POLICY_TEST(test_hard_limit_is_lifted_once_others_have_made_room),
                POLICY_TEST(test_hard_limit_does_not_pass_to_a_container_of_another_name),
                POLICY_TEST(test_throttle_follows_a_crash_looping_pod_through_its_back_off),
                POLICY_TEST(test_services_are_only_slowed),
                POLICY_TEST(test_housekeeping_gives_way_to_an_ordinary_container),
                POLICY_TEST(test_ordinary_container_does_not_give_way_to_a_service),
                POLICY_TEST(test_container_gives_way_to_a_login_only_if_that_is_starved),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
