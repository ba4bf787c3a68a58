/* SPDX-License-Identifier: MIT */

/* Hosts that are larger, or put together otherwise, than the fixture's. */

#include <stdio.h>

#include "tests/unit/policy/stage.h"

#define DATABASE "/system.slice/database.service"
#define OTHER_JOB "/batch.slice/other.service"

/* web keeps no cache here, so that only the last resort wakes. */
static void fill_host(uint64_t ram_bytes, double database_share) {
        sim->machine.ram_bytes = (double)ram_bytes;
        sim->machine.reserve_bytes = 0.005 * (double)ram_bytes;
        sim->calm_tick_usec = SEC(1);
        web->demand.file_bytes = web->cache_bytes = 0;
        start_settled(DATABASE, (Demand){ .heap_bytes = database_share * (double)ram_bytes });
}

static Workload *start_leaking(double from_bytes, double bytes_per_sec) {
        Workload *job = start_settled(
                JOB, (Demand){ .heap_bytes = from_bytes, .growth_bytes_per_sec = bytes_per_sec });

        job->demand.heap_bytes = sim->machine.ram_bytes;
        return job;
}

static void set_up_slow_leak(void) {
        fill_host(GIB(64), 0.72);
        start_leaking(0.2 * GIB(64), MIB(5));
}

static void test_slow_leak_is_ended_before_a_larger_database(void **state UNUSED) {
        Stage stage = { .set_up = set_up_slow_leak, .duration_usec = MINUTES(20) };

        play_unguarded(stage);
        assert_null(running_at(DATABASE));

        play_guarded(stage);
        assert_non_null(running_at(DATABASE));
        assert_null(running_at(JOB));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

/* The kernel's own memory takes what is left. */
static void set_up_steady_job(void) {
        fill_host(GIB(64), 0.72);
        start_settled(JOB, (Demand){ .heap_bytes = 0.2 * GIB(64) });
        sim->machine.kernel_bytes = 0.068 * GIB(64);
}

static void test_steady_database_is_not_ended_beside_a_steady_job(void **state UNUSED) {
        play_guarded((Stage){ .set_up = set_up_steady_job, .duration_usec = MINUTES(2) });
        assert_true(machine_headroom_bytes(&sim->machine) < 0.02 * GIB(64) || !running_at(JOB));
        assert_int_equal(count_steps(ANY_STEP, DATABASE), 0);
}

static void set_up_large_host(void) {
        fill_host(GIB(2048), 0.8);
        sim->machine.n_cpus = 256;
        start_leaking(0.145 * GIB(2048), MIB(200));
}

static void test_nobody_is_ended_while_100_gib_are_free(void **state UNUSED) {
        Stage stage = { .set_up = set_up_large_host, .duration_usec = MINUTES(2) };

        play_guarded(stage);
        assert_in_range(machine_headroom_bytes(&sim->machine), GIB(80), 0.05 * GIB(2048));
        assert_untouched();

        stage.duration_usec = MINUTES(12);
        play_unguarded(stage);
        assert_null(running_at(DATABASE));
        play_guarded(stage);
        assert_non_null(running_at(DATABASE));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

/* What starves web on CPU 3 is no target. The job is as busy, on CPU 67. */
static void set_up_cpus_3_and_67(void) {
        Machine *machine = &sim->machine;

        machine->n_cpus = 128;
        machine->n_cpu_pools = 2;
        machine->cpu_pools[0] = cpu_set_of(3, 1);
        machine->cpu_pools[1] = cpu_set_of(67, 1);
        start(DATABASE, spin);
        start(JOB, (Demand){ .cpus = 1, .cpu_pool = 1 });
}

static void test_cpu_3_does_not_compete_with_cpu_67(void **state UNUSED) {
        Stage stage = { .set_up = set_up_cpus_3_and_67, .duration_usec = SEC(20) };

        assert_in_range(play_unguarded(stage).bad_seconds, 19, 20);
        play_guarded(stage);
        assert_untouched();
        assert_true(was_named(DATABASE));
}

static void assert_only_throttled_disk(unsigned disk) {
        assert_true(sim->actuator.n_deeds > 0);
        for (unsigned i = 0; i < sim->actuator.n_deeds; i++)
                assert_int_equal(sim->actuator.deeds[i].device, MACHINE_DISK + disk);
}

/* The job does much more on a fast disk, which web does not use, and the first cut is not enough. */
static void set_up_two_disks(void) {
        sim->machine.n_disks = 2;
        sim->machine.disks[1] =
                (MachineDisk){ .operations_per_sec = 50000, .bytes_per_sec = GIB(3), .parallelism = 4 };
        web->demand.direct_operations_per_sec = 110;
        start(JOB, flood)->demand.other_operations_per_sec[1] = 30000;
}

static void test_throttle_is_tightened_on_the_disk_that_is_short(void **state UNUSED) {
        Stage stage = { .set_up = set_up_two_disks, .duration_usec = SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 29, 30);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 8);
        assert_only_throttled_disk(0);
}

static void set_up_sixteen_disks(void) {
        Workload *job = start(JOB, (Demand){ 0 });

        sim->machine.n_disks = 16;
        for (unsigned disk = 1; disk < 16; disk++) {
                web->demand.other_operations_per_sec[disk] = 20;
                job->demand.other_operations_per_sec[disk] =
                        disk == 15 ? flood.direct_operations_per_sec : 10;
        }
}

static void test_sixteenth_disk_is_seen(void **state UNUSED) {
        Stage stage = { .set_up = set_up_sixteen_disks, .duration_usec = SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 29, 30);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 5);
        assert_only_throttled_disk(15);
}

/* Four services stall harder than web, each on a limit of its own. */
static void set_up_five_sufferers(void) {
        char path[MACHINE_PATH_MAX];

        for (unsigned i = 0; i < 4; i++) {
                snprintf(path, sizeof(path), "/system.slice/capped-%u.service", i);
                start(path, (Demand){ .direct_operations_per_sec = 100 })->own_caps.operations_per_sec = 1;
        }
        start(JOB, flood);
}

static void test_fifth_sufferer_is_looked_at(void **state UNUSED) {
        Stage stage = { "[rule io]\nwatch = web.service, capped-*.service\n", set_up_five_sufferers,
                        SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 29, 30);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 5);
}

static void set_up_late_samples(void) {
        sim->lateness_usec = SEC(3);
        start(JOB, flood);
}

static void test_late_samples_still_lead_to_a_step(void **state UNUSED) {
        Stage stage = { .set_up = set_up_late_samples, .duration_usec = SEC(40) };

        assert_in_range(play_unguarded(stage).bad_seconds, 39, 40);
        assert_in_range(play_guarded(stage).bad_seconds, 0, 15);
}

/* The job on the other node is larger, and grows faster. */
static void set_up_full_node(void) {
        sim->machine.ram_bytes = GIB(8);
        sim->machine.node_bytes = GIB(1);
        web->demand.is_bound_to_node = true;
        start(JOB, plateau)->demand.is_bound_to_node = true;
        start(OTHER_JOB, (Demand){ .heap_bytes = GIB(4), .growth_bytes_per_sec = MIB(100) });
}

static void test_full_node_is_named_and_nobody_elsewhere_is_blamed(void **state UNUSED) {
        Stage stage = { .set_up = set_up_full_node, .duration_usec = SEC(40) };

        assert_in_range(play_unguarded(stage).bad_seconds, 25, 40);
        assert_true(machine_free_bytes(&sim->machine) > GIB(2));

        assert_in_range(play_guarded(stage).bad_seconds, 0, 15);
        assert_int_equal(named_nodes(), BIT(1));
        assert_int_equal(count_steps(ANY_STEP, OTHER_JOB), 0);
        assert_false(was_named(OTHER_JOB));
}

static void set_up_compaction(void) {
        web->demand.compaction_share = 0.5;
        start(JOB, (Demand){ .heap_bytes = MIB(400), .growth_bytes_per_sec = MIB(20) });
}

static void test_compaction_is_named_and_blames_nobody(void **state UNUSED) {
        Stage stage = { .set_up = set_up_compaction, .duration_usec = SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 29, 30);
        play_guarded(stage);
        assert_int_equal(count_told("dismissed compaction"), 1);
        assert_untouched();
        assert_false(was_named(JOB));
}

/* The job keeps a local disk busy, which web does not use. */
static void set_up_remote_wait(void) {
        web->demand.direct_operations_per_sec = 0;
        web->demand.remote_wait_share = 0.7;
        start(JOB, (Demand){ .direct_operations_per_sec = 450 });
}

static void test_nfs_wait_is_named_and_blames_nobody(void **state UNUSED) {
        Stage stage = { .set_up = set_up_remote_wait, .duration_usec = SEC(30) };

        assert_in_range(play_unguarded(stage).bad_seconds, 29, 30);
        play_guarded(stage);
        assert_int_equal(count_told("dismissed remote-wait"), 1);
        assert_untouched();
}

int main(void) {
        const struct CMUnitTest tests[] = {
                STAGED_TEST(test_slow_leak_is_ended_before_a_larger_database),
                STAGED_TEST(test_steady_database_is_not_ended_beside_a_steady_job),
                STAGED_TEST(test_nobody_is_ended_while_100_gib_are_free),
                STAGED_TEST(test_cpu_3_does_not_compete_with_cpu_67),
                STAGED_TEST(test_throttle_is_tightened_on_the_disk_that_is_short),
                STAGED_TEST(test_sixteenth_disk_is_seen),
                STAGED_TEST(test_fifth_sufferer_is_looked_at),
                STAGED_TEST(test_late_samples_still_lead_to_a_step),
                STAGED_TEST(test_full_node_is_named_and_nobody_elsewhere_is_blamed),
                STAGED_TEST(test_compaction_is_named_and_blames_nobody),
                STAGED_TEST(test_nfs_wait_is_named_and_blames_nobody),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
