/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <string.h>

#include "policy/resources/memory.h"
#include "tests/unit/policy/fixture.h"

#define OTHER_JOB "/batch.slice/other.service"
#define UNLISTED "/system.slice/unlisted.service"

static Workload *start_warm(const char *path, Demand demand) {
        Workload *workload = start(path, demand);

        machine_warm_up(&sim->machine, slot_of(workload));
        return workload;
}

static void assert_only_target(const char *path) {
        assert_true(sim->actuator.n_deeds > 0);
        for (unsigned i = 0; i < sim->actuator.n_deeds; i++)
                assert_string_equal(sim->machine.paths[sim->actuator.deeds[i].slot], path);
}

static void test_small_neighbours_are_named_before_the_sufferers_own_load(void **state UNUSED) {
        boot("");
        web->demand.cpus = 1.8;
        start("/system.slice/a.service", (Demand){ .cpus = 0.36, .outweighs_others = true });
        start("/system.slice/b.service", (Demand){ .cpus = 0.32, .outweighs_others = true });
        start("/system.slice/c.service", (Demand){ .cpus = 0.32, .outweighs_others = true });
        run(SEC(5));
        assert_string_equal(find_told("incident", "cpu")->event.target, "/system.slice/a.service");
        assert_untouched();
}

static void test_grower_is_blamed_before_a_larger_steady_job(void **state UNUSED) {
        boot("");
        start_warm(OTHER_JOB, (Demand){ .heap_bytes = MIB(400) });
        start(JOB, leak);
        run(SEC(40));
        assert_only_target(JOB);
}

static void test_small_grower_is_not_blamed_for_a_scan(void **state UNUSED) {
        boot("");
        start(UNLISTED, scan);
        run(SEC(5));
        start(JOB, (Demand){ .heap_bytes = MIB(90), .growth_bytes_per_sec = MIB(30) });
        run(SEC(10));
        assert_true(count_told("incident not-a-target") > 0);
        assert_untouched();
}

static void test_job_is_thawed_when_its_watchdog_becomes_known(void **state UNUSED) {
        boot("[rule cpu]\nsteps = freeze\n");
        Workload *job = start(JOB, spin);

        expect("action freeze ok", SEC(2));
        machine_set_traits(&sim->machine, slot_of(job), TRAIT_WATCHDOG);
        expect("released freeze watchdog", SEC(1));
}

static void test_heaviest_user_of_the_disk_is_blamed(void **state UNUSED) {
        boot("");
        start(OTHER_JOB, (Demand){ .direct_operations_per_sec = 60 });
        start(JOB, flood);
        run(SEC(8));
        assert_only_target(JOB);
}

static void test_heaviest_user_of_the_cpus_is_blamed(void **state UNUSED) {
        boot("");
        start(OTHER_JOB, (Demand){ .cpus = 0.3, .outweighs_others = true });
        start(JOB, spin);
        run(SEC(8));
        assert_only_target(JOB);
}

static void test_job_with_a_third_of_the_cpus_is_not_blamed_for_a_rush(void **state UNUSED) {
        boot("");
        web->demand.cpus = 0.6;
        start(JOB, (Demand){ .cpus = 0.7, .outweighs_others = true });
        start(UNLISTED, (Demand){ .cpus = 1.1, .outweighs_others = true });
        expect("incident not-a-target", SEC(3));
        assert_untouched();
}

static void test_job_on_other_cpus_is_not_blamed(void **state UNUSED) {
        boot("");
        sim->machine.cgroups[slot_of(web)].cpus = cpu_set_of(0, 1);
        sim->machine.cgroups[slot_of(start(JOB, spin))].cpus = cpu_set_of(1, 1);
        expect("incident own-load", SEC(3));
        assert_untouched();
}

static void test_culprit_outside_the_targets_is_named_and_left(void **state UNUSED) {
        boot("");
        start(JOB, (Demand){ .direct_operations_per_sec = 60 });
        start(UNLISTED, flood);
        assert_string_equal(expect("incident not-a-target", SEC(3))->event.target, UNLISTED);
        run(SEC(30));
        assert_untouched();
}

static void test_service_that_floods_its_own_disk_blames_nobody(void **state UNUSED) {
        boot("");
        start(JOB, (Demand){ .direct_operations_per_sec = 40 });
        web->demand.direct_operations_per_sec = DISK_OPERATIONS_PER_SEC;
        expect("incident own-load", SEC(3));
        run(SEC(30));
        assert_untouched();
}

static void test_backlog_is_not_blamed_for_a_queue_of_the_services_own_requests(void **state UNUSED) {
        boot("");
        web->demand.direct_operations_per_sec = 2 * DISK_OPERATIONS_PER_SEC;
        expect("incident own-load", SEC(3));
        start(JOB, (Demand){ .heap_bytes = MIB(1) })->dirty_bytes = MIB(30);
        run(SEC(10));
        assert_untouched();
}

static void test_second_culprit_is_added_after_the_first_step_had_its_time(void **state UNUSED) {
        boot("");
        start("/batch.slice/ssh.service", (Demand){ 0 }); /* so the slice cannot take the budget */
        start(JOB, flood);
        const Told *first = expect("action throttle ok", SEC(1));

        start(OTHER_JOB, flood);
        const Told *second = expect("action throttle ok", SEC(2));

        assert_int_equal(sim->decisions.n_claims, 2);
        assert_true(second->uptime_usec - first->uptime_usec >= SEC(1));
}

static void test_earlier_entry_of_targets_is_preferred(void **state UNUSED) {
        boot("[rule io]\ntargets = other.service, job.service\n");
        start(JOB, (Demand){ .direct_operations_per_sec = 300 });
        start(OTHER_JOB, (Demand){ .direct_operations_per_sec = 220 });
        assert_string_equal(expect("action throttle ok", SEC(1))->event.target, OTHER_JOB);
}

static void test_subtree_with_something_untouchable_is_split(void **state UNUSED) {
        boot("");
        machine_set_traits(&sim->machine, slot_of(start("/batch.slice/a.slice/omit.service", (Demand){ 0 })),
                           TRAIT_UNTOUCHABLE);
        start("/batch.slice/a.slice/job.service", flood);
        run(SEC(5));
        assert_only_target("/batch.slice/a.slice/job.service");
}

static void test_newest_freezes_the_latest_that_is_big_enough_and_never_the_last(void **state UNUSED) {
        boot("[rule turns]\nwatch = host\nwhen = headroom < 55%\ntargets = @batch\npick = newest\n"
             "steps = freeze\n");
        Demand build = { .heap_bytes = MIB(290), .growth_bytes_per_sec = MIB(20) };
        Workload *oldest = start(JOB, build);

        run(SEC(3));
        Workload *newer = start(OTHER_JOB, build);
        Workload *tiny = start_warm("/batch.slice/tiny.service", (Demand){ .heap_bytes = MIB(2) });
        assert_string_equal(expect("action freeze ok", SEC(15))->event.target, OTHER_JOB);

        machine_end(&sim->machine, slot_of(tiny));
        assert_string_equal(expect("skipped freeze last-running", SEC(5))->event.target, JOB);
        assert_true(newer->frozen && !oldest->frozen);

        machine_end(&sim->machine, slot_of(oldest));
        expect("released freeze last-running", SEC(1));
}

static void test_newest_does_not_wait_for_an_idle_job(void **state UNUSED) {
        boot("[rule turns]\nwatch = host\nwhen = headroom < 55%\ntargets = @batch\npick = newest\n"
             "steps = freeze\n");
        start_warm(JOB, (Demand){ .heap_bytes = MIB(250) });
        Workload *newer =
                start(OTHER_JOB, (Demand){ .heap_bytes = MIB(400), .growth_bytes_per_sec = MIB(20) });

        run(MINUTES(1));
        assert_false(newer->frozen);
}

static void test_newest_does_not_wait_for_a_job_with_no_memory_to_give_back(void **state UNUSED) {
        boot("[rule turns]\nwatch = host\nwhen = headroom < 55%\ntargets = @batch\npick = newest\n"
             "steps = freeze\n");
        start_warm(JOB, (Demand){ .heap_bytes = MIB(5), .cpus = 0.2 });
        Workload *newer =
                start(OTHER_JOB, (Demand){ .heap_bytes = MIB(550), .growth_bytes_per_sec = MIB(20) });

        expect("skipped freeze last-running", MINUTES(1));
        assert_false(newer->frozen);
}

static void test_rule_with_steps_says_why_it_takes_none_after_one_that_only_reports(void **state UNUSED) {
        boot("[rule cpu]\nfor = 10s\n");
        web->demand.cpus = 0;
        start("/system.slice/other.service", (Demand){ .cpus = 2 });
        start("/system.slice/hog.service", spin);
        expect("incident not-a-target", SEC(10));
        web->demand.cpus = 0.6;

        run(SEC(30));
        assert_non_null(find_told("incident not-a-target", "explain"));
        assert_non_null(find_told("update not-a-target", "cpu"));
}

static void test_last_resort_ends_an_unlisted_leak(void **state UNUSED) {
        boot("");
        start_warm(JOB, (Demand){ .heap_bytes = MIB(100) });
        Workload *leaker = start(UNLISTED, leak);

        run(MINUTES(1));
        assert_only_target(UNLISTED);
        assert_false(leaker->running);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void boot_full_but_steady_host(void) {
        boot("");
        web->demand.file_bytes = web->cache_bytes = 0;
        start_warm(UNLISTED, (Demand){ .heap_bytes = MIB(930) });
        expect("incident steady", SEC(5));
}

static void test_last_resort_leaves_a_full_but_steady_host(void **state UNUSED) {
        boot_full_but_steady_host();
        run(MINUTES(1));
        assert_untouched();
}

static void test_low_headroom_costs_little_until_it_falls(void **state UNUSED) {
        boot_full_but_steady_host();
        run(SEC(5));
        unsigned n_before = sim->n_sizes_frames;
        run(MINUTES(1));
        assert_in_range(sim->n_sizes_frames - n_before, 0, 5);
        n_before = sim->n_sizes_frames;
        start(JOB, leak);
        run(SEC(3));
        assert_true(sim->n_sizes_frames > n_before);
        assert_only_target(JOB);
}

static void test_last_resort_leaves_ordinary_growth_on_a_large_host(void **state UNUSED) {
        boot("");
        sim->machine.ram_bytes = GIB(1024);
        start_warm(JOB, (Demand){ .heap_bytes = GIB(1) });
        start_warm("/system.slice/big.service", (Demand){ .heap_bytes = GIB(1000) });
        start(UNLISTED, (Demand){ .heap_bytes = GIB(1), .growth_bytes_per_sec = MIB(30) });
        run(MINUTES(1));
        assert_true(count_told("incident steady") > 0);
        assert_untouched();
}

static void test_last_resort_ends_nobody_for_the_kernels_memory(void **state UNUSED) {
        boot("");
        web->demand.file_bytes = web->cache_bytes = 0;
        start_warm(UNLISTED, (Demand){ .heap_bytes = MIB(100) });
        sim->machine.kernel_bytes = machine_headroom_bytes(&sim->machine) - MIB(20);
        expect("incident kernel-memory", SEC(5));
        run(SEC(30));
        assert_untouched();
}

static void test_tmpfs_writer_is_stopped(void **state UNUSED) {
        boot("");
        Workload *writer = start(JOB, leak);

        writer->demand.heap_is_tmpfs = true;
        run(MINUTES(1));
        assert_only_target(JOB);
        assert_true(!writer->running || writer->frozen);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_idle_owner_of_tmpfs_is_not_ended(void **state UNUSED) {
        boot("");
        start_warm(JOB, (Demand){ .heap_bytes = MIB(800), .heap_is_tmpfs = true });
        expect("skipped kill shared-memory", SEC(5));
        run(MINUTES(1));
        assert_untouched();
}

static void test_orphaned_tmpfs_is_named_and_nobody_dies(void **state UNUSED) {
        boot("");
        start_warm(JOB, (Demand){ .heap_bytes = MIB(80) });
        sim->machine.orphaned_tmpfs_bytes = MIB(860);
        assert_string_equal(expect("incident shared-memory", SEC(5))->event.target, "");
        run(MINUTES(1));
        assert_untouched();
}

#define TENANT "/system.slice/tenant.service"

static Workload *start_in_tenant(const char *name, Demand demand) {
        char path[64];

        snprintf(path, sizeof(path), TENANT "/%s", name);
        Workload *workload = start(path, demand);
        FOREACH_CGROUP(slot, sim->machine.cgroups, sim->machine.n_slots)
                if (strncmp(sim->machine.paths[slot], TENANT "/", strlen(TENANT "/")) == 0)
                        sim->machine.cgroups[slot].tenant_length = strlen(TENANT);
        machine_set_config(&sim->machine, sim->machine.config);
        return workload;
}

/* A bystander leaves 150 MiB of headroom; then 12 small cgroups want 240 MiB. */
static void start_swarm(bool is_tmpfs) {
        char name[16];

        start_warm(UNLISTED,
                   (Demand){ .heap_bytes = (uint64_t)machine_headroom_bytes(&sim->machine) - MIB(150) });
        for (unsigned i = 0; i < 12; i++) {
                snprintf(name, sizeof(name), "swarm/%u", i);
                start_in_tenant(name, (Demand){ .heap_bytes = MIB(20),
                                                .growth_bytes_per_sec = MIB(1),
                                                .heap_is_tmpfs = is_tmpfs });
        }
}

static void test_tenant_is_ended_for_memory_that_it_spreads_thin(void **state UNUSED) {
        boot("");
        start_in_tenant("quiet", (Demand){ .heap_bytes = MIB(5) });
        start_swarm(false);
        run(SEC(30));
        assert_only_target(TENANT "/swarm");
}

static void test_tenant_is_not_ended_for_its_tmpfs(void **state UNUSED) {
        boot("");
        start_swarm(true);
        run(SEC(10));
        assert_non_null(find_told("skipped terminate shared-memory", "last-resort"));
        assert_untouched();
}

static void test_tenants_one_leak_is_ended_alone(void **state UNUSED) {
        boot("");
        machine_warm_up(&sim->machine, slot_of(start_in_tenant("large", (Demand){ .heap_bytes = MIB(700) })));
        start_in_tenant("leak", leak);
        run(SEC(40));
        assert_only_target(TENANT "/leak");
}

static void test_tenant_is_not_blamed_for_a_leak_beside_it(void **state UNUSED) {
        boot("");
        start_in_tenant("a", (Demand){ .heap_bytes = MIB(300), .growth_bytes_per_sec = MIB(100) });
        start_in_tenant("b", (Demand){ .heap_bytes = MIB(300), .growth_bytes_per_sec = MIB(100) });
        run(SEC(5));
        start(UNLISTED, leak);
        run(SEC(40));
        assert_only_target(UNLISTED);
}

static void test_locked_memory_cannot_be_swapped(void **state UNUSED) {
        Cgroup cgroup = { .parent = SLOT_NONE,
                          .memory = { .private_bytes = 900, .cache_bytes = 50, .locked_bytes = 800 } };
        View view = { .cgroups = &cgroup, .host = &(Host){ .swap_free_bytes = GIB(1) } };

        assert_int_equal(reclaimable_bytes(&view, 0), 150);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_small_neighbours_are_named_before_the_sufferers_own_load),
                POLICY_TEST(test_grower_is_blamed_before_a_larger_steady_job),
                POLICY_TEST(test_small_grower_is_not_blamed_for_a_scan),
                POLICY_TEST(test_job_is_thawed_when_its_watchdog_becomes_known),
                POLICY_TEST(test_heaviest_user_of_the_disk_is_blamed),
                POLICY_TEST(test_heaviest_user_of_the_cpus_is_blamed),
                POLICY_TEST(test_job_with_a_third_of_the_cpus_is_not_blamed_for_a_rush),
                POLICY_TEST(test_job_on_other_cpus_is_not_blamed),
                POLICY_TEST(test_culprit_outside_the_targets_is_named_and_left),
                POLICY_TEST(test_service_that_floods_its_own_disk_blames_nobody),
                POLICY_TEST(test_backlog_is_not_blamed_for_a_queue_of_the_services_own_requests),
                POLICY_TEST(test_second_culprit_is_added_after_the_first_step_had_its_time),
                POLICY_TEST(test_earlier_entry_of_targets_is_preferred),
                POLICY_TEST(test_subtree_with_something_untouchable_is_split),
                POLICY_TEST(test_newest_freezes_the_latest_that_is_big_enough_and_never_the_last),
                POLICY_TEST(test_newest_does_not_wait_for_an_idle_job),
                POLICY_TEST(test_newest_does_not_wait_for_a_job_with_no_memory_to_give_back),
                POLICY_TEST(test_rule_with_steps_says_why_it_takes_none_after_one_that_only_reports),
                POLICY_TEST(test_last_resort_ends_an_unlisted_leak),
                POLICY_TEST(test_last_resort_leaves_a_full_but_steady_host),
                POLICY_TEST(test_low_headroom_costs_little_until_it_falls),
                POLICY_TEST(test_last_resort_leaves_ordinary_growth_on_a_large_host),
                POLICY_TEST(test_last_resort_ends_nobody_for_the_kernels_memory),
                POLICY_TEST(test_tmpfs_writer_is_stopped),
                POLICY_TEST(test_idle_owner_of_tmpfs_is_not_ended),
                POLICY_TEST(test_orphaned_tmpfs_is_named_and_nobody_dies),
                POLICY_TEST(test_tenant_is_ended_for_memory_that_it_spreads_thin),
                POLICY_TEST(test_tenant_is_not_ended_for_its_tmpfs),
                POLICY_TEST(test_tenants_one_leak_is_ended_alone),
                POLICY_TEST(test_tenant_is_not_blamed_for_a_leak_beside_it),
                cmocka_unit_test(test_locked_memory_cannot_be_swapped),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
