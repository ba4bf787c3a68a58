/* SPDX-License-Identifier: MIT */
#include <signal.h>

#include "config/quantity.h"
#include "tests/unit/config/fixture.h"

static void test_untidy_files_read_as_the_clean_one(void **state) {
        (void)state;
        static const char *const untidy[] = {
                "[daemon]\r\nmode = enforce\r\n[group batch]\r\ncgroups += A, b\r\n",
                "[daemon]\rmode = enforce\r[group batch]\rcgroups += A, b",
                "\xef\xbb\xbf[daemon]\nmode = enforce\n\xef\xbb\xbf[group batch]\ncgroups += A, b\n",
                "\xef\xbb\xbf# a = b\n\f\n[daemon]\nmode = enforce\n  ; [rule]\n [group batch]\ncgroups += A, b\n",
                "[DAEMON]\nMode = ENFORCE\nROLE = Server\n[Group Batch]\nCGROUPS += A, b\n",
                "  [ daemon ]  \n\tmode\t=\tenforce \n  [group \t batch]\n cgroups+=A\n    cgroups + = b\n",
                "[daemon] ; it's\nmode = enforce # it's\n[group batch]\t;x\n#a = 'b\ncgroups += A, b\t; c, d\n",
                "[daemon]\nmode = \"enforce\"\n[group batch]\ncgroups += 'A', \"b\"\n",
                "[daemon]\nmode: enforce\n[group batch]\ncgroups += \"A, b\"\n",
                "[daemon]\nmode=enforce\n[group batch]\ncgroups += ,A,,b,\n",
                "[group batch]\ncgroups += A\n[daemon]\nmode = enforce\n[group batch]\ncgroups += b\n",
        };
        const char *clean = printed(load("[daemon]\nmode = enforce\n[group batch]\ncgroups += A, b\n"));

        assert_contains(clean, "A, b\n");
        for (size_t i = 0; i < ELEMENTSOF(untidy); i++)
                assert_string_equal(printed(load(untidy[i])), clean);
}

static void test_untidy_rules_read_as_the_clean_one(void **state) {
        (void)state;
        const Config *clean = load("[rule r]\nwatch = host, @batch\ncause = memory\nkill-limit = 2/1min\n"
                                   "when = io some 300ms/1s, headroom < 1536M\n");
        const Config *untidy = load("[rule R]\nwatch = HOST,@Batch\ncause = Memory\nKill-Limit = 2 / 60 s\n"
                                    "when = IO  Some  30 % / 1 sec,Headroom<1.5 GiB\n");

        assert_string_equal(printed(untidy), printed(clean));
}

static void test_times(void **state) {
        (void)state;
        static const struct {
                const char *text;
                uint64_t usec;
        } cases[] = {
                { "0", 0 },
                { "7us", 7 },
                { "7\xc2\xb5s", 7 },
                { "500MS", MSEC(500) },
                { ".5s", MSEC(500) },
                { "0.29s", MSEC(290) },
                { "2 s", SEC(2) },
                { "2 Seconds", SEC(2) },
                { "10m", MINUTES(10) },
                { "10min", MINUTES(10) },
                { "1min 30s", SEC(90) },
                { "1h30m", MINUTES(90) },
                { "1 day", MINUTES(1440) },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                uint64_t usec = 1, again = 1;

                assert_null(time_parse(cases[i].text, &usec));
                assert_int_equal(usec, cases[i].usec);
                assert_null(time_parse(time_format(usec).text, &again));
                assert_int_equal(again, usec);
        }
}

static void test_amounts(void **state) {
        (void)state;
        static const char *const cases[][2] = {
                { "500M", "500M" }, { "500MiB", "500M" }, { "500 mb", "500M" },      { "500Mi", "500M" },
                { "0.5G", "512M" }, { "1024k", "1M" },    { "1000 bytes", "1000B" }, { "2T", "2T" },
                { "5 %", "5%" },    { "0.25%", "0.25%" }, { "100.0%", "100%" },      { "10%", "10%" },
        };

        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                Amount amount = { 0 };

                assert_null(amount_parse(cases[i][0], &amount));
                assert_string_equal(amount_format(amount).text, cases[i][1]);
        }
}

static void test_booleans(void **state) {
        (void)state;
        static const char *const no_then_yes[] = { "no", "yes", "OFF", "On", "False", "true", "0", "1" };

        for (size_t i = 0; i < ELEMENTSOF(no_then_yes); i++) {
                const Config *config = load(formatted("[action freeze]\nforce = %s\n", no_then_yes[i]));

                assert_int_equal(action_named(config, "freeze")->force, i % 2);
        }
}

static int signal_spelt(const char *text) {
        return action_named(load(formatted("[action signal]\nsignal = %s\n", text)), "signal")->signal;
}

static void test_signals(void **state) {
        (void)state;
        assert_int_equal(signal_spelt("SIGUSR1"), SIGUSR1);
        assert_int_equal(signal_spelt("usr1"), SIGUSR1);
        assert_int_equal(signal_spelt("SIGIO"), SIGIO);
        assert_int_equal(signal_spelt("SIGSYS"), SIGSYS);
        assert_int_equal(signal_spelt("15"), SIGTERM);
        assert_int_equal(signal_spelt("RTMIN"), SIGRTMIN);
        assert_int_equal(signal_spelt("SIGRTMIN + 3"), SIGRTMIN + 3);
        assert_int_equal(signal_spelt("sigrtmax-1"), SIGRTMAX - 1);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_untidy_files_read_as_the_clean_one),
                CONFIG_TEST(test_untidy_rules_read_as_the_clean_one),
                CONFIG_TEST(test_times),
                CONFIG_TEST(test_amounts),
                CONFIG_TEST(test_booleans),
                CONFIG_TEST(test_signals),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
