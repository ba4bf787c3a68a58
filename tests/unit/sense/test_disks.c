/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "sense/disks.h"
#include "tests/unit/folder.h"

#define MANY_DISKS 40

static Host large_host;
static uint64_t written_bytes[MANY_DISKS];
static UnlistedDisks unlisted;
static DiskUse uses[CGROUP_DISKS_MAX];

static int set_up(void **state) {
        (void)state;
        large_host.n_disks = MANY_DISKS;
        for (unsigned i = 0; i < MANY_DISKS; i++)
                large_host.disks[i] = (Disk){ .use.device = DEVICE(8, i), .family = DEVICE(8, i) };
        memset(written_bytes, 0, sizeof(written_bytes));
        memset(uses, 0, sizeof(uses));
        unlisted = (UnlistedDisks){ 0 };
        return 0;
}

static void read_cgroup(void) {
        char path[] = "/tmp/reliefd-disks-XXXXXX", text[MANY_DISKS * 40] = "";
        FdCache fd_cache = { 0 };

        assert_non_null(mkdtemp(path));
        Folder folder = { .fd_cache = &fd_cache,
                          .cgroup = &(Cgroup){ .id = 1 },
                          .fd = open(path, O_PATH | O_CLOEXEC) };
        for (unsigned i = 0; i < MANY_DISKS; i++)
                snprintf(text + strlen(text), 40, "8:%u wbytes=%" PRIu64 "\n", i, written_bytes[i]);
        write_file_at(folder.fd, "io.stat", "%s", text);
        assert_int_equal(disks_read_cgroup(&large_host, &folder, &unlisted, uses), 0);
        fd_cache_close_unused(&fd_cache, USEC_NEVER);
        folder_close(&folder);
        assert_int_equal(remove_folder(path), 0);
}

static int position_of(unsigned disk) {
        for (int i = 0; i < CGROUP_DISKS_MAX; i++)
                if (uses[i].device == DEVICE(8, disk) && uses[i].bytes == written_bytes[disk])
                        return i;
        return -1;
}

static void test_entry_keeps_its_position_when_another_disk_comes_into_use(void **state) {
        (void)state;
        written_bytes[9] = 100;
        read_cgroup();
        written_bytes[3] = 5000;
        read_cgroup();
        assert_int_equal(position_of(9), 0);
        assert_int_equal(position_of(3), 1);
}

static void test_stack_of_devices_has_one_entry_for_its_bottom(void **state) {
        (void)state;
        large_host.disks[2].family = large_host.disks[7].family = DEVICE(8, 5);
        written_bytes[2] = written_bytes[7] = 8000;
        written_bytes[5] = 7900;
        read_cgroup();
        assert_int_equal(position_of(5), 0);
        assert_int_equal(uses[1].device, 0);
}

static void test_disks_in_use_displace_idle_ones_with_larger_totals(void **state) {
        DiskUse settled[CGROUP_DISKS_MAX];

        (void)state;
        for (unsigned i = 0; i < MANY_DISKS; i++)
                written_bytes[i] = i == 4 || i == 39 ? 1 : GIB(1);
        for (unsigned frame = 0; frame < 3; frame++) {
                written_bytes[4]++, written_bytes[39]++;
                read_cgroup();
                assert_int_equal(position_of(4), 4);
        }
        assert_int_not_equal(position_of(39), -1);

        memcpy(settled, uses, sizeof(uses));
        written_bytes[39]++;
        read_cgroup();
        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                assert_int_equal(uses[i].device, settled[i].device);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test_setup(test_entry_keeps_its_position_when_another_disk_comes_into_use,
                                       set_up),
                cmocka_unit_test_setup(test_stack_of_devices_has_one_entry_for_its_bottom, set_up),
                cmocka_unit_test_setup(test_disks_in_use_displace_idle_ones_with_larger_totals, set_up),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
