/* SPDX-License-Identifier: MIT */
#include "common/model/frame.h"
#include "tests/unit/config/fixture.h"

enum {
        ROOT,
        JOBS,
        JOB_A,
        A_ONE,
        A_TWO,
        JOB_B,
        WEB,
        N_SLOTS
};

static Cgroup *tree;
static const Config *config;

static void plant(const char *targets, const char *groups) {
        static const struct {
                const char *path;
                Slot parent;
        } shape[N_SLOTS] = {
                { "/", SLOT_NONE },       { "/jobs", ROOT },   { "/jobs/a", JOBS }, { "/jobs/a/one", JOB_A },
                { "/jobs/a/two", JOB_A }, { "/jobs/b", JOBS }, { "/web", ROOT },
        };

        config = load(formatted(BARE RULE("r") "targets = %s\n%s", targets, groups));
        tree = scratch(N_SLOTS * sizeof(*tree));
        for (Slot slot = 0; slot < N_SLOTS; slot++)
                tree[slot] = (Cgroup){
                        .id = slot + 1,
                        .path = shape[slot].path,
                        .parent = shape[slot].parent,
                        .has_memory_controller = true,
                        .membership = membership_of(config, shape[slot].path, NULL, 0),
                };
}

static const char *workloads(void) {
        const char *text = "";

        inherited_traits_refresh(tree, N_SLOTS, config);
        FOREACH_CGROUP(slot, tree, N_SLOTS)
                if (tree[slot].inherited.target_of)
                        text = formatted("%s%s ", text, tree[slot].path);
        return text;
}

static void test_each_match_is_one_workload(void **state) {
        (void)state;
        plant("jobs/*", "");
        assert_string_equal(workloads(), "/jobs/a /jobs/b ");
        plant("jobs", "");
        assert_string_equal(workloads(), "/jobs ");
}

static void test_a_match_is_split_around_what_it_may_not_touch(void **state) {
        (void)state;
        plant("jobs", "[group never]\ncgroups = one\n");
        assert_string_equal(workloads(), "/jobs/a/two /jobs/b ");
        plant("jobs", "[group protected]\ncgroups = one\n");
        assert_string_equal(workloads(), "/jobs/a/two /jobs/b ");
        plant("@batch", "[group batch]\ncgroups = jobs\nexclude = b\n");
        assert_string_equal(workloads(), "/jobs/a ");
}

static void test_an_untouchable_cgroup_shields_those_above_and_below(void **state) {
        (void)state;
        plant("jobs/**, jobs", "");
        tree[JOB_A].traits = TRAIT_UNTOUCHABLE;
        assert_string_equal(workloads(), "/jobs/b ");
}

static void test_pid_1_in_the_root_shields_nothing_else(void **state) {
        (void)state;
        plant("jobs", "");
        tree[ROOT].traits = TRAIT_UNTOUCHABLE;
        assert_string_equal(workloads(), "/jobs ");
}

static void test_host_offers_the_finest_cgroups_with_known_memory(void **state) {
        (void)state;
        plant("host", "[group protected]\ncgroups = web\n");
        assert_string_equal(workloads(), "/jobs/a/one /jobs/a/two /jobs/b ");
        tree[A_ONE].has_memory_controller = tree[A_TWO].has_memory_controller = false;
        assert_string_equal(workloads(), "/jobs/a /jobs/b ");
}

static void test_a_workload_does_not_take_a_later_choice_with_it(void **state) {
        (void)state;
        plant("@batch, host", "[group batch]\ncgroups = a\nexclude = two\n");
        assert_string_equal(workloads(), "/jobs/a/one /jobs/a/two /jobs/b /web ");
}

static void test_a_removed_cgroup_no_longer_counts(void **state) {
        (void)state;
        plant("jobs", "[group never]\ncgroups = b\n");
        assert_string_equal(workloads(), "/jobs/a ");
        tree[JOB_B].gone = true;
        assert_string_equal(workloads(), "/jobs ");
}

static void test_limits_and_traits_reach_ancestors_but_not_siblings(void **state) {
        (void)state;
        plant("jobs/*", "[group gentle]\ncgroups = one\nallow =\n");
        tree[A_ONE].traits = TRAIT_WATCHDOG;
        inherited_traits_refresh(tree, N_SLOTS, config);

        assert_int_equal(tree[JOB_A].inherited.allowed_actions, 0);
        assert_int_equal(tree[JOB_A].inherited.traits, TRAIT_WATCHDOG);
        assert_int_equal(tree[A_TWO].inherited.allowed_actions, UINT64_MAX);
        assert_int_equal(tree[A_TWO].inherited.traits, 0);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_each_match_is_one_workload),
                CONFIG_TEST(test_a_match_is_split_around_what_it_may_not_touch),
                CONFIG_TEST(test_an_untouchable_cgroup_shields_those_above_and_below),
                CONFIG_TEST(test_pid_1_in_the_root_shields_nothing_else),
                CONFIG_TEST(test_host_offers_the_finest_cgroups_with_known_memory),
                CONFIG_TEST(test_a_workload_does_not_take_a_later_choice_with_it),
                CONFIG_TEST(test_a_removed_cgroup_no_longer_counts),
                CONFIG_TEST(test_limits_and_traits_reach_ancestors_but_not_siblings),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
