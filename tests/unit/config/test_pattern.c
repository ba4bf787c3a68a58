/* SPDX-License-Identifier: MIT */
#include <fnmatch.h>

#include "common/model/pattern.h"
#include "tests/unit/config/fixture.h"

/* Through the loader, which decides the pattern's kind. */
static const Pattern *pattern_of(const char *text) {
        return &load(formatted(BARE "[group batch]\ncgroups = %s\n", text))->patterns[0];
}

static bool matches(const char *text, const char *path) {
        return pattern_matches(pattern_of(text), path);
}

static void test_a_name_matches_at_any_depth(void **state) {
        (void)state;
        assert_true(matches("web.service", "/web.service"));
        assert_true(matches("web.service/", "/a/b/web.service"));
        assert_true(matches("postgresql*.service", "/system.slice/postgresql@15-main.service"));
        assert_true(matches("a\\x2db.slice", "/a\\x2db.slice"));
        assert_false(matches("web.service", "/web.service/child"));
        assert_false(matches("web.service", "/myweb.service"));
        assert_false(matches("web.service", "/Web.service"));
        assert_false(matches("web", "/web.service"));
}

static void test_a_path_starts_at_the_root(void **state) {
        (void)state;
        assert_true(matches("a/b", "/a/b"));
        assert_true(matches("/a/b/", "/a/b"));
        assert_true(matches("/sys/fs/cgroup/a/b", "/a/b"));
        assert_false(matches("a/b", "/x/a/b"));
        assert_false(matches("/b", "/a/b"));
}

static void test_only_two_stars_cross_levels(void **state) {
        (void)state;
        assert_true(matches("a/*", "/a/b"));
        assert_false(matches("a/*", "/a"));
        assert_false(matches("a/*", "/a/b/c"));
        assert_true(matches("a/**", "/a/b/c"));
        assert_false(matches("a/**", "/a"));
        assert_true(matches("a/**.scope", "/a/b/c.scope"));
        assert_true(matches("a/**/z", "/a/z"));
        assert_true(matches("a/**/z", "/a/b/c/z"));
        assert_false(matches("a/**/z", "/a/bz"));
        assert_true(matches("**/z", "/z"));
}

static void test_classes(void **state) {
        (void)state;
        assert_true(matches("job[0-9x]", "/job7"));
        assert_true(matches("job[0-9x]", "/jobx"));
        assert_false(matches("job[0-9x]", "/job-"));
        assert_true(matches("job[^0-9]", "/joba"));
        assert_true(matches("[a-c]*[0-9]", "/b-7"));
        assert_false(matches("/a[!x]b", "/a/b"));
}

static void test_the_root_and_orchestrators_names_match_nothing(void **state) {
        (void)state;
        assert_false(matches("*", "/"));
        assert_false(matches("/**", "/"));
        assert_false(pattern_matches(&(Pattern){ .kind = PATTERN_POD, .text = "pod:*/*" }, "/pod:a/b"));
}

static void test_literals(void **state) {
        (void)state;
        assert_true(pattern_is_literal(pattern_of("a/b.service")));
        assert_false(pattern_is_literal(pattern_of("a/*")));
        assert_false(pattern_is_literal(pattern_of("a?")));
        assert_false(pattern_is_literal(pattern_of("a[12]")));
}

/* A backtracking matcher would not finish. */
static void test_many_stars_take_no_time(void **state) {
        (void)state;
        const char *glob = "/**a**a**a**a**a**a**a**a**a**a**a**a**a**a**a**a**a**a**a**ab";

        assert_false(matches(glob, formatted("/%s", repeated('a', 500))));
        assert_true(matches(glob, formatted("/%sb", repeated('a', 500))));
}

static void test_short_globs_agree_with_fnmatch(void **state) {
        (void)state;
        static const char *const tokens[] = { "", "a", "b", "/", "*", "?", "[ab]", "[!a]" };
        static const char *const paths[] = { "/a", "/b", "/ab", "/aab", "/abab", "/a/b", "/ab/a", "/a/b/a" };

        for (unsigned n = 0; n < 8 * 8 * 8 * 8; n++) {
                const char *glob = formatted("/%s%s%s%s", tokens[n % 8], tokens[n / 8 % 8],
                                             tokens[n / 64 % 8], tokens[n / 512]);
                Pattern pattern = { .kind = PATTERN_PATH, .text = glob };

                if (strstr(glob, "**") || strstr(glob, "//") || glob[strlen(glob) - 1] == '/')
                        continue;
                for (size_t i = 0; i < ELEMENTSOF(paths); i++)
                        if (pattern_matches(&pattern, paths[i]) != !fnmatch(glob, paths[i], FNM_PATHNAME))
                                fail_msg("%s on %s", glob, paths[i]);
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_a_name_matches_at_any_depth),
                CONFIG_TEST(test_a_path_starts_at_the_root),
                CONFIG_TEST(test_only_two_stars_cross_levels),
                CONFIG_TEST(test_classes),
                CONFIG_TEST(test_the_root_and_orchestrators_names_match_nothing),
                CONFIG_TEST(test_literals),
                CONFIG_TEST(test_many_stars_take_no_time),
                CONFIG_TEST(test_short_globs_agree_with_fnmatch),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
