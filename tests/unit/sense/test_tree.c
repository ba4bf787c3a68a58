/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/limitation.h"
#include "config/load.h"
#include "sense/tree.h"
#include "tests/sim/sim.h"
#include "tests/unit/folder.h"

static void test_cgroups_past_the_limit_are_told_of_and_left_out(void **state) {
        char folder[] = "/tmp/reliefd-tree-XXXXXX", name[16];
        Config *config = config_from_text("");
        Tree tree;

        (void)state;
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        for (unsigned i = 0; i < CGROUPS_MAX + 10; i++) {
                snprintf(name, sizeof(name), "%u", i);
                assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
        }

        assert_int_equal(tree_init(&tree, &fs, config), 0);

        assert_int_equal(tree.n_slots, CGROUPS_MAX);
        /* A host with few inotify watches reaches that limit first. */
        const char *told = limitation_text(LIMITATION_TREE);
        assert_true(strstr(told, "over 16384 cgroups") || strstr(told, "max_user_watches"));
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

static void test_tenant_cannot_fill_the_table(void **state) {
        char folder[] = "/tmp/reliefd-tree-XXXXXX", name[32];
        Config *config = config_from_text("");
        Tree tree;

        (void)state;
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        assert_int_equal(mkdirat(fs.fd, "tenant", 0700), 0);
        assert_int_equal(fchmodat(fs.fd, "tenant", 0770, 0), 0);
        for (unsigned i = 0; i < TENANT_CGROUPS_MAX + 10; i++) {
                snprintf(name, sizeof(name), "tenant/%u", i);
                assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
        }

        assert_int_equal(tree_init(&tree, &fs, config), 0);

        assert_int_equal(tree.n_slots, 2 + TENANT_CGROUPS_MAX);
        assert_non_null(strstr(limitation_text(LIMITATION_TREE), "over 4096 cgroups in /tenant"));
        assert_int_equal(unlinkat(fs.fd, tree.cgroups[2].path + 1, AT_REMOVEDIR), 0);
        assert_int_equal(mkdirat(fs.fd, "tenant/new", 0700) + mkdirat(fs.fd, "other", 0700), 0);
        tree_update(&tree);
        assert_int_not_equal(tree_find(&tree, "/tenant/new"), SLOT_NONE);
        assert_int_not_equal(tree_find(&tree, "/other"), SLOT_NONE);
        limitation_clear(LIMITATION_TREE);
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_tenant_cannot_fill_the_table),
                cmocka_unit_test(test_cgroups_past_the_limit_are_told_of_and_left_out),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
