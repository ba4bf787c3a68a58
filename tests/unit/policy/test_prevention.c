/* SPDX-License-Identifier: MIT */

/* Standing claims, on the fixture's host. */

#include <stdio.h>
#include <string.h>

#include "policy/prevention/saturation.h"
#include "tests/unit/policy/stage.h"

#define PREVENT "[daemon]\nprevent = yes\n"

static const Demand writer = { .write_bytes_per_sec = MIB(200) };

/* NULL if there is none. */
static const Claim *claim_on(const char *path, Knob knob) {
        const Decisions *decisions = &sim->decisions;

        for (const Claim *claim = decisions->standing_claims;
             claim < decisions->standing_claims + decisions->n_standing_claims; claim++)
                if (claim->knob == knob && strcmp(sim->machine.paths[claim->slot], path) == 0)
                        return claim;
        return NULL;
}

static uint64_t low_of(const char *path) {
        const Claim *claim = claim_on(path, KNOB_MEMORY_LOW);

        return claim ? claim->limit.amount : 0;
}

static unsigned bad_seconds_of_next(uint64_t usec) {
        Meter meter = meter_new(&sim->machine, slot_of(web));

        for (uint64_t end_usec = sim->machine.now_usec + usec; sim->machine.now_usec < end_usec;) {
                sim_advance(sim);
                meter_read(&meter, &sim->machine);
        }
        return meter.bad_seconds;
}

/* In which web has all of its cache, near enough. */
static void assert_keeps_cache(uint64_t usec) {
        for (uint64_t end_usec = sim->machine.now_usec + usec; sim->machine.now_usec < end_usec;
             sim_advance(sim))
                assert_true(web->cache_bytes >= 0.97 * web->demand.file_bytes);
}

static void test_nothing_is_claimed_or_taken_unless_asked_for(void **state UNUSED) {
        boot("");
        start(JOB, scan);
        run(MINUTES(1));
        assert_int_equal(sim->decisions.n_standing_claims + sim->actuator.n_trims, 0);
}

static void count_observed(const StandingClaim *claim, void *userdata) {
        *(unsigned *)userdata += claim->state == REASON_OBSERVED;
}

static void test_observing_only_reports(void **state UNUSED) {
        unsigned n_observed = 0;

        boot(PREVENT "mode = observe\n[group protected]\ntrim = yes\n");
        start(JOB, scan);
        run(MINUTES(1));
        policy_each_standing_claim(sim->policy, count_observed, &n_observed);
        assert_true(n_observed >= 3);
        assert_int_equal(sim->decisions.n_standing_claims + sim->actuator.n_trims, 0);
}

static void test_pause_and_reload_lift_every_claim(void **state UNUSED) {
        boot(PREVENT);
        start(JOB, spin);
        run(SEC(3));
        assert_int_equal(sim->decisions.n_standing_claims, 3);
        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_PAUSE });
        assert_int_equal(sim->decisions.n_standing_claims, 0);
        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_RESUME });
        reload(PREVENT "[rule io]\nmode = off\n");
        assert_int_equal(sim->decisions.n_standing_claims, 3);
        reload("[daemon]\nprevent = cpu\n");
        run(SEC(1));
        assert_int_equal(sim->decisions.n_standing_claims, 1);
        reload("");
        assert_int_equal(sim->decisions.n_standing_claims, 0);
}

static void test_few_samples_are_taken_until_a_job_starts(void **state UNUSED) {
        boot(PREVENT);
        run(SEC(15));
        unsigned n_before = sim->n_full_frames;
        run(SEC(100));
        assert_in_range(sim->n_full_frames - n_before, 9, 11);

        web->written_bytes = MIB(100);
        uint64_t low_before = low_of(WEB);
        start(JOB, (Demand){ .cpus = 0.1 });
        run(MSEC(2500));
        assert_true(low_of(WEB) >= low_before + MIB(100));
}

static void test_ancestors_pass_on_the_sum(void **state UNUSED) {
        boot(PREVENT "[group protected]\ncgroups += db.service\n");
        start_settled("/system.slice/db.slice/db.service", (Demand){ .heap_bytes = MIB(100) });
        run(SEC(5));
        assert_in_range(low_of(WEB), MIB(400), MIB(450));
        assert_in_range(low_of("/system.slice/db.slice"), MIB(100), MIB(115));
        assert_int_equal(low_of("/system.slice"), low_of(WEB) + low_of("/system.slice/db.slice/db.service"));
}

static void test_protected_leak_takes_neither_the_host_nor_anothers_claim(void **state UNUSED) {
        boot(PREVENT "[group protected]\ncgroups += db.service\n");
        web->demand.file_bytes = web->cache_bytes = MIB(100);
        start("/system.slice/db.service",
              (Demand){ .heap_bytes = MIB(800), .growth_bytes_per_sec = MIB(30) });
        run(SEC(40));
        assert_in_range(low_of(WEB), MIB(150), MIB(170));
        assert_in_range(low_of("/system.slice"), MIB(700), MIB(768));
}

static void test_scan_takes_no_page(void **state UNUSED) {
        boot(PREVENT);
        start(JOB, scan);
        assert_keeps_cache(MINUTES(2));
        assert_untouched();
}

static const Claim *swap_limit(void) {
        return claim_on("/batch.slice", KNOB_MEMORY_HIGH);
}

static void run_until_swap_limit(bool is_set, uint64_t within_usec) {
        for (uint64_t end_usec = sim->machine.now_usec + within_usec; (swap_limit() != NULL) != is_set;
             sim_advance(sim))
                assert_true(sim->machine.now_usec < end_usec);
}

static Workload *start_leak_into_swap(const char *ini) {
        boot(ini);
        sim->machine.swap_bytes = GIB(2);
        Workload *job = start(JOB, leak);

        run_until_swap_limit(true, SEC(30));
        return job;
}

static void test_leak_goes_on_into_swap_at_a_limit_of_its_own(void **state UNUSED) {
        Workload *job = start_leak_into_swap(PREVENT);
        uint64_t limit_bytes = swap_limit()->limit.amount;
        double swap_bytes = job->swap_bytes;

        assert_true(swap_limit()->needs_stock);
        run(SEC(2));
        uint64_t reclaimed_bytes = sim->frame.host.reclaimed_bytes;
        assert_keeps_cache(SEC(20));
        assert_int_equal(sim->frame.host.reclaimed_bytes, reclaimed_bytes);
        assert_int_equal(swap_limit()->limit.amount, limit_bytes);
        assert_true(job->swap_bytes > swap_bytes + MIB(500));
        assert_untouched();
}

static void test_stall_at_the_swap_limit_ends_nobody(void **state UNUSED) {
        start_leak_into_swap(PREVENT);
        start("/batch.slice/other.service",
              (Demand){ .heap_bytes = MIB(20), .growth_bytes_per_sec = MIB(1) });
        run(SEC(3));
        reload(PREVENT "[rule jobs]\nwatch = other.service\nwhen = memory some 10ms/500ms\n"
                       "targets = @batch\nsteps = terminate\n");
        expect("dismissed our-hold", SEC(10));
        run(SEC(10));
        assert_untouched();
}

static void test_swap_limit_goes_when_the_growth_ends(void **state UNUSED) {
        Workload *job = start_leak_into_swap(PREVENT);

        job->demand.growth_bytes_per_sec = 0;
        run_until_swap_limit(false, SEC(10));
}

static void test_swap_limit_goes_when_memory_is_freed(void **state UNUSED) {
        start_leak_into_swap(PREVENT);
        run(SEC(3));
        machine_end(&sim->machine, slot_of(web));
        run_until_swap_limit(false, SEC(1));
}

static void test_swap_limit_goes_when_swap_is_full(void **state UNUSED) {
        start_leak_into_swap(PREVENT);
        run_until_swap_limit(false, SEC(80));
        assert_true(sim->frame.host.swap_free_bytes < MIB(100));
        expect("action terminate ok", MINUTES(4));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_swap_limit_goes_when_the_job_reads_its_pages_back(void **state UNUSED) {
        Workload *job = start_leak_into_swap(PREVENT "[rule io]\nmode = off\n[rule memory]\nmode = off\n");

        run(SEC(15));
        sim->machine.swap_is_on_disk = true;
        job->demand.growth_bytes_per_sec = MIB(3);
        run(SEC(20));
        assert_non_null(swap_limit());
        job->demand.heap_touch_bytes_per_sec = MIB(100);
        run_until_swap_limit(false, SEC(10));
}

static void test_swap_limit_is_lowered_once_the_host_has_undercut_it(void **state UNUSED) {
        start_leak_into_swap(PREVENT);
        run(SEC(3));
        uint64_t limit_bytes = swap_limit()->limit.amount;

        start("/system.slice/other.service",
              (Demand){ .heap_bytes = MIB(100), .growth_bytes_per_sec = MIB(100) });
        run(SEC(10));
        assert_non_null(swap_limit());
        assert_true(swap_limit()->limit.amount < limit_bytes - MIB(50));
}

static void expect_swap_limit_to_make_way(const char *ini, const char *step) {
        Workload *job = start_leak_into_swap(PREVENT);

        job->ignores_sigterm = true;
        job->demand.direct_operations_per_sec = flood.direct_operations_per_sec;
        web->demand.direct_operations_per_sec = 100;
        reload(ini);
        run(MSEC(100));
        assert_non_null(swap_limit());
        expect(step, SEC(10));
        assert_null(swap_limit());
}

#define ON_THE_DISK "[daemon]\nprevent = memory\n[rule io]\n"

static void test_swap_limit_goes_for_a_freeze(void **state UNUSED) {
        expect_swap_limit_to_make_way(ON_THE_DISK "steps = freeze\n", "action freeze ok");
}

static void test_swap_limit_goes_for_an_ending(void **state UNUSED) {
        expect_swap_limit_to_make_way(ON_THE_DISK "steps = terminate\n", "action terminate ok");
}

static void test_flood_under_the_swap_limit_is_not_taken_for_its_doing(void **state UNUSED) {
        start_leak_into_swap(PREVENT);
        start("/batch.slice/other.service", (Demand){ .direct_operations_per_sec = 100 });
        start("/system.slice/backup.service", flood);
        reload(PREVENT "[rule jobs]\nwatch = other.service\nwhen = io some 100ms/500ms\n"
                       "targets = backup.service\nsteps = throttle\n");
        run(SEC(10));
        assert_non_null(swap_limit());
        assert_non_null(find_told("action throttle ok", "jobs"));
}

static void test_two_subtrees_that_grow_into_swap_get_a_limit_each(void **state UNUSED) {
        const char *other = "/system.slice/import.service";

        boot(PREVENT "[group batch]\ncgroups += import.service\n");
        sim->machine.swap_bytes = GIB(4);
        start(JOB, leak);
        start(other, leak);
        run_until_swap_limit(true, SEC(30));
        run(SEC(10));
        uint64_t reclaimed_bytes = sim->frame.host.reclaimed_bytes;
        assert_keeps_cache(SEC(10));
        assert_int_equal(sim->frame.host.reclaimed_bytes, reclaimed_bytes);
        assert_non_null(swap_limit());
        assert_non_null(claim_on(other, KNOB_MEMORY_HIGH));
}

static void test_swap_limit_on_two_tebibytes(void **state UNUSED) {
        boot(PREVENT);
        sim->machine.ram_bytes = GIB(2048);
        sim->machine.swap_bytes = GIB(1024);
        Workload *job = start(JOB, (Demand){ .heap_bytes = GIB(2040), .growth_bytes_per_sec = GIB(5) });

        run(SEC(420));
        job->demand = (Demand){ .heap_bytes = GIB(4096), .growth_bytes_per_sec = MIB(200) };
        run_until_swap_limit(true, MINUTES(2));
        assert_true(swap_limit()->limit.amount > GIB(2000));
        assert_keeps_cache(SEC(20));
        assert_untouched();
}

static void test_leak_gets_no_swap_limit_while_there_is_cache_to_take(void **state UNUSED) {
        boot(PREVENT);
        sim->machine.swap_bytes = GIB(2);
        start("/system.slice/backup.service", scan);
        run(SEC(5));
        Workload *job = start(JOB, (Demand){ .heap_bytes = MIB(300), .growth_bytes_per_sec = MIB(30) });

        for (unsigned i = 0; i < 100; i++) {
                run(MSEC(100));
                assert_null(swap_limit());
        }
        assert_true(job->swap_bytes > MIB(30));
}

static void test_leak_is_held_and_ended_only_after_the_test(void **state UNUSED) {
        boot(PREVENT);
        web->demand.touch_bytes_per_sec = MIB(12);
        start(JOB, leak);
        assert_true(expect("action freeze ok", SEC(30))->event.is_beside_claims);
        assert_keeps_cache(SEC(20));
        assert_not_told("action terminate");
        expect("action terminate ok", MINUTES(4));
        const uint64_t *counters = sim->machine.cgroups[slot_of(web)].counters;
        assert_true(counters[COUNTER_ACTIVATED_BYTES] + counters[COUNTER_REFAULT_BYTES] >=
                    0.95 * web->cache_bytes);
        assert_true(sim->actuator.n_trims >= 6);
        assert_keeps_cache(MINUTES(2));
        assert_nothing_held();
}

static void test_the_same_on_two_tebibytes(void **state UNUSED) {
        boot(PREVENT);
        sim->machine.ram_bytes = GIB(2048);
        sim->machine.disks[0] =
                (MachineDisk){ .operations_per_sec = 1e6, .bytes_per_sec = GIB(10), .parallelism = 1 };
        web->demand.file_bytes = web->cache_bytes = GIB(700);
        web->demand.touch_bytes_per_sec = GIB(20);
        run(SEC(5));
        start(JOB, (Demand){ .heap_bytes = GIB(4096), .growth_bytes_per_sec = GIB(5) });
        assert_keeps_cache(SEC(250) + MINUTES(6)); /* to fill the host, and for the longest test */
        assert_int_equal(count_told("action terminate ok"), 1);
}

static void test_job_gets_cold_cache_and_lives(void **state UNUSED) {
        boot(PREVENT);
        web->demand.file_bytes = web->cache_bytes = MIB(100);
        web->written_bytes = MIB(500);
        run(SEC(5));
        Workload *job = start(JOB, (Demand){ .heap_bytes = MIB(700), .growth_bytes_per_sec = MIB(60) });
        assert_keeps_cache(MINUTES(2));
        assert_true(job->running && !job->frozen && job->heap_bytes == MIB(700));
        assert_true(count_told("released freeze tested") > 0);
}

/* The scan has the claim tested long before the job needs it. */
static void test_old_answer_costs_no_life(void **state UNUSED) {
        boot(PREVENT);
        start("/batch.slice/scan.service", scan);
        run(MINUTES(10));
        web->demand.file_bytes = web->cache_bytes = MIB(100);
        web->written_bytes = MIB(250);
        run(SEC(30));
        Workload *job = start(JOB, (Demand){ .heap_bytes = MIB(700), .growth_bytes_per_sec = MIB(60) });
        run(MINUTES(2));
        assert_true(job->running && job->heap_bytes == MIB(700));
}

static void test_claim_that_cannot_be_tested_costs_no_life(void **state UNUSED) {
        boot(PREVENT "[rule memory]\nmode = off\n");
        sim->machine.lacks_memory_reclaim = true;
        Workload *job = start(JOB, plateau);
        run(MINUTES(1));
        assert_true(job->running && !job->frozen && job->heap_bytes == plateau.heap_bytes);
}

static void test_claims_hold_back_only_batch_work(void **state UNUSED) {
        boot(PREVENT);
        start_settled(JOB, (Demand){ .heap_bytes = MIB(20) });
        start("/system.slice/other.service",
              (Demand){ .heap_bytes = MIB(590), .growth_bytes_per_sec = MIB(30) });
        run(MINUTES(1));
        assert_untouched();
        assert_not_told("incident");
}

static void test_operators_own_protection_is_not_counted_or_tested(void **state UNUSED) {
        boot("");
        web->has_own_low = true;
        reload(PREVENT);
        start(JOB, (Demand){ .heap_bytes = MIB(600), .growth_bytes_per_sec = MIB(30) });
        run(MINUTES(1));
        assert_untouched();
        assert_int_equal(sim->actuator.n_trims, 0);
}

static void test_batch_yields_at_the_level_where_it_competes(void **state UNUSED) {
        boot(PREVENT "[group batch]\ncgroups += backup.service, *.scope\n");
        start(JOB, spin);
        start("/system.slice/backup.service", spin);
        run(SEC(3));
        assert_int_equal(claim_on("/batch.slice", KNOB_CPU_WEIGHT)->limit.amount, WEIGHT_IDLE);
        assert_non_null(claim_on("/system.slice/backup.service", KNOB_CPU_WEIGHT));
        assert_null(claim_on(JOB, KNOB_CPU_WEIGHT));
        assert_null(claim_on("/system.slice", KNOB_CPU_WEIGHT));

        start("/batch.slice/sshd.service", (Demand){ 0 });
        run(SEC(3));
        assert_null(claim_on("/batch.slice", KNOB_CPU_WEIGHT));
        assert_non_null(claim_on(JOB, KNOB_CPU_WEIGHT));
        /* That would raise the backup too. */
        assert_null(claim_on("/system.slice", KNOB_CPU_WEIGHT_RAISED));

        machine_end(&sim->machine, slot_of(running_at("/system.slice/backup.service")));
        run(SEC(3));
        assert_non_null(claim_on("/system.slice", KNOB_CPU_WEIGHT_RAISED));
}

static void test_container_is_never_made_idle(void **state UNUSED) {
        boot(PREVENT);
        start_container("/batch.slice/docker-1.scope", (Identity){ .names.container = "job" }, spin);
        run(SEC(3));
        assert_int_equal(claim_on("/batch.slice", KNOB_CPU_WEIGHT)->limit.amount, WEIGHT_LEAST);
}

static void test_released_job_yields_nothing(void **state UNUSED) {
        boot(PREVENT);
        Workload *job = start(JOB, spin);
        run(SEC(3));
        sim_instruct(sim, (Instruction){ .kind = INSTRUCTION_RELEASE,
                                         .slot = slot_of(job),
                                         .duration_usec = MINUTES(1) });
        assert_null(claim_on("/batch.slice", KNOB_CPU_WEIGHT));
        assert_null(claim_on(JOB, KNOB_CPU_WEIGHT));
}

static void test_crowd_of_jobs_leaves_room_for_protected_work(void **state UNUSED) {
        char path[MACHINE_PATH_MAX];

        boot(PREVENT
             "[group protected]\ncgroups += db.service\n[group batch]\ncgroups += job-*.service\ntrim = yes\n");
        for (unsigned i = 0; i < STANDING_CLAIMS_MAX; i++) {
                snprintf(path, sizeof(path), "/system.slice/job-%u.service", i);
                start(path, (Demand){ 0 });
        }
        run(SEC(3));
        start_settled("/system.slice/db.service", (Demand){ .heap_bytes = MIB(100) });
        run(SEC(3));
        assert_true(low_of("/system.slice/db.service") >= MIB(100));
        assert_true(sim->overflows & OVERFLOW_PREVENTION);
}

/* Only prevention is left to protect it. */
static void boot_and_saturate(Demand demand) {
        boot(PREVENT "[rule io]\nmode = off\n[rule memory]\nmode = off\n");
        run(SEC(10));
        assert_null(claim_on("/", KNOB_IO_COST));
        Workload *job = start(JOB, demand);
        assert_true(bad_seconds_of_next(SEC(10)) > 0);
        machine_end(&sim->machine, slot_of(job));
        run(SEC(40));
}

static double disk_bytes_per_sec_of_next(uint64_t usec) {
        double before = sim->machine.totals[SLOT_ROOT].disk_bytes[0];

        run(usec);
        return (sim->machine.totals[SLOT_ROOT].disk_bytes[0] - before) * SEC(1) / (double)usec;
}

static void scale_disk(double factor) {
        sim->machine.disks[0].bytes_per_sec *= factor;
        sim->machine.disks[0].operations_per_sec *= factor;
}

static void test_second_flood_costs_no_second(void **state UNUSED) {
        Demand small = flood;

        small.requests_are_small = true;
        boot_and_saturate(small);
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.operations, 330, 370);
        assert_int_equal(claim_on("/", KNOB_IO_COST)->limit.write_amount, 0);
        start(JOB, small);
        assert_in_range(bad_seconds_of_next(MINUTES(5)), 0, 2);
}

static void test_writer_keeps_most_of_the_disk(void **state UNUSED) {
        boot_and_saturate(writer);
        start(JOB, writer);
        assert_int_equal(bad_seconds_of_next(SEC(25)), 0);
        assert_true(disk_bytes_per_sec_of_next(MINUTES(2)) >= 0.85 * DISK_BYTES_PER_SEC);
}

static void test_model_follows_a_disk_that_halves_and_recovers(void **state UNUSED) {
        boot_and_saturate(writer);
        scale_disk(0.5);
        start(JOB, writer);
        assert_in_range(bad_seconds_of_next(SEC(30)), 0, 2);
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.write_amount, MIB(12), MIB(17));
        scale_disk(2);
        assert_in_range(bad_seconds_of_next(MINUTES(4)), 0, 2);
        assert_true(disk_bytes_per_sec_of_next(SEC(30)) >= 0.85 * DISK_BYTES_PER_SEC);
}

static void test_batch_alone_gets_all_of_a_faster_disk(void **state UNUSED) {
        boot_and_saturate(writer);
        web->demand.direct_operations_per_sec = 0;
        run(SEC(65));
        scale_disk(2);
        start(JOB, writer);
        run(SEC(2));
        assert_true(disk_bytes_per_sec_of_next(SEC(20)) >= 0.99 * 2 * DISK_BYTES_PER_SEC);
}

static void test_stale_model_does_not_hold_protected_work_back(void **state UNUSED) {
        boot_and_saturate(flood);
        scale_disk(10);
        start(JOB, flood);
        web->demand.direct_operations_per_sec = 5 * DISK_OPERATIONS_PER_SEC;
        run(SEC(4));
        assert_true(disk_bytes_per_sec_of_next(MINUTES(1)) >=
                    5 * DISK_OPERATIONS_PER_SEC * DISK_OPERATION_BYTES);
}

static Workload *start_flood_beside_reads_of(double disk_share) {
        Demand small = flood;

        small.requests_are_small = true;
        boot_and_saturate(small);
        Workload *job = start(JOB, small);
        run(SEC(5));
        assert_null(claim_on("/batch.slice", KNOB_IO_MAX));
        web->demand.direct_operations_per_sec = disk_share * DISK_OPERATIONS_PER_SEC;
        return job;
}

static void test_batch_gets_a_limit_of_its_own_beside_a_heavy_reader(void **state UNUSED) {
        start_flood_beside_reads_of(0.6);
        run(SEC(5));
        /* It goes by the others' peak, which their first window overstates. */
        assert_in_range(claim_on("/batch.slice", KNOB_IO_MAX)->limit.operations, 120, 140);
        assert_true(claim_on("/batch.slice", KNOB_IO_MAX)->needs_stock);
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.operations, 490, 510);
        run(MINUTES(5));
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.operations, 490, 510);
        assert_in_range(claim_on("/batch.slice", KNOB_IO_MAX)->limit.operations, 130, 140);
        assert_int_equal(claim_on("/batch.slice", KNOB_IO_MAX)->limit.write_amount, 0);

        web->demand.direct_operations_per_sec = 0.1 * DISK_OPERATIONS_PER_SEC;
        run(SEC(30));
        assert_null(claim_on("/batch.slice", KNOB_IO_MAX));
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.operations, 330, 370);
}

static void test_reader_of_a_third_of_the_disk_is_heavy_enough(void **state UNUSED) {
        start_flood_beside_reads_of(0.3);
        run(SEC(5));
        assert_in_range(claim_on("/batch.slice", KNOB_IO_MAX)->limit.operations, 270, 300);
}

static void test_watch_on_a_writer_is_as_close_as_its_cost_allows(void **state UNUSED) {
        boot_and_saturate(writer);
        start(JOB, writer);
        run(SEC(10));
        sim->machine.full_sample_cost_usec = MSEC(1);
        assert_in_range(sampling_usec_of_next(SEC(10)), MSEC(35), MSEC(45));
        sim->machine.full_sample_cost_usec = MSEC(20);
        assert_in_range(sampling_usec_of_next(SEC(10)), 0.015 * SEC(10), 0.025 * SEC(10));
}

static void test_limit_for_reads_outlasts_a_pause_but_not_a_backlog_of_writes(void **state UNUSED) {
        Workload *job = start_flood_beside_reads_of(0.6);

        run(SEC(5));
        assert_non_null(claim_on("/batch.slice", KNOB_IO_MAX));
        job->demand = (Demand){ .heap_bytes = MIB(1) };
        run(SEC(20));
        assert_non_null(claim_on("/batch.slice", KNOB_IO_MAX));
        job->demand = writer;
        run(SEC(3));
        assert_null(claim_on("/batch.slice", KNOB_IO_MAX));
}

static void test_limit_that_protected_work_nearly_fills_is_not_lifted(void **state UNUSED) {
        start_flood_beside_reads_of(0.67);
        for (unsigned i = 0; i < 300; i++) {
                run(MSEC(100));
                assert_in_range(claim_on("/", KNOB_IO_COST)->limit.operations, 330, 510);
        }
}

static void test_limit_is_not_rewritten_for_a_moment_of_protected_works_own_queue(void **state UNUSED) {
        boot_and_saturate(writer);
        reload(PREVENT);
        run(SEC(5));
        uint64_t before = claim_on("/", KNOB_IO_COST)->limit.write_amount;

        web->demand.direct_operations_per_sec = 3 * DISK_OPERATIONS_PER_SEC;
        for (unsigned i = 0; i < 12; i++) {
                run(MSEC(100));
                assert_int_equal(claim_on("/", KNOB_IO_COST)->limit.write_amount, before);
        }
        run(SEC(5));
        assert_true(claim_on("/", KNOB_IO_COST)->limit.write_amount > 10 * before);
}

static void test_lifted_limit_returns_as_soon_as_batch_work_starts(void **state) {
        for (uint64_t usec = SEC(8); usec < SEC(10); usec += MSEC(250)) {
                boot_and_saturate(writer);
                Demand usual = web->demand;
                uint64_t before = claim_on("/", KNOB_IO_COST)->limit.write_amount;

                web->demand.direct_operations_per_sec = 3 * DISK_OPERATIONS_PER_SEC;
                run(usec);
                assert_true(claim_on("/", KNOB_IO_COST)->limit.write_amount > 10 * before);
                web->demand = usual;
                run(MSEC(300));
                start(JOB, (Demand){ .write_bytes_per_sec = MIB(100) });
                run(MSEC(900));
                assert_in_range(claim_on("/", KNOB_IO_COST)->limit.write_amount, 1, 1.2 * before);
                shut_down(state);
        }
}

static void test_queue_of_a_slowed_disk_drains_at_its_present_speed(void **state UNUSED) {
        uint64_t least = UINT64_MAX;

        boot_and_saturate(writer);
        start(JOB, writer);
        run(SEC(20));
        scale_disk(0.5);
        for (unsigned i = 0; i < 30; i++) {
                run(MSEC(100));
                least = min_u64(least, claim_on("/", KNOB_IO_COST)->limit.write_amount);
        }
        assert_in_range(least, 0.1 * DISK_BYTES_PER_SEC, 0.2 * DISK_BYTES_PER_SEC);
}

static void test_corrected_model_spares_the_job_a_throttle(void **state UNUSED) {
        Demand small = flood;

        small.requests_are_small = true;
        boot(PREVENT);
        policy_recall_disk(sim->policy,
                           &(DiskCapacity){ MACHINE_DISK, { .operations = 2 * DISK_OPERATIONS_PER_SEC } });
        start_settled("/batch.slice/idle.service", (Demand){ .heap_bytes = MIB(1) });
        run(SEC(5));
        start(JOB, small);
        assert_in_range(bad_seconds_of_next(SEC(20)), 0, 2);
        assert_true(claim_on("/", KNOB_IO_COST)->limit.operations < DISK_OPERATIONS_PER_SEC);
        assert_int_equal(sim->actuator.n_deeds, 0);
}

/* The model after windows of 100 ms in which ten requests wait, and an idle one. */
static double mib_per_sec_after_windows(unsigned n_windows, uint64_t active_usec, uint64_t bytes,
                                        ModelUse use) {
        DiskModel model = { .per_sec[FIGURE_WRITE_BYTES] = MIB(40) };
        DiskWork totals = { .usec = SEC(10) };
        Saturation saturation = { 0 };

        use.is_batch_flood = true;
        for (unsigned i = 0; i <= n_windows; i++) {
                disk_work_add(&totals, &(DiskWork){ MSEC(100), active_usec, SEC(1), { 0, 0, bytes, 8 }, 0 });
                saturation_follow(&saturation, &model, &totals, use);
        }
        totals.usec += SEC(2);
        saturation_follow(&saturation, &model, &totals, use);
        return model.per_sec[FIGURE_WRITE_BYTES] / MIB(1);
}

static double mib_per_sec_after(unsigned n_windows, uint64_t active_usec, bool is_relapse) {
        return mib_per_sec_after_windows(
                n_windows, active_usec, MIB(1),
                (ModelUse){ .limit_share = DISK_LIMIT_SHARE, .is_relapse = is_relapse });
}

static void test_moment_of_saturation_raises_the_model_only_by_a_clear_margin(void **state UNUSED) {
        ModelUse raised = { .limit_share = 1.5, .is_relapse = true };

        assert_float_equal(mib_per_sec_after_windows(1, MSEC(100), KIB(4300), raised), 40, 0.1);
        assert_float_equal(mib_per_sec_after_windows(1, MSEC(100), MIB(5), raised), 50, 0.1);
}

static void test_burst_that_the_disk_takes_faster_than_the_limit_cuts_nothing(void **state UNUSED) {
        ModelUse usual = { .limit_share = DISK_LIMIT_SHARE, .is_relapse = true };

        assert_float_equal(mib_per_sec_after_windows(1, MSEC(100), MIB(4), usual), 40, 0.1);
        assert_float_equal(mib_per_sec_after_windows(1, MSEC(100), MIB(3), usual), 36, 0.1);
}

/* In a quarter of a second, 16 requests of 1 MiB have ended without waiting. */
static bool is_saturated_with_in_flight(uint64_t n_in_flight, double model_bytes_per_sec) {
        DiskModel model = { .per_sec[FIGURE_WRITE_BYTES] = model_bytes_per_sec };
        Saturation saturation = { .mark.usec = SEC(10) };
        DiskWork totals = { MSEC(10250), MSEC(150), MSEC(150), { 0, 0, MIB(16), 16 }, n_in_flight };

        saturation_follow(&saturation, &model, &totals, (ModelUse){ 0 });
        return saturation.n_windows > 0;
}

static void test_queue_is_seen_before_its_requests_end(void **state UNUSED) {
        assert_true(is_saturated_with_in_flight(12, MIB(80)));
        assert_false(is_saturated_with_in_flight(4, MIB(80)));
        assert_false(is_saturated_with_in_flight(12, 0));
}

static void test_model_falls_as_far_as_the_evidence_goes(void **state UNUSED) {
        assert_float_equal(mib_per_sec_after(30, MSEC(40), false), 40, 0.1);
        assert_float_equal(mib_per_sec_after(1, MSEC(100), false), 40, 0.1);
        assert_float_equal(mib_per_sec_after(1, MSEC(100), true), 36, 0.1);
        assert_float_equal(mib_per_sec_after(6, MSEC(100), false), 20, 0.1);
        assert_float_equal(mib_per_sec_after(30, MSEC(100), false), 10, 0.1);
}

/* The model after 20 s of 8 KiB writes at one rate, and then 0.6 s at another in which 50 of them wait. */
static DiskModel after_queue_of_small_writes(unsigned usual_per_sec, unsigned queued_per_sec, ModelUse use) {
        DiskModel model = { .per_sec[FIGURE_WRITE_BYTES] = MIB(40) };
        DiskWork totals = { .usec = SEC(10) };
        Saturation saturation = { 0 };

        for (unsigned i = 0; i < 210; i++) {
                bool is_queued = i >= 200 && i < 206;
                uint64_t count = (is_queued ? queued_per_sec : usual_per_sec) / 10;

                disk_work_add(&totals, &(DiskWork){ .usec = MSEC(100),
                                                    .active_usec = is_queued ? MSEC(100) : MSEC(10),
                                                    .busy_usec = is_queued ? SEC(5) : MSEC(10),
                                                    .figures = { 0, 0, count * KIB(8), count } });
                saturation_follow(&saturation, &model, &totals, use);
        }
        return model;
}

static void test_checkpoint_of_protected_work_shows_the_operations(void **state UNUSED) {
        DiskModel model = after_queue_of_small_writes(100, 500, (ModelUse){ 0 });

        assert_in_range(model.per_sec[FIGURE_WRITE_OPERATIONS], 500, 550);
        assert_float_equal(model.per_sec[FIGURE_WRITE_BYTES], MIB(40), 1);
}

static void test_hiccup_shows_no_figure(void **state UNUSED) {
        assert_true(after_queue_of_small_writes(500, 200, (ModelUse){ 0 }).per_sec[FIGURE_WRITE_OPERATIONS] ==
                    0);
        assert_true(after_queue_of_small_writes(500, 500, (ModelUse){ 0 }).per_sec[FIGURE_WRITE_OPERATIONS] ==
                    0);
}

static void test_small_writes_beside_a_flood_of_large_ones_cut_no_bytes(void **state UNUSED) {
        DiskModel model = { .per_sec[FIGURE_WRITE_BYTES] = MIB(40) };

        disk_model_fit(&model, &(DiskWork){ .usec = SEC(1), .figures = { 0, 0, MIB(5), 500 } },
                       (Load){ MIB(20), 20 }, 1);
        assert_float_equal(model.per_sec[FIGURE_WRITE_BYTES], MIB(40), 1);
        assert_in_range(model.per_sec[FIGURE_WRITE_OPERATIONS], 500, 550);
}

static void test_large_reads_beside_a_flood_of_small_ones_cost_no_more(void **state UNUSED) {
        DiskModel model = { .per_sec[FIGURE_READ_OPERATIONS] = 500 };

        disk_model_fit(&model, &(DiskWork){ .usec = SEC(1), .figures = { MIB(8), 250 } },
                       (Load){ KIB(600), 150 }, 1);
        assert_float_equal(model.per_sec[FIGURE_READ_OPERATIONS], 250, 0.1);
        assert_true(model.per_sec[FIGURE_READ_BYTES] == 0);
}

static void test_other_figures_rise_if_they_alone_would_have_filled_the_disk(void **state UNUSED) {
        DiskModel model = { .per_sec[FIGURE_READ_OPERATIONS] = 100 };
        DiskWork work = { .usec = SEC(1), .figures = { KIB(1200), 300, MIB(40), 40 } };

        disk_model_fit(&model, &work, (Load){ 0 }, 1);
        assert_float_equal(model.per_sec[FIGURE_READ_OPERATIONS], 400, 0.1);
        assert_float_equal(disk_model_fill(&model, &work), 1, 0.01);
}

static DiskModel after_writes(DiskModel model, uint64_t bytes, uint64_t operations) {
        DiskWork work = { .usec = SEC(1), .figures = { 0, 0, bytes, operations } };

        disk_model_fit(&model, &work, (Load){ 0 }, 1);
        assert_float_equal(disk_model_fill(&model, &work), 1, 0.01);
        return model;
}

static void test_middling_requests_cut_only_a_figure_that_explains_the_saturation(void **state UNUSED) {
        const DiskModel unknown = { 0 }, by_bytes = { .per_sec[FIGURE_WRITE_BYTES] = MIB(40) };
        DiskModel model = after_writes(by_bytes, MIB(16), 500);

        assert_float_equal(model.per_sec[FIGURE_WRITE_BYTES], MIB(40), 1);
        assert_in_range(model.per_sec[FIGURE_WRITE_OPERATIONS], 500, 1000);
        model = after_writes(by_bytes, MIB(36), 400);
        assert_float_equal(model.per_sec[FIGURE_WRITE_BYTES], MIB(36), 1);
        assert_true(model.per_sec[FIGURE_WRITE_OPERATIONS] == 0);
        model = after_writes(unknown, MIB(16), 500);
        assert_true(model.per_sec[FIGURE_WRITE_BYTES] >= MIB(30) &&
                    model.per_sec[FIGURE_WRITE_OPERATIONS] > 500);
}

static void test_small_requests_that_the_kernel_merges_run_out_of_bytes(void **state UNUSED) {
        DiskModel model = { 0 };

        disk_model_fit(&model, &(DiskWork){ .usec = SEC(1), .figures = { 0, 0, MIB(40), 86 } },
                       (Load){ MIB(40), 10240 }, 1);
        assert_float_equal(model.per_sec[FIGURE_WRITE_BYTES], MIB(40), 1);
        assert_true(model.per_sec[FIGURE_WRITE_OPERATIONS] == 0);
}

static void test_recalled_disk_is_claimed_at_once(void **state UNUSED) {
        boot(PREVENT);
        policy_recall_disk(sim->policy, &(DiskCapacity){ MACHINE_DISK, { .write_amount = MIB(40) } });
        run(SEC(5));
        assert_in_range(claim_on("/", KNOB_IO_COST)->limit.write_amount, MIB(34), MIB(36));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_nothing_is_claimed_or_taken_unless_asked_for),
                POLICY_TEST(test_observing_only_reports),
                POLICY_TEST(test_pause_and_reload_lift_every_claim),
                POLICY_TEST(test_few_samples_are_taken_until_a_job_starts),
                POLICY_TEST(test_ancestors_pass_on_the_sum),
                POLICY_TEST(test_protected_leak_takes_neither_the_host_nor_anothers_claim),
                POLICY_TEST(test_scan_takes_no_page),
                POLICY_TEST(test_leak_goes_on_into_swap_at_a_limit_of_its_own),
                POLICY_TEST(test_stall_at_the_swap_limit_ends_nobody),
                POLICY_TEST(test_swap_limit_goes_when_the_growth_ends),
                POLICY_TEST(test_swap_limit_goes_when_memory_is_freed),
                POLICY_TEST(test_swap_limit_goes_when_swap_is_full),
                POLICY_TEST(test_swap_limit_goes_when_the_job_reads_its_pages_back),
                POLICY_TEST(test_swap_limit_is_lowered_once_the_host_has_undercut_it),
                POLICY_TEST(test_swap_limit_goes_for_a_freeze),
                POLICY_TEST(test_swap_limit_goes_for_an_ending),
                POLICY_TEST(test_flood_under_the_swap_limit_is_not_taken_for_its_doing),
                POLICY_TEST(test_two_subtrees_that_grow_into_swap_get_a_limit_each),
                POLICY_TEST(test_swap_limit_on_two_tebibytes),
                POLICY_TEST(test_leak_gets_no_swap_limit_while_there_is_cache_to_take),
                POLICY_TEST(test_leak_is_held_and_ended_only_after_the_test),
                POLICY_TEST(test_the_same_on_two_tebibytes),
                POLICY_TEST(test_job_gets_cold_cache_and_lives),
                POLICY_TEST(test_old_answer_costs_no_life),
                POLICY_TEST(test_claim_that_cannot_be_tested_costs_no_life),
                POLICY_TEST(test_claims_hold_back_only_batch_work),
                POLICY_TEST(test_operators_own_protection_is_not_counted_or_tested),
                POLICY_TEST(test_batch_yields_at_the_level_where_it_competes),
                POLICY_TEST(test_container_is_never_made_idle),
                POLICY_TEST(test_released_job_yields_nothing),
                POLICY_TEST(test_crowd_of_jobs_leaves_room_for_protected_work),
                POLICY_TEST(test_second_flood_costs_no_second),
                POLICY_TEST(test_writer_keeps_most_of_the_disk),
                POLICY_TEST(test_model_follows_a_disk_that_halves_and_recovers),
                POLICY_TEST(test_batch_alone_gets_all_of_a_faster_disk),
                POLICY_TEST(test_stale_model_does_not_hold_protected_work_back),
                POLICY_TEST(test_batch_gets_a_limit_of_its_own_beside_a_heavy_reader),
                POLICY_TEST(test_reader_of_a_third_of_the_disk_is_heavy_enough),
                POLICY_TEST(test_watch_on_a_writer_is_as_close_as_its_cost_allows),
                POLICY_TEST(test_limit_for_reads_outlasts_a_pause_but_not_a_backlog_of_writes),
                POLICY_TEST(test_limit_that_protected_work_nearly_fills_is_not_lifted),
                POLICY_TEST(test_limit_is_not_rewritten_for_a_moment_of_protected_works_own_queue),
                cmocka_unit_test(test_lifted_limit_returns_as_soon_as_batch_work_starts),
                POLICY_TEST(test_queue_of_a_slowed_disk_drains_at_its_present_speed),
                cmocka_unit_test(test_moment_of_saturation_raises_the_model_only_by_a_clear_margin),
                cmocka_unit_test(test_burst_that_the_disk_takes_faster_than_the_limit_cuts_nothing),
                POLICY_TEST(test_corrected_model_spares_the_job_a_throttle),
                cmocka_unit_test(test_queue_is_seen_before_its_requests_end),
                cmocka_unit_test(test_model_falls_as_far_as_the_evidence_goes),
                cmocka_unit_test(test_checkpoint_of_protected_work_shows_the_operations),
                cmocka_unit_test(test_hiccup_shows_no_figure),
                cmocka_unit_test(test_small_writes_beside_a_flood_of_large_ones_cut_no_bytes),
                cmocka_unit_test(test_large_reads_beside_a_flood_of_small_ones_cost_no_more),
                cmocka_unit_test(test_other_figures_rise_if_they_alone_would_have_filled_the_disk),
                cmocka_unit_test(test_middling_requests_cut_only_a_figure_that_explains_the_saturation),
                cmocka_unit_test(test_small_requests_that_the_kernel_merges_run_out_of_bytes),
                POLICY_TEST(test_recalled_disk_is_claimed_at_once),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
