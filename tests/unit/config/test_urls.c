/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/schema.h"
#include "tests/unit/config/fixture.h"

#define SECRET "s3cret"
#define URL "https://" SECRET ":" SECRET "@" SECRET ".example.com/" SECRET "," SECRET "?" SECRET "=" SECRET
#define PAGE "[action page]\ntype = webhook\n"

static const char *in_folder(const char *name) {
        return formatted("%s/%s", getcwd(scratch(4096), 4096), name);
}

static const char *page_from_file(void) {
        return formatted(PAGE "url-file = %s\n" RULE("r") "steps = page\n", in_folder("page.url"));
}

static const char *url_of(const Config *config) {
        return action_url(action_named(config, "page"));
}

static void assert_keeps_secret(const char *text) {
        Loaded loaded = try_load(text);
        const char *told = formatted("%s%s", loaded.messages, loaded.config ? printed(loaded.config) : "");

        if (strcasestr(told, SECRET))
                fail_msg("%s\ngives it away:\n%s", text, told);
}

static void test_printing_hides_the_url_and_says_so_when_loaded_again(void **state) {
        (void)state;
        const Config *config = load(PAGE "url = " URL);

        assert_string_equal(url_of(config), URL);
        assert_keeps_secret(PAGE "url = " URL);
        assert_contains(warnings_of(printed(config)), "in place of the URL");
}

static void test_no_one_slip_gives_the_url_away(void **state) {
        (void)state;
        static const char *const slips[] = { "",  " ", "\n", "\"", "=", ":",   ";",
                                             "#", "[", "]",  "+",  "x", "\x01" };
        static const char text[] = PAGE "url = " URL "\ntimeout = 3s\n";

        for (int at = 0; text[at]; at++)
                for (size_t i = 0; i < ELEMENTSOF(slips); i++) {
                        assert_keeps_secret(formatted("%.*s%s%s", at, text, slips[i], text + at));
                        assert_keeps_secret(formatted("%.*s%s%s", at, text, slips[i], text + at + 1));
                }
}

static void test_no_key_gives_a_misplaced_url_away(void **state) {
        (void)state;
        static const struct {
                const char *header;
                const Key *keys;
        } sections[] = {
                { "[daemon]", daemon_keys },   { "[group batch]", group_keys },     { "[rule r]", rule_keys },
                { "[gateway]", gateway_keys }, { "[kubernetes]", kubernetes_keys },
        };

        for (size_t i = 0; i < ELEMENTSOF(sections); i++)
                for (const Key *key = sections[i].keys; key->name; key++)
                        if (strcmp(key->name, "api") != 0)
                                assert_keeps_secret(
                                        formatted("%s\n%s = " URL, sections[i].header, key->name));
        for (const Key *key = action_keys; key->name; key++) {
                for (unsigned type = 0; type < ACTION_TYPE_COUNT; type++)
                        assert_keeps_secret(
                                formatted("[action %s]\n%s = " URL, action_type_names[type], key->name));
                assert_keeps_secret(formatted(PAGE "%s = example.com/" SECRET, key->name));
                assert_keeps_secret(formatted(PAGE "%s = //example.com/" SECRET, key->name));
        }
}

static void test_no_other_place_gives_it_away(void **state) {
        (void)state;
        static const char *const texts[] = {
                URL,
                "url = " URL,
                "example.com/" SECRET "?a=b",
                "[" URL "]",
                "[action " URL "]",
                "[action page] url = " URL,
                PAGE URL,
                PAGE "url example.com/" SECRET,
                PAGE "url example.com/" SECRET "?a=b",
                PAGE "url += " URL,
                PAGE "webhook-url = " URL,
        };

        for (size_t i = 0; i < ELEMENTSOF(texts); i++) {
                errors_of(texts[i]);
                assert_keeps_secret(texts[i]);
        }
}

static void test_a_url_file_is_read_as_editors_save_it(void **state) {
        (void)state;
        static const char *const texts[] = { URL, URL "\n", "\xef\xbb\xbf" URL "\r\n", "\n  " URL " \n\n" };

        for (size_t i = 0; i < ELEMENTSOF(texts); i++) {
                write_file("page.url", texts[i]);
                assert_string_equal(url_of(load(page_from_file())), URL);
                assert_keeps_secret(page_from_file());
        }
}

static void test_a_url_file_with_anything_else_is_refused(void **state) {
        (void)state;
        const char *const texts[] = { "htps://" SECRET, "url = " URL, URL "\n" URL,
                                      formatted(URL "%s", repeated('x', VALUE_BYTES_MAX)) };

        for (size_t i = 0; i < ELEMENTSOF(texts); i++) {
                write_file("page.url", texts[i]);
                assert_one_message(errors_of(page_from_file()), 3, "url-file: the file's text ");
                assert_keeps_secret(page_from_file());
        }
        write_bytes("page.url", URL "\0x", sizeof(URL) + 1);
        assert_one_message(errors_of(page_from_file()), 3, "binary or UTF-16");
}

static void test_a_url_file_that_cannot_be_read_costs_only_the_webhook(void **state) {
        (void)state;
        assert_one_message(warnings_of(page_from_file()), 3, "does not exist on this host");
        assert_null(url_of(try_load(page_from_file()).config));

        assert_int_equal(mkfifo("page.url", 0600), 0);
        assert_one_message(warnings_of(page_from_file()), 3, "not a regular file");
        write_file("page.url", "\n");
        assert_one_message(warnings_of(page_from_file()), 3, "it is empty");
}

static void test_a_name_is_a_credential(void **state) {
        (void)state;
        assert_int_equal(mkdir("credentials", 0700), 0);
        assert_int_equal(setenv("CREDENTIALS_DIRECTORY", in_folder("credentials"), true), 0);
        write_file("page", "https://example.com/not-the-credential");
        assert_one_message(warnings_of(PAGE "url-file = page"), 3, "LoadCredential=");

        write_file("credentials/page", URL);
        assert_string_equal(url_of(load(PAGE "url-file = page")), URL);
        assert_one_message(errors_of(PAGE "url-file = ../page"), 3, "absolute path");
        unsetenv("CREDENTIALS_DIRECTORY");
}

static void test_a_webhook_has_one_source_of_its_url(void **state) {
        (void)state;
        assert_one_message(errors_of(PAGE), 1, "needs 'url-file'");
        write_file("page.url", URL);
        write_file("conf.d/1.ini", page_from_file());
        assert_contains(errors_of(PAGE "url = https://example.com/old"),
                        "conf.d/1.ini:3: [action page] has both");

        write_file("conf.d/2.ini", "[action page]\nurl =\n");
        const Config *config = load(PAGE "url = https://example.com/old");
        assert_string_equal(url_of(config), URL);
        /* The replaced one is still there for anyone to read. */
        assert_string_equal(config->url_places->next->file, MAIN_FILE);
        assert_int_equal(config->url_places->next->line, 3);
}

static uint64_t fingerprint_of(const char *text) {
        return rule_named(load(text), "r")->fingerprint;
}

static void test_a_changed_url_changes_the_rule(void **state) {
        (void)state;
        assert_int_not_equal(fingerprint_of(PAGE "url = " URL "\n" RULE("r") "steps = page"),
                             fingerprint_of(PAGE "url = " URL "2\n" RULE("r") "steps = page"));
        write_file("page.url", URL);
        uint64_t before = fingerprint_of(page_from_file());
        assert_int_equal(fingerprint_of(page_from_file()), before);
        write_file("page.url", URL "2");
        assert_int_not_equal(fingerprint_of(page_from_file()), before);
}

static void test_a_recorded_configuration_needs_no_url(void **state) {
        (void)state;
        write_file("page.url", URL);
        const char *const recorded[] = { printed(load(page_from_file())), printed(load(PAGE "url = " URL)) };

        write_file("page.url", "no longer a URL");
        for (size_t i = 0; i < ELEMENTSOF(recorded); i++) {
                Loaded loaded = load_source((ConfigSource){ .path = "record", .merged = recorded[i] });

                assert_string_equal(loaded.messages, "");
                assert_non_null(loaded.config);
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_printing_hides_the_url_and_says_so_when_loaded_again),
                CONFIG_TEST(test_no_one_slip_gives_the_url_away),
                CONFIG_TEST(test_no_key_gives_a_misplaced_url_away),
                CONFIG_TEST(test_no_other_place_gives_it_away),
                CONFIG_TEST(test_a_url_file_is_read_as_editors_save_it),
                CONFIG_TEST(test_a_url_file_with_anything_else_is_refused),
                CONFIG_TEST(test_a_url_file_that_cannot_be_read_costs_only_the_webhook),
                CONFIG_TEST(test_a_name_is_a_credential),
                CONFIG_TEST(test_a_webhook_has_one_source_of_its_url),
                CONFIG_TEST(test_a_changed_url_changes_the_rule),
                CONFIG_TEST(test_a_recorded_configuration_needs_no_url),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
