/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/file.h"
#include "daemon/learnt_file.h"
#include "tests/unit/folder.h"

static const char *version_1_path;
static LearntFigures figures, again;

static int enter_folder(void **state) {
        char *folder = *state = strdup("/tmp/reliefd-learnt.XXXXXX");

        if (!mkdtemp(folder) || chdir(folder) < 0)
                return -1;
        write_file_at(AT_FDCWD, "block/nvme1n1/dev", "259:3\n");
        write_file_at(AT_FDCWD, "block/nvme1n1/wwid", "eui.0025388b91b0c5a1\n");
        write_file_at(AT_FDCWD, "block/vda/dev", "254:0\n");
        return 0;
}

static int leave_folder(void **state) {
        int r = remove_folder(*state);

        free(*state);
        return r;
}

static int read_text(const char *text) {
        write_file_at(AT_FDCWD, "state/" LEARNT_NAME, "%s", text);
        return learnt_file_read("state", "block", &figures);
}

static void read_version_1(void) {
        char text[1024];

        assert_true(file_read(AT_FDCWD, version_1_path, text, sizeof(text)) > 0);
        assert_int_equal(read_text(text), 0);
}

static void test_version_1_opens_whole(void **state) {
        (void)state;
        read_version_1();
        assert_int_equal(figures.n_disks, 1);
        assert_int_equal(figures.disks[0].device, DEVICE(259, 3));
        assert_memory_equal(&figures.disks[0].rates, (&(Limit){ 0, 500, 40000000, 0 }), sizeof(Limit));
        assert_int_equal(figures.n_sizes, 2);
        assert_string_equal(figures.sizes[1].workload, "container:db");
        assert_int_equal(figures.sizes[1].bytes, MIB(100));
}

static void test_disk_is_found_under_a_new_name_and_number(void **state) {
        (void)state;
        read_version_1();
        figures.disks[figures.n_disks++] = (DiskCapacity){ DEVICE(254, 0), { .amount = 7 } };
        assert_int_equal(learnt_file_write("new", "block", &figures), 0);

        assert_int_equal(rename("block/nvme1n1", "block/nvme0n1"), 0);
        write_file_at(AT_FDCWD, "block/nvme0n1/dev", "259:0\n");
        write_file_at(AT_FDCWD, "block/vda/serial", "another\n");
        assert_int_equal(learnt_file_read("new", "block", &again), 0);
        assert_int_equal(again.n_disks, 1);
        assert_int_equal(again.disks[0].device, DEVICE(259, 0));
        assert_int_equal(again.disks[0].rates.write_amount, 40000000);
        assert_int_equal(again.n_sizes, 2);
}

static void test_bad_file_gives_nothing(void **state) {
        (void)state;
        assert_int_equal(learnt_file_read("state", "block", &figures), -ENOENT);
        assert_int_equal(read_text("{\"version\": 2}"), -EPROTONOSUPPORT);
        assert_int_equal(read_text("{\"version\": 1, \"dis"), -EBADMSG);
        assert_int_equal(read_text("{\"version\": 1, \"disks\": [{\"id\": \"vda\"}]}"), -EBADMSG);
        assert_int_equal(read_text("{\"version\": 1, \"working_set_bytes\": {\"/a\": 1, \"/b\": -1}}"),
                         -EBADMSG);
        assert_int_equal(figures.n_disks + figures.n_sizes, 0);
}

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(int argc, char *argv[]) {
        const struct CMUnitTest tests[] = {
                FOLDER_TEST(test_version_1_opens_whole),
                FOLDER_TEST(test_disk_is_found_under_a_new_name_and_number),
                FOLDER_TEST(test_bad_file_gives_nothing),
        };

        version_1_path = argv[argc - 1];
        return cmocka_run_group_tests(tests, NULL, NULL);
}
