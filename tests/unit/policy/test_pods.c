/* SPDX-License-Identifier: MIT */

/* Which pod is ended for memory, on a node of 1 GiB. */

#include <stdio.h>

#include "tests/unit/policy/fixture.h"

/* Only the last resort, unless a test wakes the other. */
#define NODE "[daemon]\nrole = kubernetes\n[rule cache]\nmode = off\n[rule io]\nmode = off\n"
#define LAST_RESORT NODE "[rule memory]\nmode = off\n"
#define EVICTING LAST_RESORT "[action evict]\n[rule last-resort]\nsteps = evict, terminate, kill\n"
#define UNKNOWN (-1)

typedef struct Pod {
        const char *name;
        int request_mib;
        int32_t priority;
        unsigned size_mib;    /* 0: it leaks */
        unsigned mib_per_sec; /* 0: it has that size already */
        Restart restart;
} Pod;

static Workload *start_pod(Pod pod) {
        Identity identity = { .names.container = "app",
                              .has_request = pod.request_mib != UNKNOWN,
                              .request_bytes = pod.request_mib > 0 ? MIB(pod.request_mib) : 0,
                              .priority = pod.priority,
                              .restart = pod.restart ?: RESTART_ALWAYS };
        char path[MACHINE_PATH_MAX];

        snprintf(identity.names.pod, sizeof(identity.names.pod), "shop/%s", pod.name);
        snprintf(path, sizeof(path), "/kubepods/%s/pod%s/app", pod.request_mib ? "burstable" : "besteffort",
                 pod.name);
        Workload *workload =
                start_container(path, identity,
                                (Demand){ .heap_bytes = pod.size_mib ? MIB(pod.size_mib) : GIB(100),
                                          .growth_bytes_per_sec = MIB(pod.mib_per_sec) });
        if (pod.mib_per_sec == 0) {
                machine_warm_up(&sim->machine, slot_of(workload));
                sim->machine.cgroups[sim->machine.cgroups[slot_of(workload)].parent].born_usec = 0;
        }
        return workload;
}

static void expect_ended(const char *pod) {
        assert_string_equal(expect("action terminate ok", MINUTES(2))->event.target_names.pod, pod);
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_pod_over_its_request_goes_first(void **state UNUSED) {
        boot(LAST_RESORT);
        start_pod((Pod){ "within", .request_mib = 900, .priority = -5, .mib_per_sec = 12 });
        start_pod((Pod){ "over", .request_mib = 50, .priority = 1000, .mib_per_sec = 10 });
        expect_ended("shop/over");
}

static void test_priority_outranks_the_class_and_the_excess(void **state UNUSED) {
        boot(LAST_RESORT);
        start_pod((Pod){ "besteffort", .priority = 1000, .mib_per_sec = 12 });
        start_pod((Pod){ "burstable", .request_mib = 200, .mib_per_sec = 10 });
        expect_ended("shop/burstable");
}

static void test_larger_excess_outranks_the_larger_pod(void **state UNUSED) {
        boot(LAST_RESORT);
        start_pod((Pod){ "large", .request_mib = 400, .mib_per_sec = 12 });
        start_pod((Pod){ "small", .request_mib = 100, .mib_per_sec = 10 });
        expect_ended("shop/small");
}

static void test_steady_pod_within_its_request_outlives_a_leak_of_higher_priority(void **state UNUSED) {
        boot(NODE);
        Workload *steady = start_pod((Pod){ "steady", .request_mib = 500, .size_mib = 450 });
        start_pod((Pod){ "leak", .request_mib = 50, .priority = 1000, .mib_per_sec = 10 });
        expect_ended("shop/leak");
        run(SEC(30));
        assert_true(steady->running);
}

static void play_stall_beside_a_steady_pod(int request_mib) {
        boot(NODE);
        start_pod((Pod){ "steady", .request_mib = request_mib, .size_mib = 800 });
        run(SEC(30));
}

static void test_steady_pod_is_ended_for_a_stall_only_if_it_is_known_to_be_over_its_request(void **state) {
        play_stall_beside_a_steady_pod(700);
        assert_int_equal(count_told("action terminate"), 1);
        for (unsigned i = 0; i < 2; i++) {
                shut_down(state);
                play_stall_beside_a_steady_pod(i == 0 ? 850 : UNKNOWN);
                assert_untouched();
        }
}

static void test_growth_within_a_request_is_paid_for_by_a_pod_over_its_own(void **state UNUSED) {
        boot(LAST_RESORT);
        Workload *within = start_pod((Pod){ "within", .request_mib = 300, .size_mib = 280 });
        start_pod((Pod){ "over", .size_mib = 250 });
        Workload *starting =
                start_pod((Pod){ "starting", .request_mib = 600, .size_mib = 550, .mib_per_sec = 10 });
        expect_ended("shop/over");
        run(SEC(60));
        assert_true(within->running && starting->running);
}

static void test_growth_to_a_request_that_fits_ends_nobody(void **state UNUSED) {
        boot(LAST_RESORT);
        start_pod((Pod){ "over", .size_mib = 500 });
        start_pod((Pod){ "starting", .request_mib = 440, .size_mib = 435, .mib_per_sec = 10 });
        run(SEC(90));
        assert_true(sim->frame.host.headroom_bytes < 0.05 * sim->machine.ram_bytes);
        assert_untouched();
}

static void test_leak_is_ended_before_the_limit_of_all_pods(void **state UNUSED) {
        boot(LAST_RESORT);
        Workload *leaker = start_pod((Pod){ "leak", .mib_per_sec = 5 });
        Workload *outsider = start("/system.slice/build.service",
                                   (Demand){ .heap_bytes = MIB(400), .growth_bytes_per_sec = MIB(6) });
        Slot pods = slot_of(leaker);

        while (sim->machine.cgroups[pods].parent != SLOT_ROOT)
                pods = sim->machine.cgroups[pods].parent;
        sim->machine.pods = pods;
        sim->machine.workloads[pods].own_caps.memory_bytes = MIB(300);

        const Event *ending = &expect("action terminate ok", MINUTES(2))->event;
        assert_string_equal(ending->target_names.pod, "shop/leak");
        assert_true(ending->is_under_pods_limit && ending->headroom_bytes > MIB(5) && outsider->running);
}

static void test_evicted_pod_that_does_not_leave_in_time_is_killed(void **state UNUSED) {
        boot(EVICTING "kill-limit = 1/10min\n");
        start_pod((Pod){ "leak", .mib_per_sec = 5 });
        expect("action evict ok", MINUTES(4));
        run(SEC(2));
        assert_not_told("action kill");
        expect("action kill ok", SEC(20));
        assert_int_equal(sim->machine.n_oom_kills, 0);
}

static void test_pod_is_not_evicted_when_there_is_no_time(void **state UNUSED) {
        boot(EVICTING);
        start_pod((Pod){ "spike", .mib_per_sec = 300 });
        expect("skipped evict no-time", SEC(10));
        expect("action kill ok", SEC(1));
}

static void test_steady_pod_is_not_evicted_for_low_headroom(void **state UNUSED) {
        boot(EVICTING);
        start_pod((Pod){ "steady", .size_mib = 940 });
        run(SEC(30));
        assert_true(sim->frame.host.headroom_bytes < 0.05 * sim->machine.ram_bytes);
        assert_untouched();
}

static void test_job_gets_no_chance_to_exit_cleanly(void **state UNUSED) {
        boot(EVICTING);
        start_pod((Pod){ "job", .mib_per_sec = 5, .restart = RESTART_NEVER });
        expect("skipped evict clean-exit", MINUTES(4));
        expect("skipped terminate clean-exit", 0);
        expect("action kill ok", SEC(1));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                POLICY_TEST(test_pod_over_its_request_goes_first),
                POLICY_TEST(test_priority_outranks_the_class_and_the_excess),
                POLICY_TEST(test_larger_excess_outranks_the_larger_pod),
                POLICY_TEST(test_steady_pod_within_its_request_outlives_a_leak_of_higher_priority),
                POLICY_TEST(test_steady_pod_is_ended_for_a_stall_only_if_it_is_known_to_be_over_its_request),
                POLICY_TEST(test_growth_within_a_request_is_paid_for_by_a_pod_over_its_own),
                POLICY_TEST(test_growth_to_a_request_that_fits_ends_nobody),
                POLICY_TEST(test_leak_is_ended_before_the_limit_of_all_pods),
                POLICY_TEST(test_evicted_pod_that_does_not_leave_in_time_is_killed),
                POLICY_TEST(test_pod_is_not_evicted_when_there_is_no_time),
                POLICY_TEST(test_steady_pod_is_not_evicted_for_low_headroom),
                POLICY_TEST(test_job_gets_no_chance_to_exit_cleanly),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
