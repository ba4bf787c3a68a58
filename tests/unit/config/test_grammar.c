/* SPDX-License-Identifier: MIT */
#include <signal.h>

#include "config/roles.h"
#include "tests/unit/config/fixture.h"

static void test_an_empty_file_observes_with_the_server_role(void **state) {
        (void)state;
        const Config *config = load("");

        assert_string_equal(config->role, "server");
        assert_int_equal(config->mode, MODE_OBSERVE);
        assert_string_equal(config->groups[GROUP_NEVER].name, "never");
        assert_string_equal(config->groups[GROUP_PROTECTED].name, "protected");
        assert_string_equal(config->groups[GROUP_BATCH].name, "batch");
        assert_int_equal(config->groups[GROUP_BATCH].cgroups.count, 2); /* what "reliefctl run" starts */
        assert_true(config->n_rules > 0);
        for (unsigned i = 0; i < config->n_rules; i++)
                assert_int_not_equal(config->rules[i].mode, MODE_ENFORCE);
}

static void test_prevention_and_trimming_are_off_until_asked_for(void **state) {
        (void)state;
        for (unsigned i = 0; i < n_shipped_roles; i++)
                assert_false(config_prevents_or_trims(
                        load(formatted("[daemon]\nrole = %s\n", shipped_roles[i].name))));
        assert_int_equal(load(BARE "prevent = Yes\n")->prevents, BIT(RESOURCE_COUNT) - 1);
        assert_int_equal(load(BARE "prevent = off\n")->prevents, 0);
        assert_contains(printed(load(BARE "prevent = CPU\nprevent += memory\n")), "prevent = memory, cpu\n");
        assert_one_message(errors_of(BARE "prevent = no, io\n"), 3, "'no' cannot be part of a list");
        assert_one_message(errors_of(BARE "prevent = disk\n"), 3, "unknown value 'disk'");
        assert_int_equal(config_trimmed_groups(load(BARE "[group cold]\ncgroups = a.service\ntrim = yes\n")),
                         BIT(GROUP_BATCH + 1));
}

static void test_every_key_of_a_rule(void **state) {
        (void)state;
        const Config *config = load(BARE "[rule r]\n"
                                         "watch = @protected, db.service, host\n"
                                         "when = memory some 100ms/1s, io full 29%/2s\n"
                                         "when += headroom < 5%, headroom < 500M\n"
                                         "for = 3s\ncause = memory, io\nconfirm = psi\n"
                                         "targets = jobs/*, @batch\npick = newest\nsteps = freeze, kill\n"
                                         "step-after = 2s\nrelease-after = 1min\nhold-limit = 1h\n"
                                         "on-hold-limit = next-step\nkill-limit = 7/30s\n");
        const Rule *rule = rule_named(config, "r");

        assert_int_equal(rule->n_watch, 3);
        assert_int_equal(rule->watch[0].kind, SELECTOR_GROUP);
        assert_int_equal(rule->watch[0].index, GROUP_PROTECTED);
        assert_string_equal(config->patterns[rule->watch[1].index].text, "db.service");
        assert_int_equal(rule->watch[2].kind, SELECTOR_HOST);

        assert_int_equal(rule->n_when, 4);
        assert_int_equal(rule->when[0].resource, RESOURCE_MEMORY);
        assert_int_equal(rule->when[0].kind, STALL_SOME);
        assert_int_equal(rule->when[0].threshold_usec, MSEC(100));
        assert_int_equal(rule->when[0].window_usec, SEC(1));
        assert_int_equal(rule->when[1].resource, RESOURCE_IO);
        assert_int_equal(rule->when[1].kind, STALL_FULL);
        assert_int_equal(rule->when[1].threshold_usec, MSEC(580));
        assert_true(rule->when[2].is_headroom);
        assert_int_equal(amount_bytes(rule->when[2].headroom, 1000), 50);
        assert_int_equal(amount_bytes(rule->when[3].headroom, 1000), MIB(500));

        assert_int_equal(rule->for_usec, SEC(3));
        assert_int_equal(rule->causes, BIT(RESOURCE_MEMORY) | BIT(RESOURCE_IO));
        assert_int_equal(rule->confirm, CONFIRM_PSI);
        assert_int_equal(rule->n_targets, 2);
        assert_string_equal(config->patterns[rule->targets[0].index].text, "jobs/*");
        assert_int_equal(rule->targets[1].index, GROUP_BATCH);
        assert_int_equal(rule->pick, PICK_NEWEST);
        assert_int_equal(rule->n_steps, 2);
        assert_int_equal(config->actions[rule->steps[0]].type, ACTION_FREEZE);
        assert_int_equal(config->actions[rule->steps[1]].type, ACTION_KILL);
        assert_int_equal(rule->step_after_usec, SEC(2));
        assert_int_equal(rule->release_after_usec, MINUTES(1));
        assert_int_equal(rule->hold_limit_usec, MINUTES(60));
        assert_int_equal(rule->on_hold_limit, ON_HOLD_LIMIT_NEXT_STEP);
        assert_int_equal(rule->kill_limit, 7);
        assert_int_equal(rule->kill_window_usec, SEC(30));
}

static void test_defaults(void **state) {
        (void)state;
        const char *text = printed(load(BARE RULE("r")));

        assert_contains(
                text,
                "for = 0s\ncause = io\nconfirm = ebpf\nstarved-below = 100%\ntargets =\npick = culprit\nsteps =\n"
                "end-above = 0%\nstep-after = 1s\nrelease-after = 10s\nhold-limit = 10min\n"
                "on-hold-limit = release\nkill-limit = 5/10min\nmode = enforce\n");
        assert_contains(text, "type = throttle\nfloor = 5%, 32M\nwait = 0s\n");
        assert_contains(text, "type = reclaim\namount = 25%\nwait = 0s\n");
        assert_contains(text, "type = freeze\nforce = no\nwait = 0s\n");
        assert_contains(text, "type = terminate\nscope = auto\nwait = 5s\n");
        assert_contains(text, "type = kill\nscope = auto\nwait = 0s\n");
}

static void test_a_rule_never_runs_above_the_daemons_mode(void **state) {
        (void)state;
        const char *rules = RULE("a") RULE("b") "mode = observe\n" RULE("c") "mode = off\n";
        const Config *observing = load(formatted(BARE "%s", rules));
        const Config *enforcing = load(formatted(BARE "mode = enforce\n%s", rules));
        const Config *dry = load_source((ConfigSource){ .path = MAIN_FILE, .dry_run = true }).config;

        assert_int_equal(rule_named(enforcing, "a")->mode, MODE_ENFORCE);
        assert_int_equal(rule_named(enforcing, "b")->mode, MODE_OBSERVE);
        assert_int_equal(rule_named(enforcing, "c")->mode, MODE_OFF);
        assert_int_equal(rule_named(observing, "a")->mode, MODE_OBSERVE);
        assert_int_equal(dry->mode, MODE_OBSERVE);
        assert_int_equal(rule_named(dry, "a")->mode, MODE_OBSERVE);
        assert_int_equal(rule_named(dry, "c")->mode, MODE_OFF);
}

static void test_a_name_may_be_used_above_its_section(void **state) {
        (void)state;
        const Config *config = load(BARE RULE("r") "targets = @pool\nsteps = fewer\n"
                                                   "[group pool]\nallow = fewer\n"
                                                   "[action fewer]\nsignal = SIGTTOU\nundo-signal = SIGTTIN\n"
                                                   "max-repeat = 3\nwait = 5s\ntype = signal\n");
        const Rule *rule = rule_named(config, "r");
        const Action *action = &config->actions[rule->steps[0]];

        assert_int_equal(config->groups[rule->targets[0].index].allowed_actions, BIT(rule->steps[0]));
        assert_int_equal(action->signal, SIGTTOU);
        assert_int_equal(action->undo_signal, SIGTTIN);
        assert_int_equal(action->scope, SCOPE_MAIN);
        assert_int_equal(action->max_repeat, 3);
        assert_int_equal(action->wait_usec, SEC(5));
}

static void test_built_in_actions_can_be_tuned(void **state) {
        (void)state;
        const Config *config = load(BARE "[action throttle]\nfloor = 1G\n[action kill]\nscope = cgroup\n");

        assert_int_equal(action_named(config, "throttle")->floor_bytes, GIB(1));
        assert_true(action_named(config, "throttle")->floor_share == 0.05);
        assert_int_equal(action_named(config, "kill")->scope, SCOPE_CGROUP);
        assert_int_equal(action_named(config, "kill")->signal, SIGKILL);
        assert_int_equal(action_named(config, "terminate")->signal, SIGTERM);
}

static void test_allow_takes_types_and_names(void **state) {
        (void)state;
        const Config *config = load(BARE "[action hard]\ntype = freeze\n[group batch]\nallow = freeze\n"
                                         "[group protected]\nallow = hard\n[group never]\nallow =\n");
        uint64_t hard = BIT(action_named(config, "hard") - config->actions);
        uint64_t freeze = BIT(action_named(config, "freeze") - config->actions);

        assert_int_equal(config->groups[GROUP_BATCH].allowed_actions, hard | freeze);
        assert_int_equal(config->groups[GROUP_PROTECTED].allowed_actions, hard);
        assert_int_equal(config->groups[GROUP_NEVER].allowed_actions, 0);
}

static void test_a_command_is_split_without_a_shell(void **state) {
        (void)state;
        static const char words[] = "/bin/sh\0-c\0a ; b # c\0it's\0\0$X,*";
        const Config *config = load(
                BARE "[action a]\ntype = exec\ncommand = /bin/sh  -c 'a ; b # c' \"it's\" '' $X,* ; why\n");
        Command command = action_named(config, "a")->command;

        assert_int_equal(command.size, sizeof(words));
        assert_memory_equal(command.words, words, sizeof(words));
}

static void test_a_pattern_knows_its_kind_and_origin(void **state) {
        (void)state;
        const Config *config = load("[group batch]\ncgroups = a/*\nexclude = b.service\n");
        const Pattern *member = &config->patterns[config->groups[GROUP_BATCH].cgroups.first];
        const Pattern *excluded = &config->patterns[config->groups[GROUP_BATCH].exclude.first];

        assert_int_equal(member->kind, PATTERN_PATH);
        assert_string_equal(member->file, MAIN_FILE);
        assert_int_equal(member->line, 2);
        assert_false(member->shipped || member->is_exclude);
        assert_int_equal(excluded->kind, PATTERN_UNIT);
        assert_true(excluded->is_exclude);
        assert_true(config->patterns[config->groups[GROUP_NEVER].cgroups.first].shipped);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                CONFIG_TEST(test_an_empty_file_observes_with_the_server_role),
                CONFIG_TEST(test_prevention_and_trimming_are_off_until_asked_for),
                CONFIG_TEST(test_every_key_of_a_rule),
                CONFIG_TEST(test_defaults),
                CONFIG_TEST(test_a_rule_never_runs_above_the_daemons_mode),
                CONFIG_TEST(test_a_name_may_be_used_above_its_section),
                CONFIG_TEST(test_built_in_actions_can_be_tuned),
                CONFIG_TEST(test_allow_takes_types_and_names),
                CONFIG_TEST(test_a_command_is_split_without_a_shell),
                CONFIG_TEST(test_a_pattern_knows_its_kind_and_origin),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
