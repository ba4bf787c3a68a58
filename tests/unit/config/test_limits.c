/* SPDX-License-Identifier: MIT */
#include <dlfcn.h>

#include "config/file.h"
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
}

static void test_the_longest_line_is_read_whole(void **state) {
        (void)state;
        const char *longest = repeated('x', VALUE_BYTES_MAX);
        const Config *config = load(formatted(BARE "[group batch]\n    cgroups = %s ; why\n", longest));

        assert_string_equal(config->patterns[0].text, longest);
        assert_string_equal(load(printed(config))->patterns[0].text, longest);
        assert_one_message(errors_of(formatted("[group batch]\ncgroups = %sx\n", longest)), 2, "too long");
}

static void test_long_lists_urls_numbers_and_white_space_are_read_whole(void **state) {
        (void)state;
        const char *url = formatted("https://example.com/%s", repeated('u', 4000)),
                   *gap = repeated(' ', 5000);
        const Config *config = load(formatted(BARE "%s[group%sbatch]\n%scgroups%s=%s%s\n"
                                                   "[action webhook]\nurl = %s\ntimeout = 2.%ss\n",
                                              gap, gap, gap, gap, gap, numbered("job-", ".service, ", 230),
                                              url, repeated('0', 4000)));

        assert_int_equal(config->n_patterns, 230);
        assert_string_equal(config->patterns[229].text, "job-229.service");
        assert_string_equal(action_named(config, "webhook")->url, url);
        assert_int_equal(action_named(config, "webhook")->timeout_usec, SEC(2));
}

/* Debian's inih has variables for what others fix when they build it. */
static void test_other_builds_of_inih_read_the_same(void **state) {
        (void)state;
        const char *text =
                formatted(BARE "  mode = enforce\n[group batch]\ncgroups = %s\n", repeated('x', 4000));
        const char *usual = printed(load(text)), *mistake = errors_of("[daemon]\nenforce\n");
        static const char *const options[] = { "ini_allow_multiline",     "ini_allow_inline_comments",
                                               "ini_use_stack",           "ini_allow_realloc",
                                               "ini_stop_on_first_error", "ini_allow_no_value" };

        for (size_t i = 0; i < ELEMENTSOF(options); i++) {
                bool *option = dlsym(RTLD_DEFAULT, options[i]);

                assert_non_null(option);
                *option = !*option;
                assert_string_equal(printed(load(text)), usual);
                assert_string_equal(errors_of("[daemon]\nenforce\n"), mistake);
                *option = !*option;
        }
}

static size_t command_size_of(const char *command) {
        const Config *config = load(formatted("[action exec]\ncommand = %s", command));
        size_t size = action_named(config, "exec")->command.size;

        assert_int_equal(action_named(load(printed(config)), "exec")->command.size, size);
        return size;
}

static void test_the_longest_commands_are_kept_whole_and_load_again(void **state) {
        (void)state;
        char *most_words = scratch(VALUE_BYTES_MAX + 1), *end = stpcpy(most_words, "/.");

        while (end < most_words + VALUE_BYTES_MAX)
                end = stpcpy(end, " x");
        assert_int_equal(command_size_of(most_words), 2 * COMMAND_WORDS_MAX + 1);
        assert_int_equal(command_size_of(formatted("/bin/sh %s", repeated('x', VALUE_BYTES_MAX - 8))),
                         COMMAND_BYTES_MAX);

        /* Printing would put quotes around the last two words. */
        assert_one_message(errors_of(formatted("[action exec]\ncommand = \"/bin/sh %s ; ;\"",
                                               repeated('x', VALUE_BYTES_MAX - 14))),
                           2, "with its quotes");

        const char *undone = formatted("[action exec]\ncommand = /bin/sh\nundo-command = /bin/sh %s",
                                       repeated('x', UNDO_COMMAND_BYTES_MAX - sizeof("/bin/sh ")));
        assert_int_equal(action_named(load(undone), "exec")->undo_command.size, UNDO_COMMAND_BYTES_MAX);
        assert_one_message(errors_of(formatted("%sx", undone)), 3, "at most 2047 bytes");
}

static void test_a_value_that_would_be_cut_later_is_refused(void **state) {
        (void)state;
        const char *word = repeated('x', 4000);

        assert_one_message(errors_of(formatted("[action unit]\nverb = stop\nunit = %s", word)), 3,
                           "at most 255 bytes");
        assert_one_message(errors_of(formatted("[action taint]\nkey = %s/a", word)), 2, "at most 317 bytes");
        assert_one_message(errors_of(formatted("[kubernetes]\napi = https://%s", word)), 2,
                           "at most 511 bytes");
        assert_one_message(errors_of(formatted(BARE "[group batch]\n%s",
                                               numbered(formatted("cgroups += %s", word), "\n", 70))),
                           69, "256 KiB in all");
}

static void test_the_message_about_a_long_value_still_says_what_is_wrong(void **state) {
        (void)state;
        const char *message = errors_of(formatted("[group batch]\ncgroups = %s b", repeated('a', 4000)));

        assert_one_message(message, 2, "is a comma missing?");
        assert_in_range(strlen(message), 1, MESSAGE_BYTES_MAX + strlen(MAIN_FILE ":2: "));
}

static void test_a_line_that_is_too_long_is_not_also_missing(void **state) {
        (void)state;
        const char *text = formatted("[rule r]\nwhen = headroom < 1%%\nwatch = %s\n",
                                     repeated('x', VALUE_BYTES_MAX + 1));

        assert_one_message(errors_of(text), 3, "too long");
}

static void test_the_tail_of_a_long_comment_is_not_a_setting(void **state) {
        (void)state;
        for (size_t length = 0; length < 210; length++) {
                const Config *config = load(formatted(BARE "#%smode = enforce\n", repeated('#', length)));

                assert_int_equal(config->mode, MODE_OBSERVE);
        }
}

static void test_the_longest_name_is_kept_whole(void **state) {
        (void)state;
        const char *name = repeated('n', CONFIG_NAME_MAX - 1);

        assert_string_equal(load(formatted(BARE RULE("%s"), name))->rules[0].name, name);
        assert_one_message(errors_of(formatted(RULE("%sn"), name)), 1, "at most 39 characters");
        assert_one_message(errors_of(formatted(RULE("%s"), repeated('n', 5000))), 1, "too long");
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
                CONFIG_TEST(test_long_lists_urls_numbers_and_white_space_are_read_whole),
                CONFIG_TEST(test_other_builds_of_inih_read_the_same),
                CONFIG_TEST(test_the_longest_commands_are_kept_whole_and_load_again),
                CONFIG_TEST(test_a_value_that_would_be_cut_later_is_refused),
                CONFIG_TEST(test_the_message_about_a_long_value_still_says_what_is_wrong),
                CONFIG_TEST(test_a_line_that_is_too_long_is_not_also_missing),
                CONFIG_TEST(test_the_tail_of_a_long_comment_is_not_a_setting),
                CONFIG_TEST(test_the_longest_name_is_kept_whole),
                CONFIG_TEST(test_size_and_number_of_files),
                CONFIG_TEST(test_a_flood_of_mistakes_is_counted),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
