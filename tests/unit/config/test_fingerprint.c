/* SPDX-License-Identifier: MIT */
#include "tests/unit/config/fixture.h"

#define BASE BARE "mode = enforce\n" RULE("r") "targets = @batch\nsteps = throttle, freeze\n"

static uint64_t fingerprint_of(const char *text) {
        return rule_named(load(text), "r")->fingerprint;
}

static uint64_t fingerprint_with(const char *drop_in) {
        write_file("conf.d/1.ini", drop_in);
        return fingerprint_of(BASE);
}

static void test_it_changes_with_whatever_decides_what_the_rule_does(void **state) {
        (void)state;
        static const char *const changes[] = {
                "[daemon]\nmode = observe",
                "[rule r]\nmode = off",
                "[rule r]\nwatch += a",
                "[rule r]\nwhen = io some 101ms/1s",
                "[rule r]\ntargets += a",
                "[rule r]\nsteps = freeze, throttle",
                "[rule r]\nend-above = 30%",
                "[rule r]\nhold-limit = 1h",
                "[action throttle]\nfloor = 6%",
                "[group batch]\ncgroups += a",
                "[group batch]\nexclude += a",
                "[group batch]\nallow = throttle",
                "[group protected]\ncgroups += a",
                "[group never]\ncgroups += a",
                "[group gentle]\ncgroups = a\nallow = throttle",
        };
        uint64_t base = fingerprint_with("");

        for (size_t i = 0; i < ELEMENTSOF(changes); i++)
                if (fingerprint_with(changes[i]) == base)
                        fail_msg("unchanged by:\n%s", changes[i]);
}

static void test_it_stays_through_everything_else(void **state) {
        (void)state;
        static const char *const changes[] = {
                "[rule r]\nwhen = IO some 10%/1000ms",
                "[rule r]\nstep-after = 1s",
                "[action kill]\nscope = cgroup",
                "[group batch]\nallow = freeze, throttle",
                "[rule other]\nwatch = @more\nwhen = headroom < 1%\n[group more]\ncgroups = a",
        };
        uint64_t base = fingerprint_with("");

        for (size_t i = 0; i < ELEMENTSOF(changes); i++)
                if (fingerprint_with(changes[i]) != base)
                        fail_msg("changed by:\n%s", changes[i]);
}

static void test_it_does_not_depend_on_indexes(void **state) {
        (void)state;
        const char *own = BARE RULE("r") "targets = @g, p\nsteps = a\n[group g]\n[action a]\ntype = kill\n";
        const char *earlier = RULE("first") "targets = @f, q\n[group f]\n[action z]\ntype = freeze\n";

        assert_int_equal(fingerprint_of(own), fingerprint_of(formatted("%s%s", earlier, own)));
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_it_changes_with_whatever_decides_what_the_rule_does),
                CONFIG_TEST(test_it_stays_through_everything_else),
                CONFIG_TEST(test_it_does_not_depend_on_indexes),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
