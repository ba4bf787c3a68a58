/* SPDX-License-Identifier: MIT */
#include "config/keys.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

#define WRAP_COLUMN 100

/* In a variadic function whose last named parameter is `format`. */
#define FORMAT_INTO(buffer)                                                                                  \
        do {                                                                                                 \
                va_list arguments;                                                                           \
                va_start(arguments, format);                                                                 \
                vsnprintf(buffer, sizeof(buffer), format, arguments);                                        \
                va_end(arguments);                                                                           \
        } while (0)

void parser_refuse(Parser *parser, const char *format, ...) {
        char text[UNCUT_MESSAGE_BYTES_MAX];

        FORMAT_INTO(text);
        error_at(parser->messages, parser->setting->origin, "%s: %s", parser->setting->key, text);
        parser->setting->failed = true;
}

void parser_warn(Parser *parser, const char *format, ...) {
        char text[UNCUT_MESSAGE_BYTES_MAX];

        FORMAT_INTO(text);
        warning_at(parser->messages, parser->setting->origin, "%s: %s", parser->setting->key, text);
}

bool parser_accept(Parser *parser, const char *text, const char *problem) {
        if (problem)
                parser_refuse(parser, "'%s' %s", text, problem);
        return !problem;
}

bool parser_refuse_stray_url(Parser *parser, bool is_in_webhook) {
        /* In a webhook's section, so is one that lacks its "https://". */
        bool may_be_url = strstr(parser->setting->value, is_in_webhook ? "/" : "://");

        if (may_be_url)
                parser_refuse(parser, "the value looks like a URL, which this key does not take");
        return may_be_url;
}

int parser_choose(Parser *parser, const Words *words, const char *noun, const char *typed) {
        int index = words_find(words, typed);

        if (index < 0)
                parser_refuse(parser, "unknown %s '%s'; %s", noun, typed,
                              strpbrk(typed, BLANKS) && parser->key && parser->key->type->is_list
                                      ? "is a comma missing?"
                                      : words_hint(words, typed).text);
        return index;
}

bool parser_has_room(Parser *parser, unsigned count, unsigned most, const char *plural) {
        if (count >= most && !parser->setting->failed)
                parser_refuse(parser, "too many %s: at most %u", plural, most);
        return count < most;
}

void parser_require(Parser *parser, const char *key, bool is_present, const char *example) {
        const Section *section = parser->section;

        if (!is_present && !section_key_failed(section, key))
                error_at(parser->messages, section_origin_of(section, key, key),
                         "[%s %s] needs '%s', as in '%s = %s'", section_kind_names[section->kind],
                         section->name, key, key, example);
}

static bool key_applies(const Key *key, const Store *store, unsigned index) {
        return key->action_types == 0 || (key->action_types & BIT(store->actions[index].type));
}

static bool has_decimal_comma(const char *text) {
        for (const char *comma = strchr(text, ','); comma; comma = strchr(comma + 1, ','))
                if (comma > text && isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]))
                        return true;
        return false;
}

/* Other formats' ways to write a list would otherwise be read as patterns that match nothing. */
static const char *list_problem(const char *text) {
        const char *closing = strchr(text, ']');

        if (*text == '+')
                return "starts with '+'; to add to the list, write '+='";
        if (*text == '[' && closing && !closing[1])
                return "is in brackets; a list needs no brackets";
        if (strpbrk(text, "{}"))
                return "has braces, which are not expanded; write each entry out";
        return NULL;
}

static bool is_in_webhook(const Parser *parser) {
        return parser->section->kind == SECTION_ACTION &&
               parser->store->actions[parser->index].type == ACTION_WEBHOOK;
}

static void parse_setting(Parser *parser) {
        const Setting *setting = parser->setting;
        const ValueType *type = parser->key->type;
        void *field = (char *)parser->store + parser->key->offset + parser->index * parser->key->stride;
        char value[VALUE_BYTES_MAX + 1];

        if (!type->keeps_urls_secret && parser_refuse_stray_url(parser, is_in_webhook(parser)))
                return;
        if (setting->appends && !type->is_list) {
                parser_refuse(parser, "'+=' is for lists; write '%s ='", setting->key);
                return;
        }
        if (!*setting->value && !type->clear) {
                parser_refuse(parser, "a value is missing");
                return;
        }
        if (type->is_numeric && has_decimal_comma(setting->value)) {
                parser_refuse(parser, "'%s' has a comma in a number; write 1.5 or 1500", setting->value);
                return;
        }
        if (type->is_list && !parser_accept(parser, setting->value, list_problem(setting->value)))
                return;

        if (!setting->appends && type->clear)
                type->clear(parser, field);
        snprintf(value, sizeof(value), "%s", setting->value);
        for (char *entry = value, *rest; *entry; entry = rest) {
                rest = text_cut(entry, type->is_list ? "," : "");
                if (type->is_list)
                        entry = text_unquote(entry);
                if (*entry)
                        type->parse(parser, entry, field);
        }
}

/* Replaced settings are parsed too: a mistake should not wait for the day its override is removed. */
static void parse_key(Parser *parser) {
        const Setting *previous = NULL;

        for (Setting *setting = parser->section->first; setting; setting = setting->next) {
                if (setting->failed || strcmp(setting->key, parser->key->name) != 0)
                        continue;
                parser->setting = setting;
                if (previous && !setting->appends && previous->origin.rank == setting->origin.rank)
                        parser_warn(parser, "this replaces the value on line %u%s", previous->origin.line,
                                    parser->key->type->is_list ? "; '+=' would add to it" : "");
                parse_setting(parser);
                previous = setting;
        }
}

static void refuse_key(Parser *parser, Setting *setting, const Words *valid, const Words *all) {
        const Section *section = parser->section;
        const char *nearest = words_nearest(valid, setting->key);

        if (text_has_suffix(setting->key, "-"))
                error_at(parser->messages, setting->origin,
                         "there is no '-='; set the whole list with '=', or give the group an 'exclude ='");
        else if (words_find(all, setting->key) >= 0)
                error_at(parser->messages, setting->origin, "'%s' is not a key of a %s action; %s",
                         setting->key, action_type_names[parser->store->actions[parser->index].type],
                         words_hint(valid, setting->key).text);
        else
                error_at(parser->messages, setting->origin, "unknown key '%s' in [%s%s%s]; %s",
                         words_shown(valid, setting->key), section_kind_names[section->kind],
                         *section->name ? " " : "", section->name, words_hint(valid, setting->key).text);
        /* The key that was meant is then not reported as missing as well. */
        if (nearest)
                setting->key = nearest;
        setting->failed = true;
}

void keys_parse(Parser *parser, const Key keys[]) {
        Words valid = { 0 }, all = { 0 };

        for (const Key *key = keys; key->name; key++) {
                words_add(&all, key->name);
                if (key_applies(key, parser->store, parser->index))
                        words_add(&valid, key->name);
        }
        for (Setting *setting = parser->section->first; setting; setting = setting->next)
                if (words_find(&valid, setting->key) < 0)
                        refuse_key(parser, setting, &valid, &all);

        for (parser->key = keys; parser->key->name; parser->key++)
                if (key_applies(parser->key, parser->store, parser->index))
                        parse_key(parser);
        parser->key = NULL;
}

void printer_add(Printer *printer, const char *format, ...) {
        char text[VALUE_BYTES_MAX + 1];

        FORMAT_INTO(text);
        if (printer->column == 0) {
                printer->column = fprintf(printer->out, "%s = %s", printer->key->name, text);
        } else if (printer->column + strlen(text) > WRAP_COLUMN) {
                printer->column = fprintf(printer->out, "\n%s += %s", printer->key->name, text);
        } else {
                printer->column += fprintf(printer->out, ", %s", text);
        }
}

static const char *section_name(const Store *store, SectionKind kind, unsigned index) {
        return kind == SECTION_GROUP    ? store->groups[index].name
               : kind == SECTION_ACTION ? store->actions[index].name
               : kind == SECTION_RULE   ? store->rules[index].name
                                        : "";
}

void keys_print(Printer *printer, const Key keys[], SectionKind kind, unsigned index) {
        const char *name = section_name(printer->store, kind, index);

        fprintf(printer->out, "%s[%s%s%s]\n", kind == SECTION_DAEMON ? "" : "\n", section_kind_names[kind],
                *name ? " " : "", name);
        for (const Key *key = keys; key->name; key++) {
                const void *field = (const char *)printer->store + key->offset + index * key->stride;

                if (!key_applies(key, printer->store, index) ||
                    (key->type->is_unset && key->type->is_unset(printer, field)))
                        continue;
                printer->key = key;
                printer->column = 0;
                key->type->print(printer, field);
                /* Loading the output reads the role again, so what is empty has to say so. */
                if (printer->column == 0)
                        fprintf(printer->out, "%s =", key->name);
                fputc('\n', printer->out);
        }
}
