/* SPDX-License-Identifier: MIT */
#pragma once

/* Each report is built as JSON, with other people's names escaped. Its form for people is printed from that.
 */

#include <libsmartcols.h>

#include "common/base/text.h"
#include "common/protocol/json.h"

#define OUTPUT_COLUMNS 80

/* These mean nothing to a shell, a pattern or systemd. */
#define PLAIN_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* These three are valid until the end of the enclosing block. */
#define FORMAT(...) formatted((char[2048]){ 0 }, 2048, __VA_ARGS__)
#define BYTES(bytes) measured(text_add_bytes, bytes, (char[24]){ 0 }, 24)
#define DURATION(usec) measured(text_add_duration, usec, (char[24]){ 0 }, 24)

const char *formatted(char *buffer, size_t size, const char *format, ...) _printf_(3, 4);
const char *measured(void (*add)(Text *, uint64_t), uint64_t amount, char *buffer, size_t size);

static inline double percent(double share) {
        return share <= 0 ? 0 : share >= 1 ? 100 : 100 * share;
}

/* The last part of a path. */
const char *short_name(const char *path);

/* A pod's or a container's name, or else the short one; escaped, and valid until the end of the block. */
#define WORKLOAD(path, names) workload_name(path, names, (char[1024]){ 0 }, 1024)
const char *workload_name(const char *path, const Names *names, char *buffer, size_t size);

/* The same of an object to which json_add_names() was applied, or else `otherwise`. */
#define NAME_IN(object, otherwise) name_in(object, otherwise, (char[2048]){ 0 }, 2048)
const char *name_in(const json_t *object, const char *otherwise, char *buffer, size_t size);

typedef enum Style {
        STYLE_PLAIN,
        STYLE_BOLD,
        STYLE_GOOD,
        STYLE_WARNING,
        STYLE_BAD,
} Style;

/* The escape sequence; empty unless the output is a terminal that wants colour. */
const char *style(Style wanted);

void print_heading(const char *text);

/* Lines after the first are indented as far as the lead reaches. */
void print_wrapped(const char *lead, const char *text);
void print_styled(Style lead_style, const char *lead, const char *text);

/* Prints the report one way or the other, and frees it. */
void print_report(json_t *report, bool as_json, void (*print)(const json_t *report));

/* A title that starts with ">" is that of a column of figures. One that starts with "~" is that of a column
 * of names, which wrap if they must. */
typedef struct libscols_table Table;
Table *table_new(const char *const titles[]);
void table_add(Table *table, const char *const cells[]);
void table_print(Table *table, unsigned indent); /* and free it */

#define CELLS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Highest first, by a number in each object. */
void sort_by_number(json_t *array, const char *key);
