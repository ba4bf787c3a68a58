/* SPDX-License-Identifier: MIT */

/* A cgroup's stall, from the kernel's file to policy's decisions. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "policy/policy.h"
#include "tests/unit/made_up_host.h"
#include "tools/reliefctl/output.h"

static void put_workload(const char *name, unsigned frame, unsigned stall_usec, unsigned operations) {
        PUT(FORMAT(CGROUPS "/%s/cgroup.events", name), "populated 1\n");
        PUT(FORMAT(CGROUPS "/%s/memory.stat", name), "anon 1048576\n");
        PUT(FORMAT(CGROUPS "/%s/cpu.stat", name), "usage_usec %u\n", 1000 * frame);
        PUT(FORMAT(CGROUPS "/%s/io.pressure", name), "some total=%u\nfull total=%u\n", stall_usec,
            stall_usec);
        PUT(FORMAT(CGROUPS "/%s/io.stat", name), "8:0 rbytes=%u rios=%u\n", 4096 * operations * frame,
            operations * frame);
}

/* The job keeps the disk busy for 8 s. In the 50th frame, web's stall moves by `jump_usec` more. */
static bool leads_to_step(unsigned stall_usec_per_frame, unsigned jump_usec) {
        static Decisions decisions;
        Policy *policy = NULL;
        bool has_stepped = false;

        for (unsigned frame = 1; frame <= 80; frame++) {
                put_workload("web.service", frame, stall_usec_per_frame * frame + (frame >= 50) * jump_usec,
                             2);
                put_workload("job.service", frame, 80000 * frame, 48);
                PUT("proc/diskstats", "8 0 sda %u 0 %u 1 0 0 0 0 1 %u %u\n", 50 * frame, 400 * frame,
                    100 * frame, 100 * frame);
                if (!sensor) {
                        start_sensor("[daemon]\nmode = enforce\n[group protected]\ncgroups = /web.service\n"
                                     "[group batch]\ncgroups = /job.service\n");
                        policy = policy_new(config, 1);
                }
                fake_clock_usec += MSEC(100);
                Frame *sampled = sensor_sample(sensor, SAMPLE_FULL, NULL);
                sampled->fired_rules =
                        sampled->cgroups[tree_find(&sensor->tree, "/web.service")].membership.watched_by;
                sampled->fired_usec = sampled->now_usec;
                policy_step(policy, sampled, &decisions);
                has_stepped |= decisions.n_claims > 0;
        }
        policy_free(policy);
        return has_stepped;
}

static void test_stall_of_all_the_time_is_believed(UNUSED void **state) {
        assert_true(leads_to_step(MSEC(100), 0));
}

static void test_total_that_jumps_leads_to_no_step(UNUSED void **state) {
        assert_false(leads_to_step(MSEC(2), 4294967));
}

#define PRESSURE_TEST(test) cmocka_unit_test_setup_teardown(test, made_up_host_set_up, made_up_host_tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                PRESSURE_TEST(test_stall_of_all_the_time_is_believed),
                PRESSURE_TEST(test_total_that_jumps_leads_to_no_step),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
