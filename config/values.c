/* SPDX-License-Identifier: MIT */
#include "config/values.h"

#include <string.h>

#include "config/quantity.h"

static void parse_keyword(Parser *parser, char *text, void *field) {
        const Key *key = parser->key;
        Words words = words_of(key->words + key->least, key->most - key->least + 1);
        int index = parser_choose(parser, &words, "value", text);

        if (index >= 0)
                *(unsigned *)field = key->least + index;
}

static void print_keyword(Printer *printer, const void *field) {
        printer_add(printer, "%s", printer->key->words[*(const unsigned *)field]);
}

const ValueType value_keyword = { .parse = parse_keyword, .print = print_keyword };

void clear_resources(Parser *parser, void *field) {
        (void)parser;
        *(unsigned *)field = 0;
}

void print_resources(Printer *printer, const void *field) {
        for (unsigned resource = 0; resource < RESOURCE_COUNT; resource++)
                if (*(const unsigned *)field & BIT(resource))
                        printer_add(printer, "%s", resource_names[resource]);
}

const char *const yes_then_no[8] = { "yes", "no", "on", "off", "true", "false", "1", "0" };

static void parse_boolean(Parser *parser, char *text, void *field) {
        Words words = words_of(yes_then_no, ELEMENTSOF(yes_then_no));

        *(bool *)field = parser_choose(parser, &words, "value", text) % 2 == 0;
}

static void print_boolean(Printer *printer, const void *field) {
        printer_add(printer, "%s", *(const bool *)field ? "yes" : "no");
}

const ValueType value_boolean = { .parse = parse_boolean, .print = print_boolean };

static void parse_count(Parser *parser, char *text, void *field) {
        const Key *key = parser->key;

        if (!count_parse(text, key->least, key->most, field))
                parser_refuse(parser, "'%s' is not a whole number from %u to %u", text, key->least,
                              key->most);
}

static void print_count(Printer *printer, const void *field) {
        printer_add(printer, "%u", *(const unsigned *)field);
}

const ValueType value_count = { .parse = parse_count, .print = print_count };

static void parse_time(Parser *parser, char *text, void *field) {
        uint64_t *usec = field;

        if (parser_accept(parser, text, time_parse(text, usec)) && *usec < parser->key->least)
                parser_refuse(parser, "'%s' must be more than 0", text);
}

static void print_time(Printer *printer, const void *field) {
        printer_add(printer, "%s", time_format(*(const uint64_t *)field).text);
}

const ValueType value_time = { .parse = parse_time, .print = print_time, .is_numeric = true };

static void parse_amount(Parser *parser, char *text, void *field) {
        parser_accept(parser, text, amount_parse(text, field));
}

static void print_amount(Printer *printer, const void *field) {
        printer_add(printer, "%s", amount_format(*(const Amount *)field).text);
}

const ValueType value_amount = { .parse = parse_amount, .print = print_amount, .is_numeric = true };

static void parse_word(Parser *parser, char *text, void *field) {
        if (strpbrk(text, BLANKS QUOTES) || strchr(";#", *text))
                parser_refuse(parser, "'%s' must be one word, with no quotes in it", text);
        else if (parser->key->most > 0 && strlen(text) > parser->key->most)
                parser_refuse(parser, "'%s' is too long: at most %u bytes", text, parser->key->most);
        else
                *(const char **)field = arena_strdup(&parser->store->strings, text);
}

void value_clear_text(Parser *parser, void *field) {
        (void)parser;
        *(const char **)field = NULL;
}

static void print_word(Printer *printer, const void *field) {
        const char *word = *(const char *const *)field;

        if (word)
                printer_add(printer, "%s", word);
}

static void parse_path(Parser *parser, char *text, void *field) {
        if (parser_accept(parser, text, *text == '/' ? NULL : "is not an absolute path"))
                parse_word(parser, text, field);
}

static void parse_address(Parser *parser, char *text, void *field) {
        const char *colon = strrchr(text, ':');
        unsigned port;

        bool is_valid = colon && colon > text && count_parse(colon + 1, 1, UINT16_MAX, &port) &&
                        (*text == '[' ? colon[-1] == ']' : strpbrk(text, ":/") == colon);
        if (is_valid)
                parse_word(parser, text, field);
        else
                parser_refuse(parser, "'%s' is not ADDRESS:PORT, as in 127.0.0.1:9750 or [::1]:9750", text);
}

const ValueType value_word = { .parse = parse_word, .clear = value_clear_text, .print = print_word };
const ValueType value_path = { .parse = parse_path, .clear = value_clear_text, .print = print_word };
const ValueType value_address = { .parse = parse_address, .clear = value_clear_text, .print = print_word };
