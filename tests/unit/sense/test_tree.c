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
#include "tests/unit/need_root.h"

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

#define POD "pod0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f"

static void test_traits_follow_from_what_a_cgroup_really_is(void **state) {
        static const struct {
                const char *path;
                uint8_t traits;
        } cases[] = {
                { "/kubepods", 0 },
                { "/kubepods/" POD, TRAIT_POD },
                { "/kubepods/" POD "/app", TRAIT_POD },
                { "/system.slice", 0 },
                { "/system.slice/kubepods-backup.service", TRAIT_SERVICE },
                { "/system.slice/kubepods-backup.service/inner.service", 0 },
                { "/system.slice/job.scope", 0 },
                { "/system.slice/user@7.service", 0 },
                { "/user.slice", 0 },
                { "/user.slice/user-runtime-dir@7.service", 0 },
                { "/tenant.slice", 0 },
                { "/tenant.slice/own.service", 0 },
                { "/tenant.slice/kubepods", 0 },
                { "/tenant.slice/kubepods/" POD, 0 },
        };
        char folder[] = "/tmp/reliefd-tree-XXXXXX";
        Tree tree;

        (void)state;
        /* Any other user's folders are a tenant's. */
        need_root();
        Config *config = config_from_text("");
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                assert_int_equal(mkdirat(fs.fd, cases[i].path + 1, 0700), 0);
        assert_int_equal(fchmodat(fs.fd, "tenant.slice", 0770, 0), 0);

        assert_int_equal(tree_init(&tree, &fs, config), 0);

        for (size_t i = 0; i < ELEMENTSOF(cases); i++)
                if (tree.cgroups[tree_find(&tree, cases[i].path)].traits != cases[i].traits)
                        fail_msg("%s has the wrong traits", cases[i].path);
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

static bool has_watchdog_after_restart(Tree *tree, bool had_one) {
        tree_set_trait(tree, tree_find(tree, "/a.service"), TRAIT_WATCHDOG, had_one);
        assert_int_equal(unlinkat(tree->fs->fd, "a.service", AT_REMOVEDIR), 0);
        tree_update(tree);
        tree_reap(tree);
        assert_int_equal(mkdirat(tree->fs->fd, "a.service", 0700), 0);
        tree_update(tree);
        return tree->cgroups[tree_find(tree, "/a.service")].traits & TRAIT_WATCHDOG;
}

static void test_restarted_service_keeps_the_last_word_on_its_watchdog(void **state) {
        char folder[] = "/tmp/reliefd-tree-XXXXXX";
        Config *config = config_from_text("");
        Tree tree;

        (void)state;
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        assert_int_equal(mkdirat(fs.fd, "a.service", 0700), 0);
        assert_int_equal(tree_init(&tree, &fs, config), 0);

        assert_true(has_watchdog_after_restart(&tree, true));
        assert_false(tree.nodes[tree_find(&tree, "/a.service")].inquired);
        assert_false(has_watchdog_after_restart(&tree, false));

        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

static void assert_traits_as_if_worked_out_anew(const Tree *tree) {
        static Cgroup anew[CGROUPS_MAX];

        assert_false(tree->inherited_is_stale);
        memcpy(anew, tree->cgroups, tree->n_slots * sizeof(Cgroup));
        inherited_traits_refresh(anew, tree->n_slots, tree->config);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                const InheritedTraits *kept = &tree->cgroups[slot].inherited, *right = &anew[slot].inherited;

                assert_int_equal(tree_find(tree, anew[slot].path), slot);
                assert_int_equal(tree_find_id(tree, anew[slot].id), slot);
                assert_int_equal(kept->target_of, right->target_of);
                assert_int_equal(kept->whole_for, right->whole_for);
                assert_int_equal(kept->allowed_actions, right->allowed_actions);
                assert_int_equal(kept->traits, right->traits);
                assert_int_equal(kept->is_leaf, right->is_leaf);
                assert_int_equal(kept->is_subdivided, right->is_subdivided);
        }
}

static void test_traits_follow_random_changes(void **state) {
        static const char *const names[] = { "job", "late", "web", "never", "gentle", "other" };
        char folder[] = "/tmp/reliefd-tree-XXXXXX", path[128];
        Config *config =
                config_from_text("[group protected]\ncgroups += web\n[group never]\ncgroups += never\n"
                                 "[group gentle]\ncgroups = gentle\nallow = throttle\n"
                                 "[rule r]\nwatch = @protected\nwhen = io some 10%/1s\n"
                                 "targets = job, late, host\nsteps = throttle, kill\n");
        unsigned seed = 1;
        Tree tree;

        (void)state;
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        assert_int_equal(tree_init(&tree, &fs, config), 0);
        for (unsigned round = 0; round < 3000; round++) {
                Slot slot = rand_r(&seed) % tree.n_slots;
                int choice = rand_r(&seed) % 10;

                if (!cgroup_is_live(&tree.cgroups[slot]))
                        slot = SLOT_ROOT;
                if (choice < 6 && strlen(tree.cgroups[slot].path) < 24) {
                        snprintf(path, sizeof(path), "./%s/%s", tree.cgroups[slot].path, names[choice]);
                        if (mkdirat(fs.fd, path, 0700) == 0 && rand_r(&seed) % 10 == 0)
                                fchmodat(fs.fd, path, 0770, 0);
                } else if (choice < 8 && slot != SLOT_ROOT) {
                        snprintf(path, sizeof(path), "%s%s", folder, tree.cgroups[slot].path);
                        assert_int_equal(remove_folder(path), 0);
                } else if (choice == 8) {
                        tree_set_trait(&tree, slot, rand_r(&seed) % 2 ? TRAIT_WATCHDOG : TRAIT_UNTOUCHABLE,
                                       rand_r(&seed) % 2);
                } else if (slot != SLOT_ROOT) {
                        tree_set_memory_controller(&tree, slot, rand_r(&seed) % 2);
                }
                while (tree_update(&tree))
                        continue;
                assert_traits_as_if_worked_out_anew(&tree);
                tree_reap(&tree);
        }
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

static unsigned count_revised(Tree *tree) {
        unsigned count = 0;

        tree->revised = (SlotSet){ 0 };
        tree_update(tree);
        FOREACH_IN_SET(slot, &tree->revised, CGROUPS_MAX)
                count++;
        return count;
}

static void test_event_leaves_the_siblings_alone(void **state) {
        char folder[] = "/tmp/reliefd-tree-XXXXXX", name[48];
        Config *config = config_from_text("[daemon]\nrole = container-host\n");
        Tree tree;

        (void)state;
        assert_non_null(mkdtemp(folder));
        Cgroupfs fs = { .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        assert_int_equal(mkdirat(fs.fd, "system.slice", 0700), 0);
        for (unsigned i = 0; i < 100; i++) {
                snprintf(name, sizeof(name), "system.slice/%u.service", i);
                assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
        }
        assert_int_equal(tree_init(&tree, &fs, config), 0);

        assert_int_equal(unlinkat(fs.fd, name, AT_REMOVEDIR), 0);
        assert_int_equal(count_revised(&tree), 1);
        assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
        assert_int_equal(count_revised(&tree), 1);

        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        assert_int_equal(remove_folder(folder), 0);
}

static void test_each_limit_that_is_passed_is_told_once(void **state) {
        (void)state;
        for (int i = 0; i < 2; i++) {
                limitation_add(LIMITATION_TABLES, "Too wide by %d.", i);
                limitation_add(LIMITATION_TABLES, "Too deep by %d.", i);
        }
        assert_string_equal(limitation_text(LIMITATION_TABLES), "Too wide by 0. Too deep by 0.");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_traits_follow_from_what_a_cgroup_really_is),
                cmocka_unit_test(test_restarted_service_keeps_the_last_word_on_its_watchdog),
                cmocka_unit_test(test_traits_follow_random_changes),
                cmocka_unit_test(test_event_leaves_the_siblings_alone),
                cmocka_unit_test(test_each_limit_that_is_passed_is_told_once),
                cmocka_unit_test(test_tenant_cannot_fill_the_table),
                cmocka_unit_test(test_cgroups_past_the_limit_are_told_of_and_left_out),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
