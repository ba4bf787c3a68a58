/* SPDX-License-Identifier: MIT */

/* The sections that there is one of: [daemon], [gateway] and [kubernetes]. */

#include <string.h>

#include "config/schema.h"
#include "config/values.h"

/* The role was chosen when the files were read. */
static void parse_role(Parser *parser, char *text, void *field) {
        (void)field;
        parser_accept(parser, text, name_problem(text_fold(text)));
}

static void print_role(Printer *printer, const void *field) {
        printer_add(printer, "%s", (const char *)field);
}

static void parse_trusted_group(Parser *parser, char *text, void *field) {
        Words names = store_group_names(parser->store);
        int index = parser_choose(parser, &names, "group", text + (*text == '@'));

        if (index >= 0)
                ((Group *)field)[index].trust_labels = true;
}

static void clear_trusted_groups(Parser *parser, void *field) {
        for (unsigned i = 0; i < parser->store->config.n_groups; i++)
                ((Group *)field)[i].trust_labels = false;
}

static void print_trusted_groups(Printer *printer, const void *field) {
        const Group *groups = field;

        for (unsigned i = 0; i < printer->store->config.n_groups; i++)
                if (groups[i].trust_labels)
                        printer_add(printer, "%s", groups[i].name);
}

static void parse_reserve(Parser *parser, char *text, void *field) {
        *(Amount *)field = (Amount){ 0 };
        if (strcmp(text, "0") != 0)
                value_amount.parse(parser, text, field);
}

static void print_reserve(Printer *printer, const void *field) {
        const Amount *amount = field;

        if (amount->bytes == 0 && amount->share == 0)
                printer_add(printer, "0");
        else
                value_amount.print(printer, field);
}

#define ALL_RESOURCES ((unsigned)BIT(RESOURCE_COUNT) - 1)

/* "yes" and "no" stand for a whole list, so nothing may stand beside them. */
static void parse_prevented(Parser *parser, char *text, void *field) {
        Words words = words_of(resource_names, RESOURCE_COUNT);
        unsigned *prevents = field;

        for (size_t i = 0; i < ELEMENTSOF(yes_then_no); i++)
                words_add(&words, yes_then_no[i]);
        int index = parser_choose(parser, &words, "value", text);
        if (index < RESOURCE_COUNT)
                *prevents |= index < 0 ? 0 : BIT(index);
        else if (parser->setting->appends || strchr(parser->setting->value, ','))
                parser_refuse(parser, "'%s' cannot be part of a list; write it alone, or list resources",
                              text);
        else
                *prevents = (index - RESOURCE_COUNT) % 2 == 0 ? ALL_RESOURCES : 0;
}

static void print_prevented(Printer *printer, const void *field) {
        unsigned prevents = *(const unsigned *)field;

        if (prevents == 0 || prevents == ALL_RESOURCES)
                printer_add(printer, "%s", prevents != 0 ? "yes" : "no");
        else
                print_resources(printer, field);
}

static const ValueType value_prevented = LIST_OF(parse_prevented, clear_resources, print_prevented);
static const ValueType value_reserve = { .parse = parse_reserve, .print = print_reserve, .is_numeric = true };
static const ValueType value_role = { .parse = parse_role, .print = print_role };
static const ValueType value_trusted_groups =
        LIST_OF(parse_trusted_group, clear_trusted_groups, print_trusted_groups);

const Key daemon_keys[] = {
        { "role", &value_role, IN_STORE(config.role) },
        { "mode", &value_keyword, IN_STORE(config.mode), ONE_OF(mode_names), .least = MODE_OBSERVE },
        { "prevent", &value_prevented, IN_STORE(config.prevents) },
        { "trust-labels", &value_trusted_groups, IN_STORE(groups) },
        { 0 },
};

const Key gateway_keys[] = {
        { "metrics", &value_address, IN_STORE(config.metrics_address) },
        { 0 },
};

const Key kubernetes_keys[] = {
        { "api", &value_api_url, IN_STORE(config.kubernetes.api) },
        { "node", &value_word, IN_STORE(config.kubernetes.node) },
        { "token-file", &value_path, IN_STORE(config.kubernetes.token_file) },
        { "ca-file", &value_path, IN_STORE(config.kubernetes.ca_file) },
        { "protect-critical", &value_boolean, IN_STORE(config.kubernetes.protect_critical) },
        { "reserve", &value_reserve, IN_STORE(config.kubernetes.reserve) },
        { 0 },
};

void daemon_parse(Parser *parser) {
        parser->store->config.mode = MODE_OBSERVE;
        keys_parse(parser, daemon_keys);
}

void gateway_parse(Parser *parser) {
        parser->store->has_gateway = true;
        keys_parse(parser, gateway_keys);
}

void kubernetes_parse(Parser *parser) {
        Kubernetes *kubernetes = &parser->store->config.kubernetes;

        parser->store->has_kubernetes = kubernetes->is_used = true;
        keys_parse(parser, kubernetes_keys);
        parser->setting = section_find(parser->section, "api");
        if (kubernetes->api && strncasecmp(kubernetes->api, "https://", strlen("https://")) != 0)
                parser_refuse(parser, "the token would travel in the clear; use https://");
}
