/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <string.h>

#include "policy/assess.h"
#include "policy/rates.h"
#include "policy/resources/table.h"
#include "policy/stall.h"
#include "tests/unit/policy/fixture.h"

static void expect_incident(const char *rule, Resource cause, Confirm confirmed_by, uint64_t within_usec) {
        const Event *event = &expect("incident ok", within_usec)->event;

        assert_string_equal(event->rule, rule);
        assert_int_equal(event->cause, cause);
        assert_int_equal(event->confirmed_by, confirmed_by);
        assert_string_equal(event->sufferer, WEB);
        assert_string_equal(event->target, JOB);
}

/* The neighbour is there to be wrongly blamed. */
static void expect_only_dismissal(const char *words) {
        machine_warm_up(&sim->machine, slot_of(start(JOB, (Demand){ .heap_bytes = MIB(300),
                                                                    .direct_operations_per_sec = 50,
                                                                    .cpus = 1 })));
        assert_string_equal(expect(words, SEC(3))->event.sufferer, WEB);
        run(MINUTES(1));
        assert_int_equal(count_told(words), 1);
        for (Resource r = 0; r < RESOURCE_COUNT; r++)
                assert_null(find_told("incident", resource_names[r]));
        assert_untouched();
}

static void test_flood_is_io(void **state UNUSED) {
        boot("");
        start(JOB, flood);
        expect_incident("io", RESOURCE_IO, CONFIRM_EBPF, SEC(1));
}

static void test_spin_is_cpu_on_counters_alone(void **state UNUSED) {
        boot("");
        start(JOB, spin);
        expect_incident("cpu", RESOURCE_CPU, CONFIRM_PSI, SEC(1));
}

static void test_stolen_cache_is_memory_though_the_stall_is_io(void **state UNUSED) {
        boot("[rule memory]\nwhen = io some 100ms/500ms\n");
        start(JOB, scan);
        expect_incident("memory", RESOURCE_MEMORY, CONFIRM_EBPF, SEC(5));
        assert_int_equal(find_told("incident", "memory")->event.stalled_on, RESOURCE_IO);
        run(SEC(8));
        assert_null(find_told("incident", "io"));
}

static void test_own_cpu_quota_is_dismissed(void **state UNUSED) {
        boot("");
        web->own_caps.cpus = 0.1;
        expect_only_dismissal("dismissed own-limit");
}

static void test_own_memory_limit_is_dismissed(void **state UNUSED) {
        boot("");
        web->own_caps.memory_bytes = MIB(200);
        expect_only_dismissal("dismissed own-limit");
}

static void test_own_io_limit_is_dismissed(void **state UNUSED) {
        boot("");
        web->own_caps.operations_per_sec = 5;
        expect_only_dismissal("dismissed own-limit");
}

static void test_shortage_of_cpus_hides_no_dismissal_for_the_disk(void **state UNUSED) {
        boot("[rule io]\nmode = off\n[rule memory]\nmode = off\n[rule explain]\nmode = off\n"
             "[rule cpu]\nwatch = web.service, other.service\nwhen = cpu some 30%/1s, io some 30%/1s\ncause = cpu, io\nsteps =\n");
        start(JOB, spin);
        expect("incident", SEC(3));
        start("/system.slice/other.service", (Demand){ .direct_operations_per_sec = 50 })
                ->own_caps.operations_per_sec = 5;
        assert_string_equal(expect("dismissed own-limit", SEC(5))->event.sufferer,
                            "/system.slice/other.service");
}

static void test_ring_wait_on_an_idle_disk_is_dismissed(void **state UNUSED) {
        boot("");
        web->demand.direct_operations_per_sec = 0;
        web->demand.waits_on_ring = true;
        expect_only_dismissal("dismissed idle-wait");
}

static void test_refilling_cache_is_dismissed(void **state UNUSED) {
        boot("");
        web->cache_bytes = 0;
        expect_only_dismissal("dismissed recovering");
}

static void test_stall_under_our_hold_is_dismissed(void **state UNUSED) {
        boot("");
        start(JOB, spin);
        assert_string_equal(expect("dismissed our-hold", SEC(8))->event.sufferer, JOB);
        assert_int_equal(count_told("incident"), 1);
}

static void test_capped_service_can_still_be_starved_of_disk(void **state UNUSED) {
        boot("");
        web->own_caps.memory_bytes = MIB(380);
        run(SEC(5));
        start(JOB, flood);
        expect_incident("io", RESOURCE_IO, CONFIRM_EBPF, SEC(1));
}

static void test_capped_service_with_most_of_the_bytes_can_be_starved_of_operations(void **state UNUSED) {
        boot("");
        web->own_caps.memory_bytes = MIB(395);
        run(SEC(5));
        start(JOB, (Demand){ .direct_operations_per_sec = 420, .requests_are_small = true });
        expect_incident("io", RESOURCE_IO, CONFIRM_EBPF, SEC(1));
}

static Workload *crowd_the_cpus_a_little(void) {
        web->demand.cpus = 1.4;
        return start(JOB, (Demand){ .cpus = 1.2, .outweighs_others = true });
}

static void test_job_that_is_busy_only_while_it_starts_is_left_alone(void **state UNUSED) {
        boot("");
        Workload *job = crowd_the_cpus_a_little();

        run(MSEC(1500));
        job->demand.cpus = 0.1;
        run(SEC(15));
        assert_untouched();
        job->demand.cpus = 1.2;
        expect("action throttle ok", SEC(4));
}

static void test_wait_for_our_own_sampling_is_no_incident(void **state UNUSED) {
        boot("");
        sim->machine.daemon_cpu_share = 0.2;
        crowd_the_cpus_a_little();
        run(SEC(15));
        assert_null(find_told("incident", "cpu"));
}

static void test_our_sampling_on_another_cpu_hides_no_stall(void **state UNUSED) {
        boot("");
        sim->machine.daemon_cpu_share = 0.3;
        sim->machine.daemon_cpus = cpu_set_of(1, 1);
        sim->machine.cgroups[slot_of(web)].cpus = cpu_set_of(0, 1);
        crowd_the_cpus_a_little();
        run(SEC(15));
        assert_non_null(find_told("incident", "cpu"));
}

static unsigned full_frames_of_next_minute(void) {
        unsigned n_before = sim->n_full_frames;

        run(MINUTES(1));
        return sim->n_full_frames - n_before;
}

static void test_chronic_stall_is_sampled_at_a_bounded_cost(void **state UNUSED) {
        boot("");
        web->own_caps.memory_bytes = 0.8 * web->cache_bytes;
        expect("dismissed", SEC(10));
        assert_in_range(full_frames_of_next_minute(), 100, 130);
        sim->machine.daemon_cpu_share = 0.05;
        assert_in_range(full_frames_of_next_minute(), 35, 50);
        start(JOB, spin);
        expect("action throttle ok", SEC(3));
}

static void test_costly_samples_are_fewer_while_a_leak_is_frozen(void **state UNUSED) {
        boot("[daemon]\nprevent = yes\n");
        web->demand.touch_bytes_per_sec = MIB(12);
        sim->machine.full_sample_cost_usec = MSEC(20);
        start(JOB, leak);
        expect("action freeze ok", SEC(30));
        run(SEC(3));
        assert_in_range(sampling_usec_of_next(SEC(15)), 0.01 * SEC(15), 0.025 * SEC(15));
        assert_not_told("action terminate");
}

static bool is_short_after(Rates *rates, Frame *frame, unsigned n_ticks, uint64_t free_bytes, bool reclaims) {
        for (unsigned i = 0; i < n_ticks; i++) {
                frame->now_usec += MSEC(100);
                frame->host.free_bytes = free_bytes;
                frame->host.reclaimed_bytes += reclaims ? MIB(10) : 0;
                rates_update(rates, frame, true);
        }
        return host_is_reclaiming(rates, frame);
}

static void test_reclaim_that_outlasts_an_exit_is_no_shortage(void **state UNUSED) {
        static Rates rates;
        Frame frame = { .sampling = SAMPLE_FULL, .host.ram_bytes = GIB(1) };

        assert_false(is_short_after(&rates, &frame, 10, MIB(60), false));
        assert_true(is_short_after(&rates, &frame, 10, MIB(60), true));
        is_short_after(&rates, &frame, 3, MIB(600), true);
        assert_false(is_short_after(&rates, &frame, 10, MIB(560), false));
        /* One zone can be short while the others have plenty. */
        assert_true(is_short_after(&rates, &frame, 60, MIB(560), true));
}

static void test_evidence_is_ready_when_a_leak_starts_to_hurt(void **state UNUSED) {
        boot("[rule explain]\nmode = off\n");
        start(JOB, leak);
        assert_true(expect("action freeze ok", SEC(30))->event.reaction_usec < MSEC(150));
}

static uint64_t reaction_to_scan_usec(uint64_t start_usec, double bytes_per_sec) {
        boot("[rule explain]\nmode = off\n");
        run(start_usec);
        start(JOB, (Demand){ .file_bytes = GIB(100),
                             .touch_bytes_per_sec = bytes_per_sec,
                             .file_is_sparse = true });
        return expect("action throttle ok", SEC(30))->event.reaction_usec;
}

/* It passes from ample free memory to a stall between two looks at the headroom. */
static void test_evidence_is_ready_whenever_a_fast_scan_starts(void **state) {
        for (uint64_t mib_per_sec = 300; mib_per_sec <= 1200; mib_per_sec += 300)
                for (uint64_t usec = SEC(5); usec < SEC(6); usec += MSEC(50)) {
                        assert_in_range(reaction_to_scan_usec(usec, MIB(mib_per_sec)), 1, MSEC(50));
                        shut_down(state);
                }
}

static uint64_t first_limit_on_flood(uint64_t start_usec, double memory_stall_share) {
        boot("");
        web->demand.compaction_share = memory_stall_share;
        run(start_usec);
        start(JOB, flood);
        return expect("action throttle ok", SEC(1))->event.limit.amount;
}

/* A stall that calls for no step keeps slow samples going, and those are mostly of the disk at rest. */
static void test_first_budget_is_not_taken_from_the_calm_before_a_flood(void **state) {
        uint64_t from_rest = first_limit_on_flood(SEC(5), 0);

        shut_down(state);
        for (uint64_t usec = SEC(5); usec < SEC(6); usec += MSEC(50)) {
                assert_in_range(first_limit_on_flood(usec, 0.06), 0.9 * from_rest, 1.1 * from_rest);
                shut_down(state);
        }
}

static void test_samples_are_no_longer_hurried_once_a_step_is_taken(void **state UNUSED) {
        boot("[rule explain]\nmode = off\n");
        start(JOB, leak);
        assert_true(expect("action freeze ok", SEC(30))->event.reaction_usec < MSEC(50));
        unsigned n_frames = sim->n_full_frames;

        run(MSEC(90));
        assert_in_range(sim->n_full_frames - n_frames, 0, 1);
}

static unsigned rule_named(const char *name) {
        unsigned rule = 0;

        while (strcmp(sim->machine.config->rules[rule].name, name) != 0)
                rule++;
        return rule;
}

/* For the rule memory, which wakes at 50 ms in 500 ms. */
static bool counts_as_stall(uint64_t stall_usec, uint64_t span_usec, bool has_just_fired) {
        static Rates rates = { .is_stale = true };
        static Assessment assessment;
        const Machine *machine = &sim->machine;
        Frame frame = { .sampling = SAMPLE_FULL, .n_slots = machine->n_slots };
        Host host = { .ram_bytes = GIB(1), .headroom_bytes = GIB(1) };
        View view = { .config = machine->config,
                      .frame = &frame,
                      .host = &host,
                      .cgroups = machine->cgroups,
                      .rates = &rates,
                      .claimed = &(ClaimedMemory){ 0 } };
        Track *track = &rates.tracks[slot_of(web)];

        slot_set_add(&rates.busy, slot_of(web));
        track->changed_usec = machine->now_usec;
        track->span_usec = rates.span_usec = (float)span_usec;
        track->sums[stall_counter(RESOURCE_MEMORY, STALL_SOME)] = (float)stall_usec;
        assess(&view, rule_named("memory"), has_just_fired, &assessment);
        return assessment.has_stall;
}

static void test_half_of_a_triggers_stall_confirms_it_between_sparse_samples(void **state UNUSED) {
        boot("[rule memory]\nwhen = memory some 50ms/500ms\n");
        for (uint64_t span_usec = MSEC(500); span_usec <= SEC(1); span_usec += MSEC(250)) {
                assert_true(counts_as_stall(MSEC(26), span_usec, true));
                assert_false(counts_as_stall(MSEC(24), span_usec, true));
                assert_false(counts_as_stall(MSEC(49), span_usec, false));
        }
        assert_false(counts_as_stall(MSEC(49), SEC(2), true));
}

/* Web has lost 100 MiB, and keeps a tenth of what it reads back. The job has only just begun to grow. */
static bool is_in_danger(Slot job, double stall_share, uint64_t growth_bytes_per_sec) {
        static Rates rates;
        static Growth growth;
        static HoldIndex held;
        static Workloads workloads;
        const Machine *machine = &sim->machine;
        Slot sufferer = slot_of(web);
        Host host = { .ram_bytes = GIB(1), .headroom_bytes = MIB(250) };
        View view = { .config = machine->config,
                      .host = &host,
                      .cgroups = machine->cgroups,
                      .rates = &rates,
                      .growth = &growth,
                      .held = &held };
        unsigned rule = rule_named("memory");
        Finding finding = { .symptom = { .rule = rule,
                                         .condition = machine->config->rules[rule].when,
                                         .sufferer = sufferer } };
        Shortage shortage = { .finding = &finding };
        Track *track = &rates.tracks[sufferer];
        SizeMark high = { SEC(1) + MSEC(100), growth_bytes_per_sec / 10 };

        workloads = (Workloads){ 1, { job } };
        growth.tracks[job] = (GrowthTrack){
                .before_high.usec = SEC(1), .high = high, .latest = high, .grown_bytes = (float)high.bytes
        };
        growth.tracks[sufferer].peak_resident_bytes =
                (float)(resident_bytes(&machine->cgroups[sufferer].memory) + MIB(100));
        track->span_usec = SEC(1);
        track->sums[stall_counter(RESOURCE_MEMORY, STALL_SOME)] = (float)(stall_share * SEC(1));
        track->sums[COUNTER_REFAULT_BYTES] = MIB(10);
        track->resident_sum = MIB(1);
        stall_grade(&view, &shortage);
        resource_type(RESOURCE_MEMORY)->measure(&view, &workloads, &shortage);
        assert_int_equal(shortage.measure, BY_USE);
        return !shortage.is_no_danger;
}

static void test_slow_recovery_will_do_beside_growth_that_is_not_to_blame(void **state UNUSED) {
        boot("");
        Slot job = slot_of(start(JOB, (Demand){ .heap_bytes = MIB(1) }));

        run(SEC(1));
        assert_true(is_in_danger(job, 0.5, 0));
        assert_false(is_in_danger(job, 0.12, 0));
        assert_false(is_in_danger(job, 0.12, MIB(60)));
}

static void test_capped_thrasher_is_a_disk_hog(void **state UNUSED) {
        boot("");
        start(JOB, (Demand){ .file_bytes = GIB(1), .touch_bytes_per_sec = MIB(200) })->own_caps.memory_bytes =
                MIB(16);
        expect_incident("io", RESOURCE_IO, CONFIRM_EBPF, SEC(2));
}

static void test_nothing_is_done_while_the_probes_disagree(void **state UNUSED) {
        boot("");
        sim->machine.probes_are_blind = true;
        start(JOB, flood);
        run(SEC(20));
        assert_untouched();

        sim->machine.probes_are_blind = false;
        expect("action throttle ok", SEC(1));
}

static void test_confirm_psi_ignores_the_probes(void **state UNUSED) {
        boot("[rule io]\nconfirm = psi\n");
        sim->machine.probes_are_blind = true;
        start(JOB, flood);
        expect_incident("io", RESOURCE_IO, CONFIRM_PSI, SEC(1));
}

static void test_counters_decide_without_probes(void **state UNUSED) {
        boot("");
        sim->machine.has_probes = false;
        start(JOB, flood);
        expect_incident("io", RESOURCE_IO, CONFIRM_PSI, SEC(1));
}

static void test_stall_must_last_as_long_as_for_says(void **state UNUSED) {
        boot("[rule cpu]\nfor = 5s\n");
        Workload *job = start(JOB, spin);

        for (unsigned burst = 0; burst < 3; burst++) {
                run(SEC(3));
                job->demand.cpus = 0;
                run(SEC(2));
                job->demand = spin;
        }
        assert_untouched();
        expect("action throttle ok", SEC(6));
}

static void test_more_shortages_than_incidents_are_told_of(void **state UNUSED) {
        char path[MACHINE_PATH_MAX];

        boot("[rule quotas]\nwatch = *.pod/*\nwhen = cpu some 10%/1s\n");
        sim->machine.n_cpus = 256;
        for (unsigned i = 0; i <= INCIDENTS_MAX / 2; i++) {
                assert_int_equal(sim->overflows, 0);
                snprintf(path, sizeof(path), "/%u.pod/app", i);
                Slot slot = slot_of(start(path, (Demand){ .cpus = 2 }));
                sim->machine.workloads[sim->machine.cgroups[slot].parent].own_caps.cpus = 0.5;
                triggers_arm(&sim->triggers, &sim->machine);
                run(SEC(2));
        }
        assert_int_equal(sim->overflows, OVERFLOW_INCIDENTS);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_more_shortages_than_incidents_are_told_of),
                POLICY_TEST(test_flood_is_io),
                POLICY_TEST(test_spin_is_cpu_on_counters_alone),
                POLICY_TEST(test_stolen_cache_is_memory_though_the_stall_is_io),
                POLICY_TEST(test_own_cpu_quota_is_dismissed),
                POLICY_TEST(test_own_memory_limit_is_dismissed),
                POLICY_TEST(test_own_io_limit_is_dismissed),
                POLICY_TEST(test_shortage_of_cpus_hides_no_dismissal_for_the_disk),
                POLICY_TEST(test_ring_wait_on_an_idle_disk_is_dismissed),
                POLICY_TEST(test_refilling_cache_is_dismissed),
                POLICY_TEST(test_stall_under_our_hold_is_dismissed),
                POLICY_TEST(test_capped_service_can_still_be_starved_of_disk),
                POLICY_TEST(test_capped_service_with_most_of_the_bytes_can_be_starved_of_operations),
                POLICY_TEST(test_job_that_is_busy_only_while_it_starts_is_left_alone),
                POLICY_TEST(test_wait_for_our_own_sampling_is_no_incident),
                POLICY_TEST(test_our_sampling_on_another_cpu_hides_no_stall),
                POLICY_TEST(test_chronic_stall_is_sampled_at_a_bounded_cost),
                POLICY_TEST(test_costly_samples_are_fewer_while_a_leak_is_frozen),
                cmocka_unit_test(test_reclaim_that_outlasts_an_exit_is_no_shortage),
                POLICY_TEST(test_evidence_is_ready_when_a_leak_starts_to_hurt),
                POLICY_TEST(test_half_of_a_triggers_stall_confirms_it_between_sparse_samples),
                cmocka_unit_test(test_evidence_is_ready_whenever_a_fast_scan_starts),
                cmocka_unit_test(test_first_budget_is_not_taken_from_the_calm_before_a_flood),
                POLICY_TEST(test_samples_are_no_longer_hurried_once_a_step_is_taken),
                POLICY_TEST(test_slow_recovery_will_do_beside_growth_that_is_not_to_blame),
                POLICY_TEST(test_capped_thrasher_is_a_disk_hog),
                POLICY_TEST(test_nothing_is_done_while_the_probes_disagree),
                POLICY_TEST(test_confirm_psi_ignores_the_probes),
                POLICY_TEST(test_counters_decide_without_probes),
                POLICY_TEST(test_stall_must_last_as_long_as_for_says),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
