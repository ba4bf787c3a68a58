/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/output.h"

#include "common/protocol/sentence.h"

#include <stdarg.h>
#include <string.h>

const char *formatted(char *buffer, size_t size, const char *format, ...) {
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(buffer, size, format, arguments);
        va_end(arguments);
        return buffer;
}

const char *measured(void (*add)(Text *, uint64_t), uint64_t amount, char *buffer, size_t size) {
        Text text = text_in(buffer, size);

        add(&text, amount);
        return buffer;
}

const char *short_name(const char *path) {
        const char *slash = strrchr(path, '/');

        return slash && slash[1] ? slash + 1 : path;
}

const char *workload_name(const char *path, const Names *names, char *buffer, size_t size) {
        Text text = text_in(buffer, size);

        text_add_workload(&text, short_name(path), names);
        return buffer;
}

const char *name_in(const json_t *object, const char *otherwise, char *buffer, size_t size) {
        const char *container = string_at(object, "container"), *pod = string_at(object, "pod");

        if (!container[0] && !pod[0])
                return otherwise;
        return formatted(buffer, size, "%s%s%s%s%s", container[0] ? "container:" : "", container,
                         container[0] && pod[0] ? " of " : "", pod[0] ? "pod:" : "", pod);
}

const char *style(Style wanted) {
        static const char *const sequences[] = { "\033[0m", "\033[1m", "\033[32m", "\033[1;33m",
                                                 "\033[1;31m" };
        static int is_coloured = -1;

        if (is_coloured < 0)
                is_coloured = isatty(STDOUT_FILENO) && !getenv("NO_COLOR") &&
                              strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
        return is_coloured ? sequences[wanted] : "";
}

void print_heading(const char *text) {
        printf("\n%s", style(STYLE_BOLD));
        print_wrapped("", text);
        printf("%s", style(STYLE_PLAIN));
}

void print_styled(Style lead_style, const char *lead, const char *text) {
        int indent = (int)strlen(lead), width = OUTPUT_COLUMNS - indent;

        printf("%s%s%s", lead_style ? style(lead_style) : "", lead, lead_style ? style(STYLE_PLAIN) : "");
        while ((int)strlen(text) > width) {
                const char *space = memrchr(text, ' ', width + 1);
                int length = space ? (int)(space - text) : width;

                printf("%.*s\n%*s", length, text, indent, "");
                text += length + (space != NULL);
        }
        puts(text);
}

void print_wrapped(const char *lead, const char *text) {
        print_styled(STYLE_PLAIN, lead, text);
}

void print_report(json_t *report, bool as_json, void (*print)(const json_t *report)) {
        if (as_json) {
                json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
                putchar('\n');
        } else {
                print(report);
        }
        json_decref(report);
}

Table *table_new(const char *const titles[]) {
        Table *table = scols_new_table();

        scols_table_set_column_separator(table, "  ");
        scols_table_enable_noencoding(table, true);
        scols_table_set_termforce(table, SCOLS_TERMFORCE_ALWAYS);
        for (; *titles; titles++) {
                int flags = **titles == '>' ? SCOLS_FL_RIGHT : **titles == '~' ? SCOLS_FL_WRAP : 0;

                scols_table_new_column(table, *titles + (flags != 0), 0, flags);
        }
        return table;
}

void table_add(Table *table, const char *const cells[]) {
        struct libscols_line *line = scols_table_new_line(table, NULL);

        for (size_t i = 0; cells[i]; i++)
                scols_line_set_data(line, i, cells[i]);
}

void table_print(Table *table, unsigned indent) {
        _cleanup_free_ char *text = NULL;

        scols_table_set_termwidth(table, OUTPUT_COLUMNS - indent);
        scols_print_table_to_string(table, &text);
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
                int length = (int)strlen(line);

                while (length > 0 && line[length - 1] == ' ')
                        length--;
                if (length > 0)
                        printf("%*s%.*s\n", indent, "", length, line);
        }
        scols_unref_table(table);
}

static int compare_numbers(const void *a, const void *b, void *key) {
        double first = real_at(*(json_t *const *)a, key), second = real_at(*(json_t *const *)b, key);

        return (first < second) - (first > second);
}

void sort_by_number(json_t *array, const char *key) {
        size_t count = json_array_size(array);
        _cleanup_free_ json_t **items = calloc(count + 1, sizeof(json_t *));

        if (!items)
                return;
        for (size_t i = 0; i < count; i++)
                items[i] = json_incref(json_array_get(array, i));
        qsort_r(items, count, sizeof(json_t *), compare_numbers, (void *)key);
        for (size_t i = 0; i < count; i++)
                json_array_set_new(array, i, items[i]);
}
