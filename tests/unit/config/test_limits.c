/* SPDX-License-Identifier: MIT */
#include "config/reader.h"
#include "config/sources.h"
#include "tests/unit/config/fixture.h"

/* Each entry is BEFORE, its number, and AFTER. */
static void check_limit(const char *head, const char *before, const char *after, unsigned most,
                        const char *message) {
        load(formatted(BARE "%s%s", head, numbered(before, after, most)));
        assert_contains(errors_of(formatted(BARE "%s%s", head, numbered(before, after, most + 1))), message);
}

static void test_numbers_of_sections(void **state) {
        (void)state;
        const Config *bare = load(BARE);

        check_limit("", "[rule r", "]\nwatch = host\nwhen = headroom < 1%\n", RULES_MAX, "too many rules");
        check_limit("", "[group g", "]\nallow =\n", GROUPS_MAX - bare->n_groups, "too many groups");
        check_limit("", "[action a", "]\ntype = kill\n", ACTIONS_MAX - bare->n_actions, "too many actions");
}

static void test_lengths_of_lists(void **state) {
        (void)state;
        check_limit("[group batch]\n", "cgroups += p", "\n", PATTERNS_MAX, "too many patterns");
        check_limit(RULE("r"), "targets += p", "\n", SELECTORS_MAX, "too many entries");
        check_limit(RULE("r"), "when += io some 1", "ms/1s\n", CONDITIONS_MAX - 1, "too many conditions");
        check_limit(RULE("r") "targets = host\n", "steps += kill ; ", "\n", STEPS_MAX, "too many steps");

        const char *longest =
                formatted("[action exec]\ncommand = /bin/sh%s", numbered(" ", "", COMMAND_WORDS_MAX - 1));
        load(longest);
        assert_one_message(errors_of(formatted("%s x", longest)), 2, "too many words");
}

static void test_the_longest_line_is_read_whole(void **state) {
        (void)state;
        const char *longest = repeated('x', LINE_BYTES_MAX - strlen("cgroups="));
        const Config *config = load(formatted(BARE "[group batch]\n    cgroups = %s ; why\n", longest));

        assert_string_equal(config->patterns[0].text, longest);
        assert_string_equal(load(printed(config))->patterns[0].text, longest);
        assert_one_message(errors_of(formatted("[group batch]\ncgroups = %sx\n", longest)), 2, "too long");
}

static void test_a_line_that_is_too_long_is_not_also_missing(void **state) {
        (void)state;
        const char *text = formatted("[rule r]\nwhen = headroom < 1%%\nwatch = %s\n", repeated('x', 300));

        assert_one_message(errors_of(text), 3, "too long");
}

static void test_the_tail_of_a_long_comment_is_not_a_setting(void **state) {
        (void)state;
        for (size_t length = 190; length < 210; length++) {
                const Config *config = load(formatted(BARE "#%smode = enforce\n", repeated(' ', length)));

                assert_int_equal(config->mode, MODE_OBSERVE);
        }
}

static void test_the_longest_name_is_kept_whole(void **state) {
        (void)state;
        const char *name = repeated('n', CONFIG_NAME_MAX - 1);

        assert_string_equal(load(formatted(BARE RULE("%s"), name))->rules[0].name, name);
        assert_one_message(errors_of(formatted(RULE("%sn"), name)), 1, "at most 39 characters");
        assert_one_message(errors_of(formatted(RULE("%s"), repeated('n', 5000))), 1, "at most 39");
}

static void test_size_and_number_of_files(void **state) {
        (void)state;
        load(repeated('#', FILE_BYTES_MAX));
        assert_one_message(errors_of(repeated('#', FILE_BYTES_MAX + 1)), 0, "larger than 1 MiB");

        for (unsigned i = 0; i < DROP_INS_MAX; i++)
                write_file(formatted("conf.d/%u.ini", i), "");
        load("");
        write_file("conf.d/more.ini", "");
        assert_string_equal(errors_of(""), "conf.d:0: too many files: at most 256\n");
}

static void test_a_flood_of_mistakes_is_counted(void **state) {
        (void)state;
        assert_contains(errors_of(numbered("junk ", "\n", MESSAGES_MAX + 50)), "50 more messages");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_numbers_of_sections),
                CONFIG_TEST(test_lengths_of_lists),
                CONFIG_TEST(test_the_longest_line_is_read_whole),
                CONFIG_TEST(test_a_line_that_is_too_long_is_not_also_missing),
                CONFIG_TEST(test_the_tail_of_a_long_comment_is_not_a_setting),
                CONFIG_TEST(test_the_longest_name_is_kept_whole),
                CONFIG_TEST(test_size_and_number_of_files),
                CONFIG_TEST(test_a_flood_of_mistakes_is_counted),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
