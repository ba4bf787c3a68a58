/* SPDX-License-Identifier: MIT */

/* Lists of patterns, and the selectors of "watch =" and "targets =". All settings of a key are parsed
 * in a row, so its patterns are the last run of Config.patterns, and clearing it just drops that run. */

#include <ctype.h>
#include <string.h>

#include "config/values.h"

static bool has_prefix(const char *text, const char *prefix) {
        return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static PatternKind kind_of(const char *text) {
        static const char *const prefixes[PATTERN_KIND_COUNT] = {
                [PATTERN_POD] = "pod:", "container:", "label:", "image:"
        };
        const char *slash = strchr(text, '/');

        for (PatternKind kind = PATTERN_POD; kind < PATTERN_KIND_COUNT; kind++)
                if (has_prefix(text, prefixes[kind]))
                        return kind;
        /* A trailing slash, as a shell's completion leaves it, does not make a path. */
        return slash && (slash == text || slash[1]) ? PATTERN_PATH : PATTERN_UNIT;
}

static bool has_lone_bracket(const char *text) {
        bool is_open = false;

        for (; *text; text++) {
                if (*text == ']' && !is_open)
                        return true;
                if (*text == '[' || *text == ']')
                        is_open = *text == '[';
        }
        return is_open;
}

static bool has_odd_level(const char *text) {
        for (const char *level = text + (*text == '/'); *level; level += *level == '/') {
                size_t length = strcspn(level, "/");

                if (length <= strlen("..") && strspn(level, ".") == length)
                        return true;
                level += length;
        }
        return false;
}

static bool has_unknown_prefix(const char *text) {
        const char *end = text;

        while (isalpha((unsigned char)*end))
                end++;
        return end > text && *end == ':';
}

static const char *pattern_problem(const char *text, PatternKind kind) {
        if (strpbrk(text, BLANKS))
                return "has white space in it; is a comma missing?";
        if (strpbrk(text, ";#"))
                return "has ';' or '#' in it; commas separate entries, and a comment starts after a space";
        if (strpbrk(text, QUOTES))
                return "has a stray quote";
        if (has_lone_bracket(text))
                return "has a '[' or ']' that has no partner";
        if (*text == '!')
                return "cannot be negated; a group takes 'exclude ='";

        if (kind == PATTERN_POD) {
                const char *slash = strchr(text, '/');
                bool is_valid = slash && slash > text + strlen("pod:") && slash[1] && !strchr(slash + 1, '/');
                return is_valid ? NULL : "is not pod:NAMESPACE/NAME";
        }
        if (kind == PATTERN_CONTAINER)
                return text[strlen("container:")] ? NULL : "is not container:NAME";
        if (kind == PATTERN_IMAGE)
                return text[strlen("image:")] ? NULL : "is not image:NAME";
        if (kind == PATTERN_LABEL)
                return strchr(text, '=') && text[strlen("label:")] != '='
                               ? NULL
                               : "is not label:KEY=VALUE; the value may be *";
        if (has_unknown_prefix(text))
                return "has an unknown prefix; there are container:, image:, label: and pod:. A cgroup of that name needs **/ before it";

        if (strcmp(text, "/") == 0 || strcmp(text, "/sys/fs/cgroup") == 0 ||
            strcmp(text, "/sys/fs/cgroup/") == 0)
                return "is the root, which is no workload; a rule can name 'host'";
        if (has_odd_level(text))
                return "has an empty, '.' or '..' level";
        return NULL;
}

static bool is_ascii(const char *text) {
        while (*text && (unsigned char)*text < 0x80)
                text++;
        return !*text;
}

static bool add_pattern(Parser *parser, const char *text, bool is_exclude) {
        Store *store = parser->store;
        Origin origin = parser->setting->origin;
        PatternKind kind = kind_of(text);

        if (!parser_accept(parser, text, pattern_problem(text, kind)) ||
            !parser_has_room(parser, store->config.n_patterns, PATTERNS_MAX, "patterns in all"))
                return false;
        if (!pattern_kind_has_prefix(kind) && !is_ascii(text))
                parser_warn(parser, "'%s' has characters that no systemd unit's name has", text);

        store->patterns[store->config.n_patterns++] = (Pattern){
                .kind = kind,
                .text = arena_strdup(&store->strings, text),
                .file = arena_strdup(&store->strings, origin.file),
                .line = origin.line,
                .shipped = origin.shipped,
                .is_exclude = is_exclude,
        };
        return true;
}

static void add_to_range(Parser *parser, const char *text, PatternRange *range, bool is_exclude) {
        if (*text == '@' || strcasecmp(text, "host") == 0) {
                parser_refuse(parser, "'%s' is for a rule's 'watch' and 'targets'; a group lists patterns",
                              text);
                return;
        }
        if (range->count == 0)
                range->first = parser->store->config.n_patterns;
        range->count += add_pattern(parser, text, is_exclude);
}

static void parse_cgroups(Parser *parser, char *text, void *field) {
        add_to_range(parser, text, field, false);
}

static void parse_exclude(Parser *parser, char *text, void *field) {
        add_to_range(parser, text, field, true);
}

static void clear_range(Parser *parser, void *field) {
        PatternRange *range = field;

        parser->store->config.n_patterns -= range->count;
        *range = (PatternRange){ 0 };
}

static void print_range(Printer *printer, const void *field) {
        const PatternRange *range = field;

        for (unsigned i = 0; i < range->count; i++)
                printer_add(printer, "%s", printer->store->patterns[range->first + i].text);
}

const ValueType value_cgroups = LIST_OF(parse_cgroups, clear_range, print_range);
const ValueType value_exclude = LIST_OF(parse_exclude, clear_range, print_range);

static void add_selector(Parser *parser, const char *text, Selector selectors[], unsigned *count) {
        Words groups = store_group_names(parser->store);

        if (!parser_has_room(parser, *count, SELECTORS_MAX, "entries"))
                return;
        if (strcasecmp(text, "host") == 0) {
                selectors[(*count)++] = (Selector){ SELECTOR_HOST, 0 };
        } else if (*text == '@') {
                int group = parser_choose(parser, &groups, "group", text + 1);

                if (group >= 0)
                        selectors[(*count)++] = (Selector){ SELECTOR_GROUP, group };
        } else if (add_pattern(parser, text, false)) {
                selectors[(*count)++] = (Selector){ SELECTOR_PATTERN, parser->store->config.n_patterns - 1 };
                if (words_find(&groups, text) >= 0)
                        parser_warn(parser, "'%s' is read as a cgroup's name; the group is '@%s'", text,
                                    text);
        }
}

static void clear_selectors(Parser *parser, const Selector selectors[], unsigned *count) {
        for (unsigned i = 0; i < *count; i++)
                parser->store->config.n_patterns -= selectors[i].kind == SELECTOR_PATTERN;
        *count = 0;
}

static void print_selectors(Printer *printer, const Selector selectors[], unsigned count) {
        for (const Selector *selector = selectors; selector < selectors + count; selector++) {
                if (selector->kind == SELECTOR_HOST)
                        printer_add(printer, "host");
                else if (selector->kind == SELECTOR_GROUP)
                        printer_add(printer, "@%s", printer->store->groups[selector->index].name);
                else
                        printer_add(printer, "%s", printer->store->patterns[selector->index].text);
        }
}

static void parse_watch(Parser *parser, char *text, void *field) {
        Rule *rule = field;

        add_selector(parser, text, rule->watch, &rule->n_watch);
}

static void clear_watch(Parser *parser, void *field) {
        Rule *rule = field;

        clear_selectors(parser, rule->watch, &rule->n_watch);
}

static void print_watch(Printer *printer, const void *field) {
        const Rule *rule = field;

        print_selectors(printer, rule->watch, rule->n_watch);
}

static void parse_target(Parser *parser, char *text, void *field) {
        Rule *rule = field;

        if (strcasecmp(text, "@never") == 0)
                parser_refuse(parser, "'@never' is the group that no rule may act on");
        else
                add_selector(parser, text, rule->targets, &rule->n_targets);
}

static void clear_targets(Parser *parser, void *field) {
        Rule *rule = field;

        clear_selectors(parser, rule->targets, &rule->n_targets);
}

static void print_targets(Printer *printer, const void *field) {
        const Rule *rule = field;

        print_selectors(printer, rule->targets, rule->n_targets);
}

const ValueType value_watch = LIST_OF(parse_watch, clear_watch, print_watch);
const ValueType value_targets = LIST_OF(parse_target, clear_targets, print_targets);
