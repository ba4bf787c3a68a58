/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "config/load.h"
#include "sense/sample_plan.h"
#include "tests/sim/sim.h"
#include "tests/unit/folder.h"

#define CHILDREN 100
#define ROOT (-1)

/* A temporary folder stands for the cgroup root, whose children are named by number. */
static char folder[32];
static Cgroupfs fs;
static Config *config;
static Tree tree;
static FdCache fd_cache;
static ProcessTimes process_times;
static const Host host = { .n_disks = 1,
                           .disks = { { .use.device = DEVICE(8, 0), .family = DEVICE(8, 0) } } };
static Slot cursor;
static uint64_t now_usec, last_full_usec, clock_usec, cpu_usec[CHILDREN];
static uint64_t reading_usec; /* how long a cgroup's reading takes */

/* In place of libc's. */
int clock_gettime(clockid_t clock, struct timespec *ret) {
        (void)clock;
        clock_usec += reading_usec / 2;
        *ret = (struct timespec){ (time_t)(clock_usec / SEC(1)), (long)(clock_usec % SEC(1) * 1000) };
        return 0;
}

static void put(int child, const char *name, const char *key, uint64_t number) {
        char path[96];

        if (child == ROOT)
                snprintf(path, sizeof(path), "%s/%s", folder, name);
        else
                snprintf(path, sizeof(path), "%s/%d/%s", folder, child, name);
        FILE *file = fopen(path, "we");
        assert_non_null(file);
        fprintf(file, "%s%" PRIu64 "\n", key, number);
        fclose(file);
}

static void resize(int child, uint64_t bytes) {
        put(child, "memory.stat", "anon ", bytes);
        put(child, "memory.current", "", bytes);
}

static void run_for(int child, uint64_t usec) {
        uint64_t total_usec = 0;

        cpu_usec[child] += usec;
        for (int i = 0; i < CHILDREN; i++)
                total_usec += cpu_usec[i];
        put(child, "cpu.stat", "usage_usec ", cpu_usec[child]);
        put(ROOT, "cpu.stat", "usage_usec ", total_usec);
}

static const Cgroup *cgroup_of(int child) {
        char path[16];

        snprintf(path, sizeof(path), "/%d", child);
        return &tree.cgroups[tree_find(&tree, path)];
}

/* Returns how many cgroups were read. */
static unsigned sample(Sampling sampling) {
        unsigned n_read = 0;

        clock_usec = now_usec = max_u64(now_usec, clock_usec) + MSEC(100);
        sample_plan_run(&(Reading){ .tree = &tree,
                                    .fd_cache = &fd_cache,
                                    .process_times = &process_times,
                                    .host = &host,
                                    .has_swap = true,
                                    .sampling = sampling,
                                    .n_possible_cpus = 16,
                                    .now_usec = now_usec,
                                    .last_full_usec = last_full_usec },
                        &cursor);
        if (sampling == SAMPLE_FULL)
                last_full_usec = now_usec;
        FOREACH_CGROUP(slot, tree.cgroups, tree.n_slots)
                n_read += tree.nodes[slot].planned_usec == now_usec && tree.nodes[slot].was_read;
        return n_read;
}

/* Until none is read just because it has run lately. */
static void settle(void) {
        for (unsigned frame = 0; frame < 25; frame++)
                sample(SAMPLE_FULL);
}

static int set_up(void **state) {
        (void)state;
        snprintf(folder, sizeof(folder), "/tmp/reliefd-plan-XXXXXX");
        assert_non_null(mkdtemp(folder));
        fs = (Cgroupfs){ .fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .mount = folder };
        for (int child = 0; child < CHILDREN; child++) {
                char name[16];

                snprintf(name, sizeof(name), "%d", child);
                assert_int_equal(mkdirat(fs.fd, name, 0700), 0);
                put(child, "cgroup.events", "populated ", 1);
                resize(child, MIB(10));
                run_for(child, SEC(1));
        }
        config = config_from_text("");
        clock_usec = now_usec = MINUTES(1);
        last_full_usec = 0;
        reading_usec = 10;
        assert_int_equal(tree_init(&tree, &fs, config), 0);
        assert_int_equal(sample(SAMPLE_FULL), CHILDREN + 1);
        return 0;
}

static int tear_down(void **state) {
        (void)state;
        fd_cache_close_unused(&fd_cache, USEC_NEVER);
        tree_deinit(&tree);
        config_free(config);
        close(fs.fd);
        return remove_folder(folder);
}

static void test_quiet_siblings_of_a_busy_cgroup_are_not_read(void **state) {
        (void)state;
        run_for(7, MSEC(50));
        sample(SAMPLE_FULL);
        for (unsigned frame = 0; frame < 50; frame++) {
                run_for(7, MSEC(50));
                assert_in_range(sample(SAMPLE_FULL), 2, CHILDREN / 5);
                assert_int_equal(cgroup_of(7)->counters[COUNTER_CPU_USEC], cpu_usec[7]);
        }
}

static void test_cgroup_that_wakes_is_read_at_once(void **state) {
        (void)state;
        run_for(7, MSEC(50));
        sample(SAMPLE_FULL);
        run_for(7, MSEC(50));
        run_for(42, MSEC(5));
        resize(42, MIB(500));
        sample(SAMPLE_SIZES);
        assert_int_equal(cgroup_of(42)->memory.private_bytes, MIB(500));
        sample(SAMPLE_FULL);
        assert_int_equal(cgroup_of(42)->counters[COUNTER_CPU_USEC], cpu_usec[42]);
}

static void test_cgroup_that_wakes_again_is_found_without_reading_the_rest(void **state) {
        (void)state;
        for (int child = 0; child < CHILDREN; child += 9) {
                run_for(child, MSEC(5));
                settle();
                run_for(child, MSEC(5));
                assert_in_range(sample(SAMPLE_FULL), 2, CHILDREN / 5);
                assert_int_equal(cgroup_of(child)->counters[COUNTER_CPU_USEC], cpu_usec[child]);
        }
}

static void test_new_cgroup_is_found_behind_newer_ones_without_reading_the_old(void **state) {
        const unsigned n_new = 2 * SMALL_FAMILY;

        (void)state;
        settle();
        /* As after a search that gave up. */
        tree.nodes[SLOT_ROOT].search_from = tree.nodes[SLOT_ROOT].first_child;
        for (unsigned i = 0; i < n_new; i++) {
                char path[32];

                snprintf(path, sizeof(path), "%u/cpu.stat", CHILDREN + i);
                write_file_at(fs.fd, path, "usage_usec 0\n");
        }
        while (tree_update(&tree))
                continue;
        put(CHILDREN, "cpu.stat", "usage_usec ", MSEC(50));
        put(ROOT, "cpu.stat", "usage_usec ", tree.nodes[SLOT_ROOT].sized_cpu_usec + MSEC(50));

        assert_in_range(sample(SAMPLE_FULL), n_new, n_new + CHILDREN / 5);
        assert_int_equal(cgroup_of(CHILDREN)->counters[COUNTER_CPU_USEC], MSEC(50));
}

static void test_cgroups_that_wake_together_are_all_read(void **state) {
        (void)state;
        for (int child = 0; child < CHILDREN; child += 9)
                run_for(child, MSEC(5));
        sample(SAMPLE_FULL);
        for (int child = 0; child < CHILDREN; child++)
                assert_int_equal(cgroup_of(child)->counters[COUNTER_CPU_USEC], cpu_usec[child]);
}

static void test_every_idle_cgroup_gets_its_turn(void **state) {
        (void)state;
        for (int child = 0; child < CHILDREN; child++)
                resize(child, MIB(2));
        for (unsigned frame = 0; frame < 50; frame++)
                sample(SAMPLE_FULL);
        for (int child = 0; child < CHILDREN; child++)
                assert_int_equal(cgroup_of(child)->memory.private_bytes, MIB(2));
}

static void test_removed_cgroup_leaves_the_plan(void **state) {
        char path[64];

        (void)state;
        snprintf(path, sizeof(path), "%s/50", folder);
        assert_int_equal(remove_folder(path), 0);
        while (tree_update(&tree))
                continue;
        tree_reap(&tree);
        run_for(7, MSEC(50));
        assert_in_range(sample(SAMPLE_FULL), 2, CHILDREN);
        assert_int_equal(cgroup_of(7)->counters[COUNTER_CPU_USEC], cpu_usec[7]);
        assert_int_equal(tree.nodes[SLOT_ROOT].n_children, CHILDREN - 1);
}

static void test_only_files_in_use_stay_open(void **state) {
        (void)state;
        assert_in_range(fd_cache.count, 1, CACHED_FDS_MAX);
        fd_cache_close_unused(&fd_cache, now_usec + 1);
        assert_int_equal(fd_cache.count, 0);
}

#define PLAN_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void test_locked_cache_is_not_taken_for_reclaimable(void **state) {
        const Memory *memory = &cgroup_of(0)->memory;

        (void)state;
        put(0, "memory.stat", "anon 500\nfile 900\ninactive_file 100\nactive_file 200\nunevictable ", 650);
        run_for(0, SEC(1));

        sample(SAMPLE_FULL);

        assert_int_equal(memory->cache_bytes, 300);
        assert_int_equal(memory->private_bytes, 1100);
        assert_int_equal(memory->locked_bytes, 650);
}

static void test_pages_on_their_way_to_swap_are_no_backlog_and_no_loss(void **state) {
        const Memory *memory = &cgroup_of(0)->memory;

        (void)state;
        put(0, "memory.stat",
            "anon 600\nfile_dirty 7\nfile_writeback 200\ninactive_anon 500\nactive_anon 400\nswapcached ",
            350);
        put(0, "memory.swap.current", "", 1350);
        run_for(0, SEC(1));

        sample(SAMPLE_FULL);

        assert_int_equal(memory->dirty_bytes, 7);
        assert_int_equal(memory->private_bytes, 600);
        assert_int_equal(memory->swap_bytes, 1300);
}

static void test_cgroup_with_a_backlog_is_read_though_it_does_not_run(void **state) {
        (void)state;
        put(7, "memory.stat", "file_writeback 4096\nfile_dirty ", MIB(100));
        run_for(7, MSEC(50));
        sample(SAMPLE_FULL);
        for (uint64_t written_bytes = MIB(10); written_bytes <= MIB(100); written_bytes += MIB(10)) {
                put(7, "memory.stat", "file_writeback 4096\nfile_dirty ", MIB(100) - written_bytes);
                put(7, "io.stat", "8:0 wbytes=", written_bytes);
                sample(SAMPLE_FULL);
                assert_int_equal(cgroup_of(7)->memory.dirty_bytes, MIB(100) - written_bytes + 4096);
                assert_int_equal(cgroup_of(7)->disks[0].bytes, written_bytes);
        }
        assert_false(tree.nodes[cgroup_of(7) - tree.cgroups].lively);
}

static uint64_t cpu_stall_usec(const char *path) {
        return tree.cgroups[tree_find(&tree, path)].counters[stall_counter(RESOURCE_CPU, STALL_SOME)];
}

static void test_cgroup_that_only_waits_is_found_and_then_followed(void **state) {
        (void)state;
        put(42, "cpu.pressure", "some total=", MSEC(10));
        put(ROOT, "cpu.pressure", "some total=", MSEC(10));
        sample(SAMPLE_FULL);
        for (uint64_t usec = MSEC(10); usec < MSEC(15); usec += 1000) {
                assert_int_equal(cpu_stall_usec("/42"), usec);
                put(42, "cpu.pressure", "some total=", usec + 1000);
                sample(SAMPLE_FULL);
        }
}

static void add_grandchildren(unsigned count) {
        for (unsigned i = 0; i < count; i++) {
                char path[32];

                snprintf(path, sizeof(path), "7/%u/cpu.stat", i);
                write_file_at(fs.fd, path, "usage_usec 0\n");
        }
        while (tree_update(&tree))
                continue;
        for (unsigned frame = 0; frame < 3; frame++)
                sample(SAMPLE_FULL);
}

static void test_wait_is_followed_up_and_down_the_tree(void **state) {
        (void)state;
        add_grandchildren(2);
        put(7, "cpu.pressure", "some total=", 1000);
        put(7, "0/cpu.pressure", "some total=", 1000);
        tree_attend(&tree, tree_find(&tree, "/7/0"));
        sample(SAMPLE_FULL);
        assert_int_equal(cpu_stall_usec("/7"), 1000);

        put(7, "cpu.pressure", "some total=", 3000);
        put(7, "1/cpu.pressure", "some total=", 2000);
        sample(SAMPLE_FULL);
        assert_int_equal(cpu_stall_usec("/7/1"), 2000);
}

static void test_child_of_a_claimed_cgroup_is_read_however_little_it_runs(void **state) {
        Node *node = &tree.nodes[tree_find(&tree, "/7")];

        (void)state;
        add_grandchildren(50);
        run_for(7, 100);
        put(7, "20/cpu.stat", "usage_usec ", 100);
        tree_attend(&tree, tree_find(&tree, "/7"));
        node->claimed = true;
        sample(SAMPLE_FULL);
        assert_int_equal(tree.cgroups[tree_find(&tree, "/7/20")].counters[COUNTER_CPU_USEC], 100);
}

static void test_child_that_does_not_run_does_not_widen_the_cpus(void **state) {
        CpuSet pinned = cpu_set_of(67, 1);

        (void)state;
        add_grandchildren(2);
        tree.cgroups[tree_find(&tree, "/7/0")].cpus = cpu_set_of(0, 128);
        tree.cgroups[tree_find(&tree, "/7/1")].cpus = pinned;
        now_usec += STALE_USEC;
        run_for(7, MSEC(50));
        put(7, "1/cpu.stat", "usage_usec ", MSEC(50));
        sample(SAMPLE_FULL);
        assert_memory_equal(&cgroup_of(7)->cpus, &pinned, sizeof(pinned));
}

static void test_search_takes_no_longer_than_the_unknown_cgroup_ran(void **state) {
        Slot last = SLOT_NONE;

        (void)state;
        settle();
        FOREACH_CHILD(child, &tree, SLOT_ROOT)
                last = child;
        int runner = (int)text_number(tree.cgroups[last].path + 1);
        reading_usec = MSEC(1);
        for (unsigned frame = 0; frame < CHILDREN / 5; frame++) {
                run_for(runner, MSEC(5));
                assert_in_range(sample(SAMPLE_FULL), 2, SMALL_FAMILY + 20);
        }
        assert_int_equal(cgroup_of(runner)->counters[COUNTER_CPU_USEC], cpu_usec[runner]);
        assert_true(tree.nodes[last].lively);
}

static void test_cgroup_that_hardly_runs_is_found_by_its_wait(void **state) {
        (void)state;
        settle();
        for (int child = 0; child < CHILDREN; child += 33) {
                run_for(child, 50);
                put(child, "io.pressure", "some total=", MSEC(80));
                put(ROOT, "io.pressure", "some total=", MSEC(80) * (child / 33 + 1));
                sample(SAMPLE_FULL);
                assert_int_equal(cgroup_of(child)->counters[stall_counter(RESOURCE_IO, STALL_SOME)],
                                 MSEC(80));
        }
}

static void test_what_was_done_unnoticed_gives_no_rate(void **state) {
        (void)state;
        settle();
        run_for(42, MSEC(50));
        tree.nodes[cgroup_of(42) - tree.cgroups].size_read_usec = now_usec;
        now_usec += MSEC(1);
        last_full_usec = now_usec;
        sample(SAMPLE_FULL);
        assert_true(cgroup_of(42)->has_jumped);

        /* From then on it is followed, though it rests between its bursts. */
        for (unsigned frame = 0; frame < 20; frame++) {
                run_for(42, frame % 5 == 4 ? MSEC(50) : 0);
                sample(SAMPLE_FULL);
                assert_false(cgroup_of(42)->has_jumped);
        }
}

static bool is_believed(const char *file, const char *key, uint64_t number) {
        put(7, file, key, number);
        run_for(7, MSEC(1));
        tree_attend(&tree, tree_find(&tree, "/7"));
        sample(SAMPLE_FULL);
        return !cgroup_of(7)->has_jumped;
}

static void test_counter_that_jumps_or_falls_is_not_believed(void **state) {
        static const struct {
                const char *file, *key;
                uint64_t step, jump;
        } cases[] = {
                { "io.pressure", "some total=", 98000, 4296967 },
                { "cpu.pressure", "some total=", MSEC(100), MSEC(200) },
                { "memory.pressure", "some total=0\nfull total=", 98000, 4296967 },
                { "memory.stat", "workingset_refault_file ", 1000000, BIT(32) },
                { "memory.stat", "workingset_refault_file 1\npgsteal ", 1000000, BIT(32) },
                { "io.stat", "8:0 rbytes=", GIB(1), BIT(50) },
                { "io.stat", "8:0 rbytes=9000000000 rios=", 1000000, BIT(32) },
        };

        (void)state;
        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                const char *file = cases[i].file, *key = cases[i].key;
                uint64_t step = cases[i].step, total = step;

                is_believed(file, key, total);
                is_believed(file, key, total);
                assert_true(is_believed(file, key, total += step));
                assert_false(is_believed(file, key, total += cases[i].jump));
                assert_true(is_believed(file, key, total += step));
                assert_false(is_believed(file, key, total - step));
                /* It is only back where it was. */
                assert_false(is_believed(file, key, total));
                assert_true(is_believed(file, key, total + step));
        }
        run_for(7, SEC(5));
        assert_false(is_believed("memory.current", "", MIB(10)));
}

static void test_jump_in_a_frame_of_sizes_shows_in_the_next_full_one(void **state) {
        (void)state;
        put(7, "memory.stat", "pgsteal ", BIT(32));
        run_for(7, MSEC(5));
        sample(SAMPLE_SIZES);
        assert_false(is_believed("memory.stat", "pgsteal ", BIT(32)));
        assert_true(is_believed("memory.stat", "pgsteal ", BIT(32)));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                PLAN_TEST(test_quiet_siblings_of_a_busy_cgroup_are_not_read),
                PLAN_TEST(test_cgroup_that_wakes_is_read_at_once),
                PLAN_TEST(test_cgroup_that_wakes_again_is_found_without_reading_the_rest),
                PLAN_TEST(test_new_cgroup_is_found_behind_newer_ones_without_reading_the_old),
                PLAN_TEST(test_cgroups_that_wake_together_are_all_read),
                PLAN_TEST(test_every_idle_cgroup_gets_its_turn),
                PLAN_TEST(test_removed_cgroup_leaves_the_plan),
                PLAN_TEST(test_pages_on_their_way_to_swap_are_no_backlog_and_no_loss),
                PLAN_TEST(test_cgroup_with_a_backlog_is_read_though_it_does_not_run),
                PLAN_TEST(test_cgroup_that_only_waits_is_found_and_then_followed),
                PLAN_TEST(test_wait_is_followed_up_and_down_the_tree),
                PLAN_TEST(test_child_of_a_claimed_cgroup_is_read_however_little_it_runs),
                PLAN_TEST(test_child_that_does_not_run_does_not_widen_the_cpus),
                PLAN_TEST(test_search_takes_no_longer_than_the_unknown_cgroup_ran),
                PLAN_TEST(test_cgroup_that_hardly_runs_is_found_by_its_wait),
                PLAN_TEST(test_what_was_done_unnoticed_gives_no_rate),
                PLAN_TEST(test_counter_that_jumps_or_falls_is_not_believed),
                PLAN_TEST(test_jump_in_a_frame_of_sizes_shows_in_the_next_full_one),
                PLAN_TEST(test_only_files_in_use_stay_open),
                PLAN_TEST(test_locked_cache_is_not_taken_for_reclaimable),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
