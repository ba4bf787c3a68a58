/* SPDX-License-Identifier: MIT */
#include "config/roles.h"
#include "tests/unit/config/fixture.h"

static const char everything[] =
        "[daemon]\nrole = bare\nmode = enforce\ntrust-labels = batch\n"
        "[group batch]\ncgroups = a/*, b[0-9].service, pod:ns/x, container:y\nexclude = a/keep\n"
        "allow = freeze, pool\n"
        "[rule r]\nwatch = host, @protected, db.service\ncause = memory\nkill-limit = 3/90s\n"
        "when = io full 12.5%/1.5s, headroom < 0.5%, headroom < 1.1G\ntargets = @batch\nsteps = pool, run\n"
        "[rule idle]\nmode = off\n"
        "[action throttle]\nfloor = 1G, 10%\n"
        "[action pool]\ntype = signal\nsignal = RTMIN+2\nundo-signal = 16\nscope = cgroup\n"
        "[action run]\ntype = exec\ncommand = /bin/sh -c 'a ; \"b\"' \"it's\"'\"' '' '#'\n"
        "undo-command = /'opt/my tool'\n"
        "[action unit]\nunit = a.service\nverb = restart\n"
        "[action notify]\nsocket = /run/a\n"
        "[action shed]\nlisten = [::1]:9751\nmin-weight = 5\n"
        "[action taint]\nkey = a/b\neffect = NoSchedule\n"
        "[action evict]\non-refusal = next-step\n"
        "[action webhook]\nurl = https://example.com/a;b#c\ntimeout = 3s\n"
        "[action page]\ntype = webhook\nurl-file = /no/such/file\n"
        "[gateway]\nmetrics = 127.0.0.1:9750\n"
        "[kubernetes]\napi = https://example.com\nnode = n\ntoken-file = /t\nca-file = /c\n";

static void assert_round_trip(const Config *config) {
        const char *text = printed(config);
        Loaded again = try_load(text);

        if (!again.config) {
                fail_msg("%s\n%s", text, again.messages);
                return;
        }
        assert_string_equal(printed(again.config), text);
        assert_int_equal(again.config->n_patterns, config->n_patterns);
        for (unsigned i = 0; i < config->n_rules; i++)
                assert_int_equal(again.config->rules[i].fingerprint, config->rules[i].fingerprint);
        for (unsigned i = 0; i < config->n_actions; i++) {
                Command before = config->actions[i].command, after = again.config->actions[i].command;

                assert_int_equal(after.size, before.size);
                assert_memory_equal(after.words, before.words, before.size);
        }
}

static void test_every_kind_of_value_loads_again(void **state) {
        (void)state;
        warnings_of(everything);
        assert_round_trip(try_load(everything).config);
}

static void test_every_shipped_role_loads_again(void **state) {
        (void)state;
        for (size_t i = 0; i < n_shipped_roles; i++)
                assert_round_trip(load(formatted("[daemon]\nrole = %s\n", shipped_roles[i].name)));
}

static void test_what_was_cleared_does_not_return_from_the_role(void **state) {
        (void)state;
        const Config *config = load("[group never]\ncgroups =\n");

        assert_int_equal(load(printed(config))->groups[GROUP_NEVER].cgroups.count, 0);
}

static void test_a_long_list_is_wrapped(void **state) {
        (void)state;
        const Config *config = load(formatted("[group batch]\n%s", numbered("cgroups += job", "\n", 200)));

        assert_contains(printed(config), "\ncgroups += ");
        assert_round_trip(config);
}

/* Under the sanitizers, this also shows that no such slip makes the loader misbehave. */
static void test_any_one_slip_is_refused_with_a_place_or_loads_again(void **state) {
        (void)state;
        static const char slips[] = " ,;\"'\n=/[0\xff";

        for (size_t at = 0; at < strlen(everything); at++) {
                char *text = formatted("%s", everything);

                text[at] = slips[at % strlen(slips)];
                Loaded loaded = try_load(text);
                if (loaded.config)
                        assert_round_trip(loaded.config);
                else
                        assert_memory_equal(loaded.messages, MAIN_FILE ":", strlen(MAIN_FILE ":"));
        }
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_every_kind_of_value_loads_again),
                CONFIG_TEST(test_every_shipped_role_loads_again),
                CONFIG_TEST(test_what_was_cleared_does_not_return_from_the_role),
                CONFIG_TEST(test_a_long_list_is_wrapped),
                CONFIG_TEST(test_any_one_slip_is_refused_with_a_place_or_loads_again),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
