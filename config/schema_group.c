/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "config/schema.h"
#include "config/values.h"

static void parse_allowed(Parser *parser, char *text, void *field) {
        const Store *store = parser->store;
        uint64_t *allowed = field;
        Words words = words_of(action_type_names, ACTION_TYPE_COUNT);

        for (unsigned i = 0; i < store->config.n_actions; i++)
                words_add(&words, store->actions[i].name);
        int index = parser_choose(parser, &words, "action or type", text);
        if (index < 0)
                return;

        for (unsigned i = 0; i < store->config.n_actions; i++)
                if ((unsigned)index == store->actions[i].type || (unsigned)index == ACTION_TYPE_COUNT + i)
                        *allowed |= BIT(i);
}

static void clear_allowed(Parser *parser, void *field) {
        (void)parser;
        *(uint64_t *)field = 0;
}

static void print_allowed(Printer *printer, const void *field) {
        uint64_t allowed = *(const uint64_t *)field & ~printer->ignored_actions;

        for (unsigned i = 0; i < printer->store->config.n_actions; i++)
                if (allowed & BIT(i))
                        printer_add(printer, "%s", printer->store->actions[i].name);
}

static bool allows_all(const Printer *printer, const void *field) {
        return (*(const uint64_t *)field | printer->ignored_actions) == UINT64_MAX;
}

static const ValueType value_allowed = {
        .parse = parse_allowed,
        .clear = clear_allowed,
        .print = print_allowed,
        .is_unset = allows_all,
        .is_list = true,
};

const Key group_keys[] = {
        { "cgroups", &value_cgroups, MEMBER_OF_EACH(groups, cgroups) },
        { "exclude", &value_exclude, MEMBER_OF_EACH(groups, exclude) },
        { "allow", &value_allowed, MEMBER_OF_EACH(groups, allowed_actions) },
        { "trim", &value_boolean, MEMBER_OF_EACH(groups, trim) },
        { 0 },
};

void group_parse(Parser *parser) {
        Group *group = &parser->store->groups[parser->index];

        group->allowed_actions = UINT64_MAX;
        keys_parse(parser, group_keys);

        parser->setting = section_find(parser->section, "allow");
        if (parser->setting && parser->setting->appends && group->allowed_actions == UINT64_MAX)
                parser_warn(parser, "the group allows everything already; 'allow =' would set a limit");
}

/* A misspelt [group protected] would be a new group that protects nothing. */
void group_check_use(Parser *parser) {
        const Store *store = parser->store;
        const Group *group = &store->groups[parser->index];
        Origin origin = parser->section->origin;

        if (parser->index <= GROUP_BATCH || origin.shipped)
                return;
        for (unsigned i = 0; i < store->config.n_rules; i++)
                if (rule_names_group(&store->rules[i], parser->index))
                        return;

        Words built_in = store_group_names(store);
        built_in.count = GROUP_BATCH + 1;
        const char *meant = words_nearest(&built_in, group->name);
        if (meant && *meant == *group->name && !strpbrk(group->name, "0123456789-_."))
                error_at(parser->messages, origin, "no rule names the group '%s'; did you mean '%s'?",
                         group->name, meant);
        else if (group->allowed_actions == UINT64_MAX && !group->trim)
                warning_at(parser->messages, origin, "the group '%s' has no effect: no rule names '@%s'",
                           group->name, group->name);
}
