/* SPDX-License-Identifier: MIT */

/* The findings that the guest cannot be made to show, from a made-up /proc and /sys. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/made_up_host.h"
#include "tools/reliefctl/diagnose/triage.h"

#define IDLE_CPUS "cpu  0 0 0 0 0 0 0 0\ncpu0 0 0 0 0 0 0 0 0\ncpu1 0 0 0 0 0 0 0 0\n"
#define INTERFACES "Inter-| Receive\n face |bytes packets\n"

static Survey before;
static json_t *diagnosis;

static void put(const char *name, const char *text) {
        PUT(name, "%s", text);
}

static void put_process(int pid, const char *name, char state, const char *wchan) {
        put(FORMAT("proc/%d/stat", pid),
            FORMAT("%d (%s) %c 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 5 0 9\n", pid, name, state));
        put(FORMAT("proc/%d/wchan", pid), wchan);
        put(FORMAT("proc/%d/cgroup", pid), "0::/system.slice/app.service\n");
}

static void look(void) {
        put("proc/uptime", "9000.00 0\n");
        start_sensor("");
        survey_init_first(&before, sensor);
}

/* A second later. Returns the ids of the findings, worst first. */
static const char *look_again(void) {
        static char ids[256];
        _cleanup_(survey_deinit) Survey after;
        Text text = TEXT_IN(ids);
        const json_t *finding;
        size_t i;

        put("proc/uptime", "9001.00 0\n");
        fake_clock_usec = before.files_usec + SEC(1);
        survey_init_second(&after, sensor);
        json_decref(diagnosis);
        diagnosis = triage_run(&before, &after);
        json_array_foreach(json_object_get(diagnosis, "findings"), i, finding)
                text_add(&text, "%s%s", i > 0 ? " " : "", string_at(finding, "id"));
        return ids;
}

static const json_t *worst(void) {
        return json_array_get(json_object_get(diagnosis, "findings"), 0);
}

static int set_up(void **state) {
        made_up_host_set_up(state);
        put("proc/stat", IDLE_CPUS);
        return 0;
}

static int tear_down(void **state) {
        survey_deinit(&before);
        json_decref(diagnosis);
        diagnosis = NULL;
        return made_up_host_tear_down(state);
}

static void test_host_with_no_pressure_or_cgroups_has_no_findings(UNUSED void **state) {
        look();
        assert_string_equal(look_again(), "");
        assert_true(json_is_null(json_object_get(diagnosis, "pressure")));
}

static void test_steal(UNUSED void **state) {
        look();
        put("proc/stat", "cpu  60 0 0 130 0 0 0 10\ncpu0 30 0 0 65 0 0 0 5\ncpu1 30 0 0 65 0 0 0 5\n");
        assert_string_equal(look_again(), "");
        put("proc/stat", "cpu  60 0 0 60 0 0 0 80\ncpu0 30 0 0 30 0 0 0 40\ncpu1 30 0 0 30 0 0 0 40\n");
        assert_string_equal(look_again(), "cpu-steal");
        assert_string_equal(string_at(worst(), "evidence"), "40% of the time was stolen.");
}

static void test_softirq_on_one_cpu(UNUSED void **state) {
        look();
        put("proc/stat", "cpu  0 0 0 130 0 0 70 0\ncpu0 0 0 0 100 0 0 0 0\ncpu1 0 0 0 30 0 0 70 0\n");
        assert_string_equal(look_again(), "cpu-softirq");
        assert_non_null(strstr(string_at(worst(), "evidence"), "70% of CPU 1"));
}

static void test_network_file_system_with_a_hostile_name(UNUSED void **state) {
        put_process(70000001, "a) R \033[2J\377", 'D', "folio_wait_bit_common");
        put("proc/70000001/stack", "[<0>] folio_wait_bit_common\n[<0>] nfs_file_read\n");
        look();
        assert_string_equal(look_again(), "blocked-on-network-fs");
        assert_string_equal(string_at(worst(), "workload"), "/system.slice/app.service");
        assert_string_equal(string_at(json_object_get(worst(), "process"), "name"), "a) R \\x1b[2J\\xff");
}

static void test_tasks_must_be_blocked_at_both_looks(UNUSED void **state) {
        put_process(70000001, "app", 'S', "0");
        look();
        put_process(70000001, "app", 'D', "rpc_wait_bit_killable");
        assert_string_equal(look_again(), "");
}

static void test_kernfs_and_a_hidden_wait_are_not_misread(UNUSED void **state) {
        put_process(70000001, "app", 'D', "kernfs_fop_write_iter");
        put_process(70000002, "app", 'D', "0");
        put_process(70000003, "app", 'D', "0");
        look();
        assert_string_equal(look_again(), "");
        assert_int_equal(
                integer_at(json_object_get(json_object_get(diagnosis, "tasks"), "blocked"), "hidden"), 2);
}

static void test_past_of_a_cgroup_that_was_empty_is_not_its_present(UNUSED void **state) {
        put("sys/fs/cgroup/cgroup.controllers", "cpu\n");
        put("sys/fs/cgroup/timers.slice/cgroup.events", "populated 0\n");
        put("sys/fs/cgroup/timers.slice/cpu.stat", "usage_usec 9\nnr_periods 900\nnr_throttled 800\n");
        look();
        put("sys/fs/cgroup/timers.slice/cgroup.events", "populated 1\n");
        assert_string_equal(look_again(), "");
        put("sys/fs/cgroup/timers.slice/cpu.stat", "usage_usec 9\nnr_periods 910\nnr_throttled 809\n");
        assert_string_equal(look_again(), "cpu-quota");
}

static void test_blocked_on_memory(UNUSED void **state) {
        put_process(70000001, "app", 'D', "reclaim_throttle");
        put_process(70000002, "app", 'D', "mem_cgroup_handle_over_high");
        look();
        assert_string_equal(look_again(), "blocked-on-memory");
}

static void test_slow_disk_but_not_its_partition_or_a_fast_busy_one(UNUSED void **state) {
        put("sys/dev/block/8:1/partition", "1\n");
        put("proc/diskstats",
            "8 0 sda 1 0 0 0 0 0 0 0 0 0 0\n8 1 sda1 1 0 0 0 0 0 0 0 0 0 0\n259 0 nvme0n1 1 0 0 0 0 0 0 0 0 0 0\n");
        look();
        put("proc/diskstats",
            "8 0 sda 5 0 32 480 0 0 0 0 0 480 480\n8 1 sda1 5 0 32 480 0 0 0 0 0 480 480\n259 0 nvme0n1 9000 0 72000 900 0 0 0 0 1 990 900\n");
        assert_string_equal(look_again(), "disk-slow");
        assert_string_equal(string_at(worst(), "title"), "Disk sda is slow");
        assert_non_null(strstr(string_at(worst(), "evidence"), "120 ms"));
}

static void test_disk_is_blamed_on_many_small_reads_before_a_few_large_ones(UNUSED void **state) {
        put_process(70000001, "web", 'S', "0");
        put_process(70000002, "flood", 'S', "0");
        put_process(70000003, "make", 'S', "0");
        put("proc/70000002/cgroup", "0::/batch.slice/job.service\n");
        put("proc/diskstats", "8 0 sda 1 0 0 0 0 0 0 0 0 0 0\n");
        look();
        put("proc/70000001/io", "syscr: 20\nread_bytes: 2621440\n");
        put("proc/70000002/io", "syscr: 480\nread_bytes: 1966080\n");
        put("proc/70000003/stat", "70000003 (make) S 1 1 1 0 -1 0 0 777 0 0 0 0 0 0 20 0 1 0 5 0 9\n");
        put("proc/70000003/io", "syscr: 90000\nread_bytes: 9000000000\n"); /* of a child that it has reaped */
        put("proc/diskstats", "8 0 sda 501 0 8960 32000 0 0 0 0 32 1000 32000\n");
        assert_string_equal(look_again(), "disk-saturated");
        assert_string_equal(string_at(worst(), "workload"), "/batch.slice/job.service");
}

static void test_zfs_cache_is_at_hand(UNUSED void **state) {
        put_meminfo(GIB(64), GIB(2), "");
        put_arc(GIB(42), GIB(2));
        look();
        assert_string_equal(look_again(), "");
        put_arc(GIB(2), GIB(2));
        assert_string_equal(look_again(), "memory-low");
        assert_string_equal(string_at(worst(), "severity"), "critical");
}

static void test_container_is_low_on_a_host_that_is_not(UNUSED void **state) {
        put(CGROUPS "/cgroup.events", "populated 1\n");
        put(CGROUPS "/memory.max", "1073741824\n");
        put(CGROUPS "/memory.current", "1063256064\n");
        put(CGROUPS "/memory.stat", "anon 1063256064\n");
        look();
        assert_string_equal(look_again(), "memory-low");
        assert_string_equal(string_at(worst(), "scope"), "container");
}

static void test_disk_whose_counters_jump_is_not_busy(UNUSED void **state) {
        put("proc/diskstats", "8 0 sda 1 0 0 0 0 0 0 0 0 0 0\n");
        look();
        put("proc/diskstats", "8 0 sda 5 0 32 4294967 0 0 0 0 0 4294967 4294967\n");
        assert_string_equal(look_again(), "");
}

static void put_workload(const char *name, const char *io_stat) {
        put(FORMAT(CGROUPS "/%s/cgroup.events", name), "populated 1\n");
        put(FORMAT(CGROUPS "/%s/cpu.stat", name), "usage_usec 9\n");
        put(FORMAT(CGROUPS "/%s/io.stat", name), io_stat);
}

static void test_disk_is_blamed_on_the_last_device_of_a_joined_line(UNUSED void **state) {
        put_workload("job.service", "7:3 8:0 rbytes=512 wbytes=0 rios=1 wios=0\n");
        put("proc/diskstats", "8 0 sda 1 0 1 0 0 0 0 0 0 0 0\n");
        look();
        put_workload("job.service", "7:3 8:0 rbytes=58982400 wbytes=0 rios=900 wios=0\n");
        put("proc/diskstats", "8 0 sda 900 0 115200 32000 0 0 0 0 32 1000 32000\n");
        assert_string_equal(look_again(), "disk-saturated");
        assert_string_equal(string_at(worst(), "workload"), "/job.service");
}

static void test_memory_limit_is_found_without_pressure_files(UNUSED void **state) {
        put_workload("job.service", "");
        put(CGROUPS "/job.service/memory.events.local", "high 0\nmax 70\n");
        look();
        assert_string_equal(look_again(), "");
        put(CGROUPS "/job.service/memory.events.local", "high 0\nmax 90\n");
        assert_string_equal(look_again(), "memory-limit");
}

static void test_interface_and_softnet_drops(UNUSED void **state) {
        put("proc/net/dev", INTERFACES "  eth0: 0 0 0 900 0 0 0 0 0 0 0 0 0 0 0 0\n");
        put("proc/net/softnet_stat", "000000ff 00000009 00000000\n");
        look();
        put("proc/net/dev", INTERFACES "  eth0: 9000 100 0 901 0 0 0 0 0 0 0 0 0 0 0 0\n");
        assert_string_equal(look_again(), "");
        put("proc/net/dev", INTERFACES "  eth0: 9000 100 0 940 0 0 0 0 0 0 7 0 0 0 0 0\n");
        put("proc/net/softnet_stat", "000001ff 00000019 00000000\n");
        assert_string_equal(look_again(), "softnet-drops interface-drops");
        assert_non_null(strstr(string_at(worst(), "evidence"), "16 a second"));
}

static void test_retransmits_count_as_a_share(UNUSED void **state) {
        put("proc/net/snmp", "Ip: A\nIp: 1\nTcp: MaxConn OutSegs RetransSegs\nTcp: -1 0 0\n");
        look();
        put("proc/net/snmp", "Ip: A\nIp: 1\nTcp: MaxConn OutSegs RetransSegs\nTcp: -1 100000 50\n");
        assert_string_equal(look_again(), "");
        put("proc/net/snmp", "Ip: A\nIp: 1\nTcp: MaxConn OutSegs RetransSegs\nTcp: -1 1000 50\n");
        assert_string_equal(look_again(), "tcp-retransmits");
}

static void test_full_tables_worst_first(UNUSED void **state) {
        put("proc/sys/net/netfilter/nf_conntrack_max", "1000\n");
        put("proc/sys/net/netfilter/nf_conntrack_count", "500\n");
        put("proc/sys/fs/file-nr", "2000\t0\t9223372036854775807\n");
        look();
        assert_string_equal(look_again(), "");
        put("proc/sys/net/netfilter/nf_conntrack_count", "920\n");
        put("proc/sys/fs/file-nr", "2000\t0\t2000\n");
        assert_string_equal(look_again(), "descriptors-full conntrack-full");
}

static void test_old_oom_kill_is_only_a_notice(UNUSED void **state) {
        put("proc/vmstat", "oom_kill 1\n");
        put("dev/kmsg",
            "6,7,60000000,-;oom-kill:constraint=CONSTRAINT_NONE,global_oom,task_memcg=/a.service,task=b,pid=3,uid=0\n");
        look();
        assert_string_equal(look_again(), "oom-kill");
        assert_string_equal(string_at(worst(), "severity"), "notice");
        assert_string_equal(string_at(worst(), "workload"), "/a.service");
}

#define TRIAGE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                TRIAGE_TEST(test_host_with_no_pressure_or_cgroups_has_no_findings),
                TRIAGE_TEST(test_steal),
                TRIAGE_TEST(test_softirq_on_one_cpu),
                TRIAGE_TEST(test_network_file_system_with_a_hostile_name),
                TRIAGE_TEST(test_tasks_must_be_blocked_at_both_looks),
                TRIAGE_TEST(test_kernfs_and_a_hidden_wait_are_not_misread),
                TRIAGE_TEST(test_past_of_a_cgroup_that_was_empty_is_not_its_present),
                TRIAGE_TEST(test_blocked_on_memory),
                TRIAGE_TEST(test_slow_disk_but_not_its_partition_or_a_fast_busy_one),
                TRIAGE_TEST(test_disk_is_blamed_on_many_small_reads_before_a_few_large_ones),
                TRIAGE_TEST(test_zfs_cache_is_at_hand),
                TRIAGE_TEST(test_container_is_low_on_a_host_that_is_not),
                TRIAGE_TEST(test_disk_whose_counters_jump_is_not_busy),
                TRIAGE_TEST(test_disk_is_blamed_on_the_last_device_of_a_joined_line),
                TRIAGE_TEST(test_memory_limit_is_found_without_pressure_files),
                TRIAGE_TEST(test_interface_and_softnet_drops),
                TRIAGE_TEST(test_retransmits_count_as_a_share),
                TRIAGE_TEST(test_full_tables_worst_first),
                TRIAGE_TEST(test_old_oom_kill_is_only_a_notice),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
