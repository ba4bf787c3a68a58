/* SPDX-License-Identifier: MIT */
#include <sys/stat.h>
#include <unistd.h>

#include "config/roles.h"
#include "tests/unit/config/fixture.h"

static const char *batch_of(const Config *config) {
        return patterns_in(config, config->groups[GROUP_BATCH].cgroups);
}

static void test_the_role_comes_first_and_drop_ins_last_by_name(void **state) {
        (void)state;
        write_file("roles/own.ini", "[group batch]\ncgroups = role\n");
        write_file("conf.d/9.ini", "[group batch]\ncgroups += nine\n");
        write_file("conf.d/10.ini", "[group batch]\ncgroups += ten\n");
        write_file("conf.d/a.ini", "[group batch]\ncgroups += a\n");
        write_file("conf.d/Z.ini", "[group batch]\ncgroups += Z\n");

        assert_string_equal(batch_of(load("[group batch]\ncgroups += main\n[daemon]\nrole = own\n")),
                            "role main ten nine Z a ");
}

static void test_a_later_key_replaces_and_leaves_the_others(void **state) {
        (void)state;
        write_file("roles/own.ini", RULE("r") "for = 1s\ntargets = x, y\nsteps = throttle\n"
                                              "[group batch]\ncgroups = a, b\nexclude = c\n");
        write_file("conf.d/1.ini", "[rule r]\nfor = 3s\ntargets = z\n[group batch]\ncgroups = d\n");
        const Config *config = load("[daemon]\nrole = own\n[rule r]\nfor = 2s\nsteps += kill\n");
        const Rule *rule = rule_named(config, "r");

        assert_int_equal(rule->for_usec, SEC(3));
        assert_int_equal(rule->n_steps, 2);
        assert_string_equal(config->patterns[rule->targets[0].index].text, "z");
        assert_string_equal(batch_of(config), "d ");
        /* A replaced pattern must not stay behind, to be reported as matching nothing. */
        assert_string_equal(patterns_in(config, (PatternRange){ 0, config->n_patterns }), "d c z ");
}

static void test_an_empty_value_clears_a_list(void **state) {
        (void)state;
        write_file("conf.d/1.ini", "[group batch]\ncgroups =\n");

        assert_string_equal(batch_of(load("[group batch]\ncgroups = a\n")), "");
}

static void test_a_drop_in_may_name_the_role(void **state) {
        (void)state;
        write_file("conf.d/1.ini", BARE);
        const Config *config = load("[daemon]\nrole = server\n");

        assert_string_equal(config->role, "bare");
        assert_int_equal(config->n_rules, 0);
}

static void test_a_role_file_hides_the_shipped_one(void **state) {
        (void)state;
        write_file("roles/server.ini", RULE("only"));

        assert_int_equal(load("")->n_rules, 1);
}

static void test_a_role_cannot_name_a_role(void **state) {
        (void)state;
        write_file("roles/bare.ini", "[daemon]\nrole = server\n");

        assert_string_equal(errors_of(BARE), "roles/bare.ini:2: role: a role cannot name a role\n");
}

static void test_files_are_found_beside_the_main_one(void **state) {
        (void)state;
        assert_int_equal(mkdir("etc", 0700) | mkdir("etc/conf.d", 0700), 0);
        write_file("etc/main.ini", "");
        write_file("etc/conf.d/1.ini", "[group batch]\ncgroups += beside\n");
        write_file("conf.d/1.ini", "[group batch]\ncgroups += elsewhere\n");

        assert_string_equal(batch_of(load_source((ConfigSource){ .path = "etc/main.ini" }).config),
                            "batch.slice/relief-run-*.scope user.slice/**/relief-run-*.scope beside ");
}

static void test_only_visible_ini_files_are_read(void **state) {
        (void)state;
        write_file("conf.d/.hidden.ini", "junk");
        write_file("conf.d/a.ini~", "junk");
        write_file("conf.d/a.ini.dpkg-old", "junk");
        write_file("conf.d/b.conf", "junk");
        write_file("conf.d/c.INI", "junk");

        assert_string_equal(warnings_of(""),
                            "conf.d/b.conf:0: warning: not read: the name must end in .ini\n"
                            "conf.d/c.INI:0: warning: not read: the name must end in .ini\n");
}

static void test_only_the_default_file_may_be_absent(void **state) {
        (void)state;
        Loaded named = load_source((ConfigSource){ .path = MAIN_FILE });
        ConfigSource by_default = { .path = MAIN_FILE, .may_be_absent = true };

        assert_null(named.config);
        assert_one_message(named.messages, 0, "No such file");
        assert_string_equal(load_source(by_default).config->role, "server");
        assert_int_equal(symlink("nowhere", MAIN_FILE), 0);
        assert_null(load_source(by_default).config);
}

static void test_what_is_not_a_file_is_refused_without_blocking(void **state) {
        (void)state;
        assert_int_equal(mkfifo("conf.d/a.ini", 0600) | mkdir("conf.d/b.ini", 0700), 0);

        assert_string_equal(errors_of(""),
                            "conf.d/a.ini:0: cannot read the file: it is not a regular file\n"
                            "conf.d/b.ini:0: cannot read the file: it is not a regular file\n");
}

static void test_a_drop_in_linked_to_dev_null_is_masked(void **state) {
        (void)state;
        assert_int_equal(symlink("/dev/null", "conf.d/a.ini"), 0);
        write_file("conf.d/b.ini", "[group batch]\ncgroups = b\n");
        assert_string_equal(batch_of(load("")), "b ");

        assert_int_equal(symlink("/dev/zero", "conf.d/c.ini"), 0);
        assert_string_equal(errors_of(""),
                            "conf.d/c.ini:0: cannot read the file: it is not a regular file\n");
}

static void test_utf16_and_binary_files_are_named_as_such(void **state) {
        (void)state;
        write_bytes("conf.d/a.ini", "\xff\xfe[\0d\0", 6);
        write_bytes("conf.d/b.ini", "[daemon]\n\0", 10);

        assert_string_equal(
                errors_of(""),
                "conf.d/a.ini:1: a NUL byte: the file is binary or UTF-16; save it as UTF-8 text\n"
                "conf.d/b.ini:2: a NUL byte: the file is binary or UTF-16; save it as UTF-8 text\n");
}

static void test_a_section_ends_with_its_file(void **state) {
        (void)state;
        write_file("conf.d/1.ini", "mode = enforce\n");

        assert_contains(errors_of(BARE), "conf.d/1.ini:1: 'mode' is outside any section");
}

static void test_every_shipped_role_loads_with_no_message(void **state) {
        (void)state;
        assert_true(n_shipped_roles > 0);
        for (size_t i = 0; i < n_shipped_roles; i++) {
                const Config *config = load(formatted("[daemon]\nrole = %s\n", shipped_roles[i].name));

                assert_int_equal(config->mode, MODE_OBSERVE);
                assert_true(config->n_rules > 0);
                assert_true(config->groups[GROUP_NEVER].cgroups.count > 0);
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_the_role_comes_first_and_drop_ins_last_by_name),
                CONFIG_TEST(test_a_later_key_replaces_and_leaves_the_others),
                CONFIG_TEST(test_an_empty_value_clears_a_list),
                CONFIG_TEST(test_a_drop_in_may_name_the_role),
                CONFIG_TEST(test_a_role_file_hides_the_shipped_one),
                CONFIG_TEST(test_a_role_cannot_name_a_role),
                CONFIG_TEST(test_files_are_found_beside_the_main_one),
                CONFIG_TEST(test_only_visible_ini_files_are_read),
                CONFIG_TEST(test_only_the_default_file_may_be_absent),
                CONFIG_TEST(test_what_is_not_a_file_is_refused_without_blocking),
                CONFIG_TEST(test_a_drop_in_linked_to_dev_null_is_masked),
                CONFIG_TEST(test_utf16_and_binary_files_are_named_as_such),
                CONFIG_TEST(test_a_section_ends_with_its_file),
                CONFIG_TEST(test_every_shipped_role_loads_with_no_message),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
