/* SPDX-License-Identifier: MIT */
#pragma once

/* Each kind of section is a table of keys. A key says where its value lives in the Store and which
 * ValueType reads and writes it, so parsing, printing and fingerprints cannot drift apart. */

#include "config/section.h"
#include "config/store.h"

typedef struct Key Key;

/* The section being parsed and, inside a ValueType's functions, the setting. */
typedef struct Parser {
        Store *store;
        Messages *messages;
        Section *section;
        unsigned index; /* of the group, action or rule */
        const Key *key;
        Setting *setting;
        bool is_merged; /* the text is what config_print() wrote, so no other file is read */
} Parser;

typedef enum ShownUrls {
        SHOW_NO_URL,
        SHOW_API_URL,
        SHOW_EVERY_URL,
} ShownUrls;

typedef struct Printer {
        const Store *store;
        FILE *out;
        uint64_t ignored_actions; /* "allow =" is printed as if these did not exist */
        ShownUrls shown_urls;
        const Key *key;
        size_t column; /* 0 until the key has printed an entry */
} Printer;

typedef struct ValueType {
        /* Takes a whole value, or one entry of a list. The text is not empty, and may be edited. */
        void (*parse)(Parser *parser, char *text, void *field);
        /* Runs before each "key =". A type without it refuses an empty value. */
        void (*clear)(Parser *parser, void *field);
        void (*print)(Printer *printer, const void *field);
        /* Optional: whether to leave the key out, where printing it empty would mean something else. */
        bool (*is_unset)(const Printer *printer, const void *field);
        bool is_list;
        bool is_numeric;        /* a comma between digits is then a decimal comma */
        bool keeps_urls_secret; /* in its messages; no other type is given a value that may be a URL */
} ValueType;

#define LIST_OF(parse_, clear_, print_)                                                                      \
        { .parse = (parse_), .clear = (clear_), .print = (print_), .is_list = true }

struct Key {
        const char *name;
        const ValueType *type;
        size_t offset; /* in the Store, for the first section of its kind */
        size_t stride;
        const char *const *words; /* a keyword is one of these, from index least to most */
        unsigned least;           /* also bounds a count; for a time, 1 refuses 0 */
        unsigned most;            /* for a word or a command, its bytes; 0 is any number */
        unsigned action_types;    /* bits; 0 where the key is always valid */
};

#define IN_STORE(member) .offset = offsetof(Store, member)
#define IN_EACH(array) IN_STORE(array), .stride = sizeof(((Store *)NULL)->array[0])
#define MEMBER_OF_EACH(array, member)                                                                        \
        .offset = offsetof(Store, array) + offsetof(__typeof__(((Store *)NULL)->array[0]), member),          \
        .stride = sizeof(((Store *)NULL)->array[0])
#define ONE_OF(names) .words = (names), .most = ELEMENTSOF(names) - 1

/* Applies the section's settings in order. The table ends with a key that has no name. */
void keys_parse(Parser *parser, const Key keys[]);
void keys_print(Printer *printer, const Key keys[], SectionKind kind, unsigned index);

/* Report on the setting being parsed. */
_printf_(2, 3) void parser_refuse(Parser *parser, const char *format, ...);
_printf_(2, 3) void parser_warn(Parser *parser, const char *format, ...);
/* Refuses with "'TEXT' PROBLEM" unless the problem is NULL. Returns whether it is. */
bool parser_accept(Parser *parser, const char *text, const char *problem);
/* Refuses a value that may be a webhook's URL, without repeating it. Returns whether it did. */
bool parser_refuse_stray_url(Parser *parser, bool is_in_webhook);
/* The word's index; or -1, having refused it as an unknown `noun`. */
int parser_choose(Parser *parser, const Words *words, const char *noun, const char *typed);
/* Whether a list of this many entries may have one more; refuses if not. */
bool parser_has_room(Parser *parser, unsigned count, unsigned most, const char *plural);
/* Reports a key that the section lacks, unless a mistake in it has been reported already. */
void parser_require(Parser *parser, const char *key, bool is_present, const char *example);

/* Prints a value, or one more entry of a list. */
_printf_(2, 3) void printer_add(Printer *printer, const char *format, ...);
