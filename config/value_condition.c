/* SPDX-License-Identifier: MIT */

/* The entries of "when =": "memory some 100ms/1s", "io full 30%/1s", "headroom < 5%". */

#include <string.h>

#include "config/quantity.h"
#include "config/values.h"

/* The kernel's bounds for a trigger. */
#define WINDOW_MIN_USEC MSEC(500)
#define WINDOW_MAX_USEC SEC(10)

static bool parse_headroom(Parser *parser, char *text, Condition *condition) {
        if (*text != '<' || text[1] == '=') {
                parser_refuse(parser,
                              "headroom is followed by '<', as in 'headroom < 5%%' or 'headroom < 500M'");
                return false;
        }
        text = text_trim(text + 1);
        *condition = (Condition){ .is_headroom = true, .resource = RESOURCE_MEMORY };
        return parser_accept(parser, text, amount_parse(text, &condition->headroom));
}

static bool parse_window(Parser *parser, const char *text, Condition *condition) {
        if (!parser_accept(parser, text, time_parse(text, &condition->window_usec)))
                return false;
        if (condition->window_usec >= WINDOW_MIN_USEC && condition->window_usec <= WINDOW_MAX_USEC)
                return true;
        parser_refuse(parser, "the window '%s' must be from 500ms to 10s", text);
        return false;
}

static bool parse_threshold(Parser *parser, const char *text, Condition *condition) {
        Amount amount = { 0 };

        if (text_has_suffix(text, "%")) {
                if (!parser_accept(parser, text, amount_parse(text, &amount)))
                        return false;
                /* In nanoseconds first: 0.29 times a second is just under 290 ms. */
                uint64_t nsec = amount_bytes(amount, condition->window_usec * 1000);
                condition->threshold_usec = (nsec + 500) / 1000;
        } else if (!parser_accept(parser, text, time_parse(text, &condition->threshold_usec))) {
                return false;
        }

        if (condition->threshold_usec == 0)
                parser_refuse(parser, "the threshold '%s' must be more than 0", text);
        else if (condition->threshold_usec > condition->window_usec)
                parser_refuse(parser, "the threshold '%s' is above its window of %s", text,
                              time_format(condition->window_usec).text);
        else
                return true;
        return false;
}

static bool parse_stall(Parser *parser, char *text, Condition *condition) {
        Words kinds = words_of(stall_kind_names, STALL_KIND_COUNT);
        char *threshold = text_cut(text, BLANKS);
        char *window = text_trim(text_cut(threshold, "/"));

        threshold = text_trim(threshold);
        if (!*threshold || !*window || strchr("0123456789", *text)) {
                parser_refuse(parser,
                              "expected 'some' or 'full' and THRESHOLD/WINDOW, as in '%s some 100ms/1s'",
                              resource_names[condition->resource]);
                return false;
        }
        if (strpbrk(window, "/<")) {
                parser_refuse(parser, "'%s' is more than a window; is a comma missing?", window);
                return false;
        }
        int kind = parser_choose(parser, &kinds, "kind of stall", text);
        condition->kind = kind == STALL_FULL ? STALL_FULL : STALL_SOME;
        return parse_window(parser, window, condition) && parse_threshold(parser, threshold, condition) &&
               kind >= 0;
}

static void parse_condition(Parser *parser, char *text, void *field) {
        Rule *rule = field;
        Words subjects = words_of(resource_names, RESOURCE_COUNT);
        char subject[CONFIG_NAME_MAX];
        int length = (int)strcspn(text, "<>=" BLANKS);

        words_add(&subjects, "headroom");
        snprintf(subject, sizeof(subject), "%.*s", length, text);
        int index = parser_choose(parser, &subjects, "resource", subject);
        if (index < 0)
                return;

        Condition condition = { .resource = index };
        char *rest = text_trim(text + length);
        bool is_valid = index == RESOURCE_COUNT ? parse_headroom(parser, rest, &condition)
                                                : parse_stall(parser, rest, &condition);
        if (is_valid && parser_has_room(parser, rule->n_when, CONDITIONS_MAX, "conditions"))
                rule->when[rule->n_when++] = condition;
}

static void clear_conditions(Parser *parser, void *field) {
        (void)parser;
        ((Rule *)field)->n_when = 0;
}

static void print_conditions(Printer *printer, const void *field) {
        const Rule *rule = field;

        for (unsigned i = 0; i < rule->n_when; i++) {
                const Condition *condition = &rule->when[i];

                if (condition->is_headroom)
                        printer_add(printer, "headroom < %s", amount_format(condition->headroom).text);
                else
                        printer_add(printer, "%s %s %s/%s", resource_names[condition->resource],
                                    stall_kind_names[condition->kind],
                                    time_format(condition->threshold_usec).text,
                                    time_format(condition->window_usec).text);
        }
}

const ValueType value_conditions = {
        .parse = parse_condition,
        .clear = clear_conditions,
        .print = print_conditions,
        .is_list = true,
        .is_numeric = true,
};
