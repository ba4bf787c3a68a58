/* SPDX-License-Identifier: MIT */

/* Who is given triggers. A plain folder stands for the cgroups, so none is really armed. */

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"
#include "config/load.h"
#include "sense/triggers.h"
#include "tests/unit/folder.h"

#define RULE(percent) "[rule r]\nwatch = *.job\nwhen = io some " percent "%/1s\n"

static char folder[32];
static Cgroupfs fs;
static Config *config;
static Tree tree;
static Worker worker;
static Triggers triggers;

static Config *load(const char *text) {
        char path[64];

        snprintf(path, sizeof(path), "%s/reliefd.ini", folder);
        write_file_at(fs.fd, "reliefd.ini", "%s", text);
        return config_load(&(ConfigSource){ .path = path }, stderr);
}

static void refresh(void) {
        while (tree_update(&tree))
                continue;
        tree_refresh_inherited(&tree);
        triggers_refresh(&triggers);
        tree.revised = (SlotSet){ 0 };
        tree_reap(&tree);
        while (triggers_are_arming(&triggers))
                worker_collect(&worker);
}

static void add_jobs(unsigned first, unsigned count) {
        for (unsigned i = first; i < first + count; i++) {
                char name[16];

                snprintf(name, sizeof(name), "%u.job", i);
                assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
        }
        refresh();
}

/* With NULL, of any cgroup but the root. */
static unsigned count_triggers(const char *path, uint64_t threshold_usec) {
        unsigned count = 0;

        for (const Trigger *trigger = triggers.table; trigger < triggers.table + triggers.n_used; trigger++)
                count += trigger->owner && trigger->rules != 0 &&
                         trigger->condition.threshold_usec == threshold_usec &&
                         (path ? strcmp(trigger->path, path) == 0 : trigger->slot != SLOT_ROOT);
        return count;
}

static int set_up(void **state) {
        (void)state;
        snprintf(folder, sizeof(folder), "/tmp/reliefd-triggers-XXXXXX");
        assert_non_null(mkdtemp(folder));
        fs = (Cgroupfs){ .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        config = load(RULE("17"));
        assert_int_equal(tree_init(&tree, &fs, config), 0);
        assert_int_equal(worker_start(&worker, "arming"), 0);
        triggers = (Triggers){ .worker = &worker, .poller_fd = -1, .tree = &tree };
        limitation_clear(LIMITATION_WATCH_COUNT);
        add_jobs(0, WATCHED_CGROUPS_MAX);
        return 0;
}

static int tear_down(void **state) {
        (void)state;
        assert_int_equal(worker_stop(&worker, SEC(30)), 0);
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        return remove_folder(folder);
}

static void test_host_stands_in_until_there_is_room(void **state) {
        (void)state;
        assert_int_equal(count_triggers("/", MSEC(170)), 0);
        assert_null(limitation_text(LIMITATION_WATCH_COUNT));

        add_jobs(1000, 1);
        assert_int_equal(count_triggers("/1000.job", MSEC(170)), 0);
        assert_int_equal(count_triggers("/", MSEC(170)), 1);
        assert_non_null(limitation_text(LIMITATION_WATCH_COUNT));

        assert_int_equal(unlinkat(fs.fd, "7.job", AT_REMOVEDIR), 0);
        refresh();
        assert_int_equal(count_triggers("/7.job", MSEC(170)), 0);
        assert_int_equal(count_triggers("/1000.job", MSEC(170)), 1);
        assert_int_equal(count_triggers("/", MSEC(170)), 0);
}

static void test_one_that_runs_takes_the_place_of_one_that_sleeps(void **state) {
        (void)state;
        add_jobs(1000, 1);
        Slot runner = tree_find(&tree, "/1000.job"), sleeper = tree_find(&tree, "/7.job");
        FOREACH_CGROUP(slot, tree.cgroups, tree.n_slots)
                tree.nodes[slot].runnable_usec = clock_now_usec();
        tree.cgroups[runner].born_usec = 0;
        tree.nodes[runner].lively = true;
        tree_attend(&tree, runner);
        triggers_follow_activity(&triggers);
        assert_int_equal(count_triggers("/1000.job", MSEC(170)), 0);

        tree.nodes[sleeper].runnable_usec = 0;
        triggers_follow_activity(&triggers);
        refresh();
        assert_int_equal(count_triggers("/1000.job", MSEC(170)), 1);
        assert_int_equal(count_triggers("/7.job", MSEC(170)), 0);
        assert_int_equal(count_triggers("/", MSEC(170)), 1);
}

static void test_reload_replaces_a_full_table(void **state) {
        (void)state;
        for (unsigned i = 0; i < 2; i++) {
                Config *old = config;

                config = load(i == 0 ? RULE("1") "when += io some 2%/1s, io some 3%/1s, io some 4%/1s"
                                     : RULE("5") "when += io some 6%/1s, io some 7%/1s, io some 8%/1s");
                tree_set_config(&tree, config);
                config_free(old);
                refresh();
                for (unsigned percent = 1; percent <= 8; percent++)
                        assert_int_equal(count_triggers(NULL, MSEC(10) * percent),
                                         (percent - 1) / 4 == i ? WATCHED_CGROUPS_MAX : 0);
        }
        assert_null(limitation_text(LIMITATION_WATCH_COUNT));
}

#define TRIGGERS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                TRIGGERS_TEST(test_host_stands_in_until_there_is_room),
                TRIGGERS_TEST(test_one_that_runs_takes_the_place_of_one_that_sleeps),
                TRIGGERS_TEST(test_reload_replaces_a_full_table),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
