/* SPDX-License-Identifier: MIT */

/* The disks' counters, from the kernel's files to policy's decisions. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/limitation.h"
#include "common/base/log.h"
#include "policy/policy.h"
#include "tests/unit/made_up_host.h"
#include "tools/reliefctl/output.h"

#define SDA DEVICE(8, 0)
#define ENFORCING                                                                                            \
        "[daemon]\nmode = enforce\n[group protected]\ncgroups = /web.service\n[group batch]\ncgroups = /job.service\n"

static const Host *sample(void) {
        if (!sensor)
                start_sensor(ENFORCING);
        fake_clock_usec += MSEC(100);
        return &sensor_sample(sensor, SAMPLE_FULL, NULL)->host;
}

static void put_disk(uint64_t operations, uint32_t active_msec, uint32_t waited_msec) {
        PUT("proc/diskstats", "   8  0 sda %" PRIu64 " 0 %" PRIu64 " 1 0 0 0 0 1 %u %u\n", operations,
            8 * operations, active_msec, waited_msec);
}

/* Returns how long the disk was busy since the last sample. */
static uint64_t busy_msec(uint64_t operations, uint32_t active_msec, uint32_t waited_msec) {
        uint64_t before_usec = sensor ? sensor->frame.host.disks[0].busy_usec : 0;

        put_disk(operations, active_msec, waited_msec);
        assert_int_equal(sample()->n_disks, 1);
        return (sensor->frame.host.disks[0].busy_usec - before_usec) / MSEC(1);
}

static void test_busy_time_is_that_of_the_clock_that_moved_most(UNUSED void **state) {
        assert_int_equal(busy_msec(9, UINT32_MAX - 9, UINT32_MAX - 99), 0);
        assert_int_equal(sensor->frame.host.disks[0].n_in_flight, 1);
        assert_int_equal(busy_msec(9, 90, UINT32_MAX - 99), 100);
        assert_int_equal(busy_msec(9, 100, 200), 300);
        assert_int_equal(busy_msec(9, 100, 250), 50);
}

static void test_counter_that_falls_or_jumps_starts_afresh(UNUSED void **state) {
        static const struct {
                uint64_t operations;
                uint32_t active_msec, waited_msec;
        } changes[] = { { 1010, 2, 5000 },     { 1010, 5000, 2 },       { 7, 5010, 5010 },
                        { 1010, 65000, 5000 }, { 1010, 5010, 4299967 }, { UINT64_C(1) << 32, 5010, 5010 } };

        for (size_t i = 0; i < ELEMENTSOF(changes); i++) {
                busy_msec(1000, 5000, 5000);
                DiskUse before = sensor->frame.host.disks[0].use;

                assert_int_equal(
                        busy_msec(changes[i].operations, changes[i].active_msec, changes[i].waited_msec), 0);
                assert_int_equal(busy_msec(changes[i].operations + 3, changes[i].active_msec + 40,
                                           changes[i].waited_msec),
                                 40);
                assert_int_equal(sensor->frame.host.disks[0].use.operations, before.operations + 3);
                assert_int_equal(sensor->frame.host.disks[0].use.bytes, before.bytes + 3 * KIB(4));
        }
}

static void test_long_request_may_be_counted_when_it_ends(UNUSED void **state) {
        for (unsigned i = 0; i < 50; i++)
                assert_int_equal(busy_msec(9, 100, 100), 0);
        assert_int_equal(busy_msec(10, 5100, 5100), 5000);
}

static void test_disk_keeps_its_totals_while_others_come_and_go(UNUSED void **state) {
        PUT("proc/diskstats", "8 0 sda 1 0 8 1 0 0 0 0 0 10 10\n8 16 sdb 1 0 8 1 0 0 0 0 0 10 10\n");
        sample();
        PUT("proc/diskstats", "7 0 loop0 9 0 8 1 0 0 0 0 0 900 900\n8 0 sda 2 0 16 1 0 0 0 0 0 40 40\n");
        const Host *host = sample();

        assert_int_equal(host->n_disks, 2);
        assert_true(host->disks[0].use.device == SDA && host->disks[0].busy_usec == MSEC(30));
        assert_true(host->disks[1].use.device == DEVICE(7, 0) && host->disks[1].busy_usec == 0);
}

static void test_volume_that_is_made_again_on_another_disk_joins_its_family(UNUSED void **state) {
        static const char disks[] = "8 0 sda 1 0 8 1 0 0 0 0 0 1 1\n8 16 sdb 1 0 8 1 0 0 0 0 0 1 1\n";

        PUT("sys/dev/block/253:0/slaves/disk/dev", "8:0\n");
        PUT("proc/diskstats", "%s253 0 dm-0 90 0 720 1 0 0 0 0 0 30 30\n", disks);
        assert_int_equal(host_find_disk(sample(), DEVICE(253, 0))->family, SDA);
        PUT("sys/dev/block/253:0/slaves/disk/dev", "8:16\n");
        PUT("proc/diskstats", "%s253 0 dm-0 4 0 32 1 0 0 0 0 0 2 2\n", disks);
        assert_int_equal(host_find_disk(sample(), DEVICE(253, 0))->family, DEVICE(8, 16));
}

static void test_paths_of_an_nvme_disk_add_up_and_a_new_one_is_no_work(UNUSED void **state) {
        PUT("sys/block/nvme0n1/dev", "259:1\n");
        PUT("proc/diskstats",
            "259 0 nvme0c0n1 1 0 8 1 0 0 0 0 0 10 10\n259 1 nvme0n1 1 0 8 1 0 0 0 0 0 10 10\n");
        sample();
        PUT("proc/diskstats",
            "259 0 nvme0c0n1 1 0 8 1 0 0 0 0 0 10 10\n259 1 nvme0n1 9 0 8 1 0 0 0 0 0 90 90\n259 2 nvme0c1n1 8 0 8 1 0 0 0 0 0 80 80\n");
        assert_int_equal(sample()->disks[0].busy_usec, 0);
        PUT("proc/diskstats",
            "259 0 nvme0c0n1 2 0 8 1 0 0 0 0 0 15 15\n259 1 nvme0n1 11 0 8 1 0 0 0 0 0 99 99\n259 2 nvme0c1n1 9 0 8 1 0 0 0 0 0 87 87\n");
        const Host *host = sample();

        assert_true(host->n_disks == 1 && host->disks[0].use.device == DEVICE(259, 1));
        assert_int_equal(host->disks[0].busy_usec, MSEC(12));
        assert_string_equal(sensor->diskstats.details[0].name, "nvme0n1");

        /* The namespace is made anew, under another number. */
        PUT("sys/block/nvme0n1/dev", "259:7\n");
        PUT("proc/diskstats", "259 0 nvme0c0n1 1 0 8 1 0 0 0 0 0 1 1\n");
        sample();
        host = sample();
        assert_true(host->n_disks == 1 && host->disks[0].use.device == DEVICE(259, 7));
}

static void count_message(UNUSED int priority, UNUSED const char *line, void *count) {
        ++*(unsigned *)count;
}

static void put_disks(unsigned count) {
        FILE *file = fdopen(openat(root_fd, "proc/diskstats", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                            "w");

        for (unsigned i = 0; i < count; i++)
                fprintf(file, "259 %u nvme%un1 1 0 8 1 0 0 0 0 0 1 1\n", i, i);
        fclose(file);
}

static void test_too_many_disks_are_reported_once(UNUSED void **state) {
        static unsigned n_messages;

        log_set_sink(count_message, &n_messages);
        put_disks(HOST_DISKS_MAX);
        assert_true(sample()->n_disks == HOST_DISKS_MAX && n_messages == 0);
        for (unsigned more = 1; more <= 3; more++) {
                put_disks(HOST_DISKS_MAX + more);
                assert_true(sample()->n_disks == HOST_DISKS_MAX && n_messages == 1);
        }
        assert_non_null(limitation_text(LIMITATION_DISKS));
        put_disks(256);
        assert_true(sample()->n_disks == 256 && !limitation_text(LIMITATION_DISKS));
        log_set_sink(NULL, NULL);
}

static void put_workload(const char *name, unsigned frame, const char *devices, unsigned operations) {
        PUT(FORMAT(CGROUPS "/%s/cgroup.events", name), "populated 1\n");
        PUT(FORMAT(CGROUPS "/%s/memory.stat", name), "anon 1048576\n");
        PUT(FORMAT(CGROUPS "/%s/cpu.stat", name), "usage_usec %u\n", 1000 * frame);
        PUT(FORMAT(CGROUPS "/%s/io.pressure", name), "some total=%u\nfull total=%u\n", 80000 * frame,
            80000 * frame);
        PUT(FORMAT(CGROUPS "/%s/io.stat", name), "%s rbytes=%u wbytes=0 rios=%u wios=0\n", devices,
            4096 * operations * frame, operations * frame);
}

/* For 3 s web stalls while the job does nearly all of the disk's requests. At 1 s the disk's clocks go back
 * to 2 ms. Returns the device on which the job is throttled, or 0. */
static Device play_flood(const char *jobs_devices, unsigned busy_msec_per_frame) {
        static Decisions decisions;
        Policy *policy = NULL;
        Device throttled = 0;

        for (unsigned frame = 1; frame <= 30; frame++) {
                unsigned clock_msec = frame < 10 ? 30 + busy_msec_per_frame * frame
                                                 : 2 + busy_msec_per_frame * (frame - 10);

                put_workload("web.service", frame, "8:0", 2);
                put_workload("job.service", frame, jobs_devices, 48);
                put_disk(50 * (uint64_t)frame, clock_msec, clock_msec);
                sample();
                policy = policy ?: policy_new(config, 1);
                sensor->frame.fired_rules =
                        sensor->tree.cgroups[tree_find(&sensor->tree, "/web.service")].membership.watched_by;
                sensor->frame.fired_usec = sensor->frame.now_usec;
                policy_step(policy, &sensor->frame, &decisions);
                for (const Claim *claim = decisions.claims; claim < decisions.claims + decisions.n_claims;
                     claim++) {
                        assert_int_equal(claim->slot, tree_find(&sensor->tree, "/job.service"));
                        throttled = claim->knob == KNOB_IO_MAX ? claim->device : throttled;
                }
        }
        policy_free(policy);
        return throttled;
}

static void test_flood_of_a_busy_disk_is_throttled(UNUSED void **state) {
        assert_int_equal(play_flood("8:0", 100), SDA);
}

static void test_idle_disk_that_is_made_again_leads_to_no_step(UNUSED void **state) {
        assert_int_equal(play_flood("8:0", 1), 0);
}

static void test_joined_line_of_io_stat_counts_for_its_last_device(UNUSED void **state) {
        assert_int_equal(play_flood("7:3 8:0", 100), SDA);
}

static void test_line_of_io_stat_may_join_hundreds_of_devices(UNUSED void **state) {
        char devices[4000];
        Text text = TEXT_IN(devices);

        for (unsigned i = 0; i < 255; i++)
                text_add(&text, "259:%u ", i);
        text_add(&text, "8:0");
        assert_int_equal(play_flood(devices, 100), SDA);
}

#define DISKSTATS_TEST(test)                                                                                 \
        cmocka_unit_test_setup_teardown(test, made_up_host_set_up, made_up_host_tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                DISKSTATS_TEST(test_busy_time_is_that_of_the_clock_that_moved_most),
                DISKSTATS_TEST(test_counter_that_falls_or_jumps_starts_afresh),
                DISKSTATS_TEST(test_long_request_may_be_counted_when_it_ends),
                DISKSTATS_TEST(test_disk_keeps_its_totals_while_others_come_and_go),
                DISKSTATS_TEST(test_volume_that_is_made_again_on_another_disk_joins_its_family),
                DISKSTATS_TEST(test_paths_of_an_nvme_disk_add_up_and_a_new_one_is_no_work),
                DISKSTATS_TEST(test_too_many_disks_are_reported_once),
                DISKSTATS_TEST(test_flood_of_a_busy_disk_is_throttled),
                DISKSTATS_TEST(test_idle_disk_that_is_made_again_leads_to_no_step),
                DISKSTATS_TEST(test_joined_line_of_io_stat_counts_for_its_last_device),
                DISKSTATS_TEST(test_line_of_io_stat_may_join_hundreds_of_devices),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
