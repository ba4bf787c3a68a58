/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/cleanup.h"
#include "common/base/limitation.h"
#include "sense/host.h"
#include "sense/numa.h"
#include "tests/unit/folder.h"

/* A temporary folder stands for the root of the file system. */
static char folder[32];
static int root_fd;
static HostFiles files;
static Host host;

static void put_cpu_stall(unsigned usec) {
        write_file_at(root_fd, "proc/pressure/cpu", "some avg10=0.00 total=%u\nfull avg10=0.00 total=0\n",
                      usec);
}

static int set_up(void **state) {
        (void)state;
        snprintf(folder, sizeof(folder), "/tmp/reliefd-host-XXXXXX");
        assert_non_null(mkdtemp(folder));
        root_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        put_cpu_stall(100);
        host_files_init(&files, root_fd);
        files.reads_hide_triggers = false;
        host = (Host){ .ram_bytes = GIB(50) };
        return 0;
}

static int tear_down(void **state) {
        (void)state;
        host_files_close(&files);
        close(root_fd);
        return remove_folder(folder);
}

static void test_reserve_is_the_kernels_up_to_a_fiftieth_of_ram(void **state) {
        (void)state;
        write_file_at(root_fd, "proc/sys/vm/min_free_kbytes", "65536\n");
        host_sample(&files, &host, SAMPLE_HEADROOM, SEC(1));
        assert_int_equal(host.reserve_bytes, MIB(64));

        write_file_at(root_fd, "proc/sys/vm/min_free_kbytes", "1024\n");
        host.ram_bytes = MIB(500);
        host_sample(&files, &host, SAMPLE_HEADROOM, SEC(2));
        assert_int_equal(host.reserve_bytes, MIB(10));
        host_sample(&files, &host, SAMPLE_HEADROOM, MINUTES(2));
        assert_int_equal(host.reserve_bytes, MIB(1));
}

static void test_cpu_stall_is_read_twice_a_second(void **state) {
        (void)state;
        host_sample(&files, &host, SAMPLE_HEADROOM, MSEC(1000));
        put_cpu_stall(200);
        host_sample(&files, &host, SAMPLE_HEADROOM, MSEC(1300));
        assert_int_equal(host.cpu_stall_usec, 100);
        host_sample(&files, &host, SAMPLE_HEADROOM, MSEC(1500));
        assert_int_equal(host.cpu_stall_usec, 200);
}

static void test_only_a_full_sample_risks_hiding_a_trigger(void **state) {
        (void)state;
        files.reads_hide_triggers = true;
        host_sample(&files, &host, SAMPLE_SIZES, SEC(1));
        assert_int_equal(host.cpu_stall_usec, 0);
        host_sample(&files, &host, SAMPLE_FULL, SEC(2));
        assert_int_equal(host.cpu_stall_usec, 100);
}

static void test_full_sample_counts_reclaim_compaction_and_nfs_calls(void **state) {
        (void)state;
        write_file_at(
                root_fd, "proc/vmstat",
                "allocstall_normal 1\npgsteal_kswapd 5\npgsteal_direct 2\npgscan_kswapd 90\npgsteal_file 70\ncompact_stall 11\ncompact_fail 3\n");
        write_file_at(root_fd, "proc/1/net/rpc/nfs", "net 0 0 0 0\nrpc 4321 2 4400\nproc3 22 0 7\n");
        host_sample(&files, &host, SAMPLE_FULL, SEC(1));
        assert_int_equal(host.reclaimed_bytes, 7 * (uint64_t)getpagesize());
        assert_int_equal(host.compaction_stalls, 11);
        assert_int_equal(host.remote_requests, 4321);
}

static void test_reclaim_at_a_cgroups_limit_is_not_the_hosts(void **state) {
        (void)state;
        write_file_at(root_fd, "proc/vmstat",
                      "allocstall_normal 0\nallocstall_movable 0\npgsteal_direct 500\n");
        host_sample(&files, &host, SAMPLE_FULL, SEC(1));
        assert_int_equal(host.reclaimed_bytes, 0);

        write_file_at(root_fd, "proc/vmstat",
                      "allocstall_normal 0\nallocstall_movable 2\npgsteal_direct 564\n");
        host_sample(&files, &host, SAMPLE_FULL, SEC(2));
        assert_int_equal(host.reclaimed_bytes, 64 * (uint64_t)getpagesize());
}

#define ZONE(node, name, high, managed, protection)                                                          \
        "Node " #node ", zone " name "\n  pages free 1\n        high     " #high                             \
        "\n        managed  " #managed "\n        protection: (0, " #protection                              \
        ", 0)\n  pagesets\n    cpu: 0\n              high:  99999\n"

static uint64_t full_nodes(const char *with_memory, unsigned free_pages_0, unsigned free_pages_2) {
        unsigned page_kib = (unsigned)getpagesize() / 1024;
        Numa numa;

        write_file_at(root_fd, "proc/zoneinfo",
                      ZONE(0, "DMA32", 100, 10000, 2000) ZONE(0, "Normal", 900, 90000, 0)
                              ZONE(1, "Normal", 0, 0, 0) ZONE(2, "Normal", 1000, 100000, 0));
        write_file_at(root_fd, "sys/devices/system/node/has_memory", "%s\n", with_memory);
        write_file_at(root_fd, "sys/devices/system/node/node0/meminfo", "Node 0 MemFree:  %u kB\n",
                      free_pages_0 * page_kib);
        write_file_at(root_fd, "sys/devices/system/node/node1/meminfo", "Node 1 MemFree:  0 kB\n");
        write_file_at(root_fd, "sys/devices/system/node/node2/meminfo", "Node 2 MemFree:  %u kB\n",
                      free_pages_2 * page_kib);
        numa_init(&numa, root_fd);
        return numa_find_full_nodes(&numa, SEC(1));
}

static void test_node_is_full_only_beside_one_with_plenty(void **state) {
        (void)state;
        assert_int_equal(full_nodes("0,2", 3000, 50000), BIT(0));
        assert_int_equal(full_nodes("0,2", 50000, 1000), BIT(2));
        assert_int_equal(full_nodes("0,2", 50000, 3000), 0);
        assert_int_equal(full_nodes("0,2", 3000, 5000), 0);
        assert_int_equal(full_nodes("0", 3000, 50000), 0);
}

static void test_nodes_past_the_table_are_reported(void **state) {
        (void)state;
        full_nodes("0-63", 3000, 50000);
        assert_null(limitation_text(LIMITATION_NUMA_NODES));
        assert_int_equal(full_nodes("0,2,250-255", 3000, 50000), BIT(0));
        assert_non_null(limitation_text(LIMITATION_NUMA_NODES));
}

static void test_cgroup_is_on_the_nodes_that_hold_a_real_part_of_it(void **state) {
        FdCache fd_cache = { 0 };

        (void)state;
        write_file_at(root_fd, "memory.numa_stat",
                      "anon N0=10 N1=9000 N3=0\nfile N0=20 N1=0 N3=4000\nkernel_stack N0=9000 N1=0 N3=0\n");
        assert_int_equal(numa_read_cgroup_nodes(&(Folder){
                                 .fd_cache = &fd_cache, .cgroup = &(Cgroup){ .id = 1 }, .fd = root_fd }),
                         BIT(1) | BIT(3));
        fd_cache_close_unused(&fd_cache, USEC_NEVER);
}

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                HOST_TEST(test_reserve_is_the_kernels_up_to_a_fiftieth_of_ram),
                HOST_TEST(test_cpu_stall_is_read_twice_a_second),
                HOST_TEST(test_only_a_full_sample_risks_hiding_a_trigger),
                HOST_TEST(test_full_sample_counts_reclaim_compaction_and_nfs_calls),
                HOST_TEST(test_reclaim_at_a_cgroups_limit_is_not_the_hosts),
                HOST_TEST(test_node_is_full_only_beside_one_with_plenty),
                HOST_TEST(test_nodes_past_the_table_are_reported),
                HOST_TEST(test_cgroup_is_on_the_nodes_that_hold_a_real_part_of_it),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
