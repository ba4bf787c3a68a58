/* SPDX-License-Identifier: MIT */
#include "tests/unit/config/fixture.h"

/* The mistake is on the last line of the text. */
typedef struct Case {
        const char *text;
        const char *message;
} Case;

#define GROUP "[group batch]\n"
#define WHEN "[rule r]\nwatch = host\nwhen = "
#define ACTION(type) "[action a]\ntype = " type "\n"

static void check(const Case cases[], size_t count, const char *(*messages_of)(const char *text)) {
        for (const Case *one = cases; one < cases + count; one++) {
                unsigned line = 1;

                for (const char *at = one->text; *at; at++)
                        line += *at == '\n';
                assert_one_message(messages_of(one->text), line, one->message);
        }
}

static void test_lines_and_headers(void **state) {
        (void)state;
        static const Case cases[] = {
                { "mode = enforce", "outside any section" },
                { "[deamon]", "unknown section 'deamon'; did you mean 'daemon'?" },
                { "[protected]", "expected daemon, action, group, rule, gateway or kubernetes" },
                { "[]", "unknown section ''" },
                { "[daemon", "lacks its closing ']'" },
                { "[daemon] mode = enforce", "has text after the ']'" },
                { "[daemon main]", "takes no name" },
                { "[rule]", "needs a name" },
                { "[rule my rule]", "is not a name" },
                { "[daemon]\nenforce", "is not 'key = value'" },
                { "[daemon]\n= enforce", "is not 'key = value'" },
                { GROUP "cgroups = a,\n    b", "write 'key += more'" },
                { "[daemon]\nmode = \x1b[1m", "control character \\x1b" },
                { GROUP "cgroups = a,\xc2\xa0z", "no-break space" },
                { RULE("r") "kill_limit = 1/1s", "did you mean 'kill-limit'?" },
                { "[group \"batch\"]", "is not a name" },
                { "[daemon]\n+= enforce", "is not 'key = value'" },
                { GROUP "cgroups =#a", "has ';' or '#' in it" },
                { "[daemon]\nmdoe = enforce", "unknown key 'mdoe' in [daemon]; did you mean 'mode'?" },
                { "[daemon]\nverbose = 1", "expected role, mode, prevent or trust-labels" },
                { "[daemon]\nmode =", "mode: a value is missing" },
                { "[daemon]\nmode += enforce", "'+=' is for lists" },
                { "[daemon]\nmode = enfroce", "did you mean 'enforce'?" },
                { "[daemon]\nmode = off", "expected observe or enforce" },
                { "[daemon]\nrole = sever", "unknown role 'sever'; did you mean 'server'?" },
                { "[daemon]\nrole = bore", "did you mean 'bare'?" },
                { "[daemon]\nrole = ../reliefd", "is not a name" },
                { "[daemon]\nrole =", "a value is missing" },
                { "[daemon]\ntrust-labels = bach", "did you mean 'batch'?" },
        };

        check(cases, ELEMENTSOF(cases), errors_of);
}

static void test_groups_and_patterns(void **state) {
        (void)state;
        static const Case cases[] = {
                { "[group protceted]", "did you mean 'protected'?" },
                { GROUP "cgroup = a", "did you mean 'cgroups'?" },
                { GROUP "cgroups = a.service b.service", "is a comma missing?" },
                { GROUP "cgroups = a.service;b.service", "commas separate entries" },
                { GROUP "cgroups = \"a.service", "stray quote" },
                { GROUP "cgroups = !a.service", "'exclude ='" },
                { GROUP "cgroups = @protected", "a group lists patterns" },
                { GROUP "cgroups = host", "a group lists patterns" },
                { GROUP "cgroups = /", "is the root" },
                { GROUP "cgroups = /sys/fs/cgroup", "is the root" },
                { GROUP "cgroups = a//b", "level" },
                { GROUP "cgroups = ./a", "level" },
                { GROUP "cgroups = a/..", "level" },
                { GROUP "cgroups = pod:web", "pod:NAMESPACE/NAME" },
                { GROUP "cgroups = containers:web", "unknown prefix" },
                { GROUP "exclude = Name:a/b", "unknown prefix" },
                { GROUP "cgroups = label:tier", "label:KEY=VALUE" },
                { GROUP "cgroups = label:=gold", "label:KEY=VALUE" },
                { GROUP "cgroups = image:", "image:NAME" },
                { GROUP "cgroups = container:", "container:NAME" },
                { GROUP "cgroups = [a.service]", "a list needs no brackets" },
                { GROUP "cgroups = [a.service, b.service]", "a list needs no brackets" },
                { GROUP "cgroups = job[0-9.service", "has no partner" },
                { GROUP "cgroups = {a,b}.service", "braces" },
                { GROUP "cgroups =+a.service", "write '+='" },
                { GROUP "cgroups =+ a.service", "write '+='" },
                { GROUP "cgroups -= a.service", "there is no '-='" },
                { GROUP "allow = freze", "did you mean 'freeze'?" },
                { GROUP "allow = freeze kill", "is a comma missing?" },
        };

        check(cases, ELEMENTSOF(cases), errors_of);
}

static void test_conditions(void **state) {
        (void)state;
        static const Case cases[] = {
                { WHEN "memroy some 1ms/1s", "did you mean 'memory'?" },
                { WHEN "io sum 1ms/1s", "expected some or full" },
                { WHEN "io 100ms/1s", "as in 'io some 100ms/1s'" },
                { WHEN "io some 100ms", "THRESHOLD/WINDOW" },
                { WHEN "io some 100/1s", "'100' needs a unit, as in 500ms" },
                { WHEN "io some 100ms/1", "'1' needs a unit" },
                { WHEN "io some 2s/1s", "above its window of 1s" },
                { WHEN "io some 101%/1s", "more than 100%" },
                { WHEN "io some 0ms/1s", "more than 0" },
                { WHEN "io some 1ms/499ms", "from 500ms to 10s" },
                { WHEN "io some 1ms/11s", "from 500ms to 10s" },
                { WHEN "io some 1ms/1s cpu some 1ms/1s", "is a comma missing?" },
                { WHEN "io some 0,5s/1s", "comma in a number" },
                { WHEN "headroom > 5%", "followed by '<'" },
                { WHEN "headroom < 500", "needs a unit, as in 500M or 5%" },
                { WHEN "headroom < 5X", "is not a size" },
                { WHEN "headroom < 0M", "more than 0" },
                { WHEN "headroom < 5000T", "more than 4096T" },
                { WHEN "cpu full 1ms/1s", "use 'cpu some'" },
                { WHEN "io some 1ms/1s, cpu some 1ms/1s", "needs 'cause'" },
                { WHEN "headroom < 5%\ncause = io", "needs memory in 'cause'" },
                { WHEN, "needs 'when'" },
        };

        check(cases, ELEMENTSOF(cases), errors_of);
}

static void test_rules(void **state) {
        (void)state;
        static const Case cases[] = {
                { BARE RULE("memory") "[rule memroy]", "did you mean [rule memory]?" },
                { "[rule r]\nwhen = io some 1ms/1s\nwach = host", "did you mean 'watch'?" },
                { RULE("r") "for = 5", "needs a unit" },
                { RULE("r") "for = -5s", "is not a time" },
                { RULE("r") "for = 1e3s", "is not a time" },
                { RULE("r") "for = 1min 30", "needs a unit" },
                { RULE("r") "for = 366d", "more than a year" },
                { RULE("r") "end-above = 10M", "not a percentage" },
                { RULE("r") "starved-below = 0%", "more than 0" },
                { RULE("r") "hold-limit = 0s", "more than 0" },
                { RULE("r") "cause = disk", "expected memory, io or cpu" },
                { RULE("r") "confirm = bpf", "did you mean 'ebpf'?" },
                { RULE("r") "targets = @bacth", "unknown group 'bacth'; did you mean 'batch'?" },
                { RULE("r") "targets = @never", "no rule may act on" },
                { RULE("r") "steps = kill\ntargets =", "needs 'targets'" },
                { RULE("r") "steps = trottle", "unknown action 'trottle'; did you mean 'throttle'?" },
                { RULE("r") "steps = signal", "[action signal]" },
                { RULE("r") "kill-limit = 5", "COUNT/TIME" },
                { RULE("r") "kill-limit = 0/1s", "from 1 to 100" },
                { RULE("r") "kill-limit = 5/10", "needs a unit" },
                { RULE("r") "kill-limit = 5/0s", "more than 0" },
        };

        check(cases, ELEMENTSOF(cases), errors_of);
}

static void test_actions(void **state) {
        (void)state;
        static const Case cases[] = {
                { "[action mine]", "needs 'type'" },
                { "[action throtle]", "did you mean [action throttle]?" },
                { "[action a]\ntype = singal", "did you mean 'signal'?" },
                { "[action a]\ntpye = freeze", "unknown key 'tpye' in [action a]; did you mean 'type'?" },
                { "[action freeze]\ntype = kill", "always of type freeze" },
                { "[action freeze]\nfloor = 5%", "not a key of a freeze action" },
                { "[action freeze]\nforce = maybe", "expected yes, no" },
                { "[action signal]", "needs 'signal'" },
                { "[action exec]", "needs 'command'" },
                { "[action unit]", "needs 'verb'" },
                { ACTION("signal") "signal = SIGTREM", "did you mean 'SIGTERM'?" },
                { ACTION("signal") "signal = 0", "unknown signal" },
                { ACTION("signal") "signal = SIGRTMIN+99", "unknown signal" },
                { ACTION("signal") "signal = STOP\nundo-signal =", "needs 'undo-signal'" },
                { ACTION("signal") "signal = HUP\nscope = auto", "expected main, largest or cgroup" },
                { ACTION("signal") "signal = HUP\nmax-repeat = 1.5", "whole number from 1 to 100" },
                { ACTION("exec") "command = true", "not an absolute path" },
                { ACTION("exec") "command = /bin/sh 'a", "quote is not closed" },
                { ACTION("taint") "key = a b", "key" },
                { ACTION("taint") "key = a/b/c", "is not a taint's key" },
                { ACTION("taint") "key = node.kubernetes.io/memory-pressure", "belongs to Kubernetes" },
                { "[kubernetes]\napi = http://10.0.0.1", "use https://" },
                { "[action shed]\nlisten = 0.0.0.0:1\n" ACTION("shed") "listen = 0.0.0.0:1",
                  "[action shed] listens on" },
                { "[action reclaim]\namount = 10", "needs a unit" },
        };

        check(cases, ELEMENTSOF(cases), errors_of);
}

static void test_addresses(void **state) {
        (void)state;
        assert_contains(errors_of("[gateway]\nmetrics = 9750"), ":2: metrics: '9750' is not ADDRESS:PORT");
        assert_contains(errors_of("[gateway]\nmetrics = ::1:9750"), "is not ADDRESS:PORT");
        assert_contains(errors_of("[gateway]\nmetrics = localhost:65536"), "is not ADDRESS:PORT");
        assert_contains(errors_of(ACTION("webhook") "url = example.com"), "is not an http://");
        assert_contains(errors_of("[kubernetes]\nca-file = ca.crt"), "is not an absolute path");
}

static void test_warnings(void **state) {
        (void)state;
        static const Case cases[] = {
                { GROUP "cgroups = a\ncgroups = b", "warning: cgroups: this replaces the value on line 2" },
                { GROUP "cgroups = a\xe2\x80\x93z.service", "'a\\xe2\\x80\\x93z.service' has characters" },
                { BARE GROUP "allow += kill", "allows everything already" },
                { "[group spare]", "has no effect" },
                { RULE("r") "targets = batch", "the group is '@batch'" },
                { ACTION("exec") "command = /no/such/program", "does not exist" },
        };

        check(cases, ELEMENTSOF(cases), warnings_of);
}

static void test_all_mistakes_come_at_once_in_the_order_of_the_files(void **state) {
        (void)state;
        write_file("roles/bare.ini", RULE("r") "for = soon\n");
        write_file("conf.d/1.ini", "[daemon]\nmode = enforec\n");

        assert_string_equal(errors_of("[rule r]\r\nfor = 1s\r\nsteps = frezee, kil\r\n\r\n"
                                      "[gruop x]\r\nignored = yes\r\n" BARE "mod = observe\r\n"),
                            "roles/bare.ini:4: for: 'soon' is not a time such as 500ms, 2s or 10min\n"
                            "reliefd.ini:3: steps: unknown action 'frezee'; did you mean 'freeze'?\n"
                            "reliefd.ini:3: steps: unknown action 'kil'; did you mean 'kill'?\n"
                            "reliefd.ini:5: unknown section 'gruop'; did you mean 'group'?\n"
                            "reliefd.ini:9: unknown key 'mod' in [daemon]; did you mean 'mode'?\n"
                            "conf.d/1.ini:2: mode: unknown value 'enforec'; did you mean 'enforce'?\n");
}

static void test_a_misspelt_role_does_not_spoil_the_sections_that_tune_it(void **state) {
        (void)state;
        write_file("roles/mine.ini", RULE("r"));

        assert_one_message(errors_of("[daemon]\nrole = mien\n[rule r]\nfor = 1s\n"), 2, "'mine'?");
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_lines_and_headers),
                CONFIG_TEST(test_groups_and_patterns),
                CONFIG_TEST(test_conditions),
                CONFIG_TEST(test_rules),
                CONFIG_TEST(test_actions),
                CONFIG_TEST(test_addresses),
                CONFIG_TEST(test_warnings),
                CONFIG_TEST(test_all_mistakes_come_at_once_in_the_order_of_the_files),
                CONFIG_TEST(test_a_misspelt_role_does_not_spoil_the_sections_that_tune_it),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
