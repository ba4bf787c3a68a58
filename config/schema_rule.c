/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "config/quantity.h"
#include "config/schema.h"
#include "config/values.h"

static const char *const pick_names[PICK_COUNT] = { "culprit", "newest", "kubelet" };
static const char *const on_hold_limit_names[ON_HOLD_LIMIT_COUNT] = { "release", "next-step" };

static void parse_cause(Parser *parser, char *text, void *field) {
        Words resources = words_of(resource_names, RESOURCE_COUNT);
        int resource = parser_choose(parser, &resources, "resource", text);

        if (resource >= 0)
                *(unsigned *)field |= BIT(resource);
}

static void parse_step(Parser *parser, char *text, void *field) {
        Rule *rule = field;
        Words actions = store_action_names(parser->store);
        Words types = words_of(action_type_names, ACTION_TYPE_COUNT);

        if (words_find(&actions, text) < 0 && words_find(&types, text) >= 0) {
                parser_refuse(parser, "'%s' is a type of action; define the step in a section [action %s]",
                              text, text);
                return;
        }
        int action = parser_choose(parser, &actions, "action", text);
        if (action >= 0 && parser_has_room(parser, rule->n_steps, STEPS_MAX, "steps"))
                rule->steps[rule->n_steps++] = action;
}

static void clear_steps(Parser *parser, void *field) {
        (void)parser;
        ((Rule *)field)->n_steps = 0;
}

static void print_steps(Printer *printer, const void *field) {
        const Rule *rule = field;

        for (unsigned i = 0; i < rule->n_steps; i++)
                printer_add(printer, "%s", printer->store->actions[rule->steps[i]].name);
}

static void parse_kill_limit(Parser *parser, char *text, void *field) {
        Rule *rule = field;
        const char *window = text_trim(text_cut(text, "/"));

        if (!*window || !count_parse(text, 1, KILL_LIMIT_MAX, &rule->kill_limit))
                parser_refuse(parser, "'%s' is not COUNT/TIME with a count from 1 to %d, as in 5/10min",
                              parser->setting->value, KILL_LIMIT_MAX);
        else if (parser_accept(parser, window, time_parse(window, &rule->kill_window_usec)) &&
                 rule->kill_window_usec == 0)
                parser_refuse(parser, "'%s' must be more than 0", window);
}

static void print_kill_limit(Printer *printer, const void *field) {
        const Rule *rule = field;

        printer_add(printer, "%u/%s", rule->kill_limit, time_format(rule->kill_window_usec).text);
}

static void parse_share_with(Parser *parser, const char *text, double *share,
                             const char *(*parse)(const char *, Amount *)) {
        Amount amount = { 0 };

        if (parser_accept(parser, text, parse(text, &amount)) &&
            parser_accept(parser, text, amount.bytes == 0 ? NULL : "is not a percentage, as in 10%"))
                *share = amount.share;
}

static void parse_share(Parser *parser, char *text, void *field) {
        parse_share_with(parser, text, field, amount_parse);
}

static void parse_share_or_zero(Parser *parser, char *text, void *field) {
        parse_share_with(parser, text, field, amount_or_zero_parse);
}

static void print_share(Printer *printer, const void *field) {
        printer_add(printer, "%s", amount_format((Amount){ .share = *(const double *)field }).text);
}

static const ValueType value_share = { .parse = parse_share, .print = print_share, .is_numeric = true };
static const ValueType value_share_or_zero = { .parse = parse_share_or_zero,
                                               .print = print_share,
                                               .is_numeric = true };
static const ValueType value_causes = LIST_OF(parse_cause, clear_resources, print_resources);
static const ValueType value_steps = LIST_OF(parse_step, clear_steps, print_steps);
static const ValueType value_kill_limit = {
        .parse = parse_kill_limit,
        .print = print_kill_limit,
        .is_numeric = true,
};

#define IN_RULE(member) MEMBER_OF_EACH(rules, member)

const Key rule_keys[] = {
        { "watch", &value_watch, IN_EACH(rules) },
        { "when", &value_conditions, IN_EACH(rules) },
        { "for", &value_time, IN_RULE(for_usec) },
        { "cause", &value_causes, IN_RULE(causes) },
        { "confirm", &value_keyword, IN_RULE(confirm), ONE_OF(confirm_names) },
        { "starved-below", &value_share, IN_RULE(starved_share) },
        { "targets", &value_targets, IN_EACH(rules) },
        { "pick", &value_keyword, IN_RULE(pick), ONE_OF(pick_names) },
        { "steps", &value_steps, IN_EACH(rules) },
        { "end-above", &value_share_or_zero, IN_RULE(end_share) },
        { "step-after", &value_time, IN_RULE(step_after_usec) },
        { "release-after", &value_time, IN_RULE(release_after_usec) },
        { "hold-limit", &value_time, IN_RULE(hold_limit_usec), .least = 1 },
        { "on-hold-limit", &value_keyword, IN_RULE(on_hold_limit), ONE_OF(on_hold_limit_names) },
        { "kill-limit", &value_kill_limit, IN_EACH(rules) },
        { "mode", &value_keyword, IN_EACH(own_rule_modes), ONE_OF(mode_names) },
        { 0 },
};

static bool selects_group(const Selector selectors[], unsigned count, unsigned group) {
        for (unsigned i = 0; i < count; i++)
                if (selectors[i].kind == SELECTOR_GROUP && selectors[i].index == group)
                        return true;
        return false;
}

bool rule_names_group(const Rule *rule, unsigned group) {
        return selects_group(rule->watch, rule->n_watch, group) ||
               selects_group(rule->targets, rule->n_targets, group);
}

static void default_the_cause(Rule *rule) {
        unsigned resources = 0;

        for (unsigned i = 0; i < rule->n_when; i++)
                resources |= BIT(rule->when[i].resource);
        if (rule->causes == 0 && __builtin_popcount(resources) == 1)
                rule->causes = resources;
}

static void check_conditions(Parser *parser, const Rule *rule) {
        const Section *section = parser->section;
        bool has_headroom = false, has_cpu_full = false;

        for (const Condition *condition = rule->when; condition < rule->when + rule->n_when; condition++) {
                has_headroom |= condition->is_headroom;
                has_cpu_full |= condition->resource == RESOURCE_CPU && condition->kind == STALL_FULL;
        }
        if (has_cpu_full && rule_watches_host(rule))
                error_at(parser->messages, section_origin_of(section, "when", "watch"),
                         "'cpu full' is always zero for 'watch = host'; use 'cpu some'");

        if (rule->n_when == 0 || section_key_failed(section, "cause"))
                return;
        Origin origin = section_origin_of(section, "when", "cause");
        if (rule->causes == 0)
                error_at(parser->messages, origin,
                         "[rule %s] needs 'cause', as in 'cause = memory': its conditions mix resources",
                         rule->name);
        else if (has_headroom && !(rule->causes & BIT(RESOURCE_MEMORY)))
                error_at(parser->messages, origin, "a headroom condition needs memory in 'cause'");
}

/* A section that only tunes a rule, under a name one slip away from it. */
static bool report_misspelt_name(Parser *parser) {
        const Section *section = parser->section;
        Words earlier = store_rule_names(parser->store);

        earlier.count = parser->index;
        const char *meant = words_nearest(&earlier, section->name);
        if (!meant || section_find(section, "watch") || section_find(section, "when"))
                return false;

        /* A rule may be switched off ahead of the role that brings it. */
        (parser->store->own_rule_modes[parser->index] == MODE_OFF ? warning_at : error_at)(
                parser->messages, section->origin,
                "[rule %s] has no 'watch' or 'when'; did you mean [rule %s]?", section->name, meant);
        return true;
}

void rule_parse(Parser *parser) {
        Rule *rule = &parser->store->rules[parser->index];
        Mode *own_mode = &parser->store->own_rule_modes[parser->index];

        *own_mode = MODE_ENFORCE;
        rule->confirm = CONFIRM_EBPF;
        rule->starved_share = 1;
        rule->step_after_usec = SEC(1);
        rule->release_after_usec = SEC(10);
        rule->hold_limit_usec = MINUTES(10);
        rule->kill_limit = 5;
        rule->kill_window_usec = MINUTES(10);
        keys_parse(parser, rule_keys);
        default_the_cause(rule);

        if (report_misspelt_name(parser) || *own_mode == MODE_OFF)
                return;
        parser_require(parser, "watch", rule->n_watch > 0, "@protected");
        parser_require(parser, "when", rule->n_when > 0, "memory some 100ms/1s");
        parser_require(parser, "targets",
                       rule->n_targets > 0 ||
                               rule->n_steps == rule_count_host_steps(&parser->store->config, rule),
                       "@batch");
        check_conditions(parser, rule);
}
