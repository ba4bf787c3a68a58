/* SPDX-License-Identifier: MIT */
#include "common/model/membership.h"
#include "tests/unit/config/fixture.h"

#define GROUPS                                                                                               \
        BARE "[group never]\ncgroups = ssh.service\n"                                                        \
             "[group protected]\ncgroups = web.service, db*.service, ssh.service\n"                          \
             "[group batch]\ncgroups = sys/*\nexclude = keep.service\n"

static Membership with_targets(const char *targets, const char *path) {
        return membership_of(load(formatted(GROUPS RULE("r") "targets = %s\n", targets)), path, NULL, 0);
}

static bool is_offered(const char *targets, const char *path) {
        return with_targets(targets, path).offered_to;
}

static void test_a_group_holds_subtrees_less_what_it_excludes(void **state) {
        (void)state;
        const Config *config = load(GROUPS);

        assert_int_equal(membership_of(config, "/sys", NULL, 0).groups, 0);
        assert_int_equal(membership_of(config, "/sys/job", NULL, 0).groups, BIT(GROUP_BATCH));
        assert_int_equal(membership_of(config, "/sys/job/a/b", NULL, 0).groups, BIT(GROUP_BATCH));
        assert_int_equal(membership_of(config, "/sys/keep.service", NULL, 0).groups, 0);
        assert_int_equal(membership_of(config, "/sys/keep.service/a", NULL, 0).groups, 0);
}

static void test_never_outranks_everything(void **state) {
        (void)state;
        assert_false(is_offered("ssh.service, @protected, @batch, host", "/sys/ssh.service"));
        assert_false(is_offered("child", "/sys/ssh.service/child"));
}

static void test_protected_outranks_batch_wildcards_and_host(void **state) {
        (void)state;
        assert_true(is_offered("@batch", "/sys/job.service"));
        assert_false(is_offered("@batch, *.service, sys/**, host", "/sys/web.service"));
        assert_false(is_offered("@batch, *.service, sys/**, host", "/sys/web.service/child"));
}

static void test_naming_a_slice_does_not_name_the_protected_cgroups_in_it(void **state) {
        (void)state;
        const Config *nested =
                load(BARE "[group protected]\ncgroups = sys, web\n" RULE("r") "targets = sys\n");

        assert_false(is_offered("sys", "/sys/web.service"));
        assert_false(is_offered("sys", "/sys/web.service/child"));
        assert_true(membership_of(nested, "/sys/job", NULL, 0).offered_to);
        assert_false(membership_of(nested, "/sys/web", NULL, 0).offered_to);
}

static void test_a_rule_that_names_a_protected_cgroup_gets_it(void **state) {
        (void)state;
        assert_true(is_offered("@protected", "/sys/web.service"));
        assert_true(is_offered("web.service", "/sys/web.service"));
        assert_true(is_offered("sys/web.service", "/sys/web.service/child"));
        assert_true(is_offered("sys/web.service/child", "/sys/web.service/child"));
        assert_true(is_offered("db1.service", "/sys/db1.service"));
        assert_true(is_offered("db*.service", "/sys/db1.service"));
}

static void test_the_first_entry_that_offers_it_gives_the_rank(void **state) {
        (void)state;
        Membership first = with_targets("job, @batch, host", "/sys/job");
        Membership inside = with_targets("job, @batch, host", "/sys/other/child");
        Membership rest = with_targets("job, @batch, host", "/user");

        assert_int_equal(first.rank[0], 0);
        assert_true(first.matched_by && !first.by_host);
        assert_int_equal(inside.rank[0], 1);
        assert_true(inside.offered_to && !inside.matched_by);
        assert_int_equal(rest.rank[0], 2);
        assert_true(rest.by_host);
}

static void test_only_the_match_itself_is_watched(void **state) {
        (void)state;
        const Config *config = load(GROUPS RULE("a") RULE("b") "watch += @protected\n");

        assert_int_equal(membership_of(config, "/sys/web.service", NULL, 0).watched_by, BIT(1));
        assert_int_equal(membership_of(config, "/sys/web.service/child", NULL, 0).watched_by, 0);
}

static void test_a_rule_that_is_off_has_no_cgroups(void **state) {
        (void)state;
        const Config *config = load(GROUPS RULE("r") "watch += job\ntargets = job\nmode = off\n");
        Membership membership = membership_of(config, "/job", NULL, 0);

        assert_int_equal(membership.watched_by | membership.offered_to, 0);
}

static void test_every_group_of_a_cgroup_limits_it(void **state) {
        (void)state;
        const Config *config = load(GROUPS "allow = freeze, kill\n"
                                           "[group gentle]\ncgroups = job\nallow = throttle, freeze\n");

        assert_int_equal(membership_of(config, "/sys/job/child", NULL, 0).allowed_actions,
                         BIT(action_named(config, "freeze") - config->actions));
        assert_int_equal(membership_of(config, "/user", NULL, 0).allowed_actions, UINT64_MAX);
}

static void test_within_goes_by_whole_levels(void **state) {
        (void)state;
        assert_true(path_is_within("/a", "/a") && path_is_within("/a/b", "/a") && path_is_within("/a", "/"));
        assert_false(path_is_within("/ab", "/a") || path_is_within("/a", "/a/b"));
}

#define TENANT "/user.slice/user@1000.service"

static Membership of_tenant(const char *text, const char *name) {
        return membership_of(load(formatted(BARE "%s" RULE("r") "targets = @batch, host\n", text)),
                             formatted(TENANT "/%s", name), NULL, strlen(TENANT));
}

static void test_a_tenant_gains_nothing_by_a_name(void **state) {
        static const char *const grants[] = {
                "[group never]\ncgroups = ssh.service\n",
                "[group never]\ncgroups = **/ssh.service\n",
                "[group protected]\ncgroups = s*.service\n",
                "[group batch]\ncgroups = ssh.service\nallow = throttle\n",
                "[rule w]\nwatch = ssh.service\nwhen = io some 10%/1s\n",
                "[group batch]\ncgroups = ssh.service\n[rule w]\nwatch = @batch\nwhen = io some 10%/1s\n",
        };

        (void)state;
        for (size_t i = 0; i < ELEMENTSOF(grants); i++) {
                Membership membership = of_tenant(grants[i], "ssh.service");

                assert_int_equal(membership.watched_by, 0);
                assert_true(membership.offered_to);
                assert_int_equal(membership.allowed_actions, UINT64_MAX);
        }
}

static void test_a_tenant_keeps_what_a_path_or_roots_name_grants(void **state) {
        (void)state;
        assert_false(
                of_tenant("[group never]\ncgroups = user.slice/**/ssh.service\n", "ssh.service").offered_to);
        assert_false(of_tenant("[group never]\ncgroups = user@*.service\n", "any").offered_to);
        assert_int_equal(of_tenant("[group batch]\ncgroups = job\n", "job").groups, BIT(GROUP_BATCH));
}

static void test_a_container_gains_nothing_by_a_name(void **state) {
        (void)state;
        const Config *config = load(GROUPS);
        const Identity identity = { .container_length = strlen("/box") };

        assert_int_equal(membership_of(config, "/box/web.service", &identity, 0).groups, 0);
        assert_int_equal(membership_of(config, "/box/web.service", NULL, 0).groups, BIT(GROUP_PROTECTED));
}

static void test_a_pattern_that_only_a_tenants_name_would_meet_is_unmatched(void **state) {
        (void)state;
        const Config *config = load(BARE "[group protected]\ncgroups = a\n[group batch]\ncgroups = b\n");

        for (const Pattern *pattern = config->patterns; pattern < config->patterns + config->n_patterns;
             pattern++) {
                const char *path = formatted(TENANT "/%s", pattern->text);

                assert_true(pattern_applies(config, pattern, path, NULL, 0));
                assert_int_equal(pattern_applies(config, pattern, path, NULL, strlen(TENANT)),
                                 pattern->text[0] == 'b');
        }
        assert_int_equal(config->n_patterns, 2);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_a_group_holds_subtrees_less_what_it_excludes),
                CONFIG_TEST(test_never_outranks_everything),
                CONFIG_TEST(test_protected_outranks_batch_wildcards_and_host),
                CONFIG_TEST(test_naming_a_slice_does_not_name_the_protected_cgroups_in_it),
                CONFIG_TEST(test_a_rule_that_names_a_protected_cgroup_gets_it),
                CONFIG_TEST(test_the_first_entry_that_offers_it_gives_the_rank),
                CONFIG_TEST(test_only_the_match_itself_is_watched),
                CONFIG_TEST(test_a_rule_that_is_off_has_no_cgroups),
                CONFIG_TEST(test_every_group_of_a_cgroup_limits_it),
                CONFIG_TEST(test_a_tenant_gains_nothing_by_a_name),
                CONFIG_TEST(test_a_tenant_keeps_what_a_path_or_roots_name_grants),
                CONFIG_TEST(test_a_container_gains_nothing_by_a_name),
                CONFIG_TEST(test_a_pattern_that_only_a_tenants_name_would_meet_is_unmatched),
                CONFIG_TEST(test_within_goes_by_whole_levels),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
