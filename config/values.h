/* SPDX-License-Identifier: MIT */
#pragma once

/* The types of value that are not particular to one kind of section, with the field each one fills. */

#include "config/keys.h"

extern const ValueType value_keyword; /* an enum */
extern const ValueType value_boolean; /* bool */
extern const ValueType value_count;   /* unsigned */
extern const ValueType value_time;    /* uint64_t, in microseconds */
extern const ValueType value_amount;  /* Amount */

/* const char *, NULL when empty. */
extern const ValueType value_word;
extern const ValueType value_path;
extern const ValueType value_address;
extern const ValueType value_api_url;
extern const ValueType value_webhook_url;
void value_clear_text(Parser *parser, void *field);

extern const ValueType value_url_file; /* UrlFile */
/* Reads the URL, once the section's last "url-file" is known. */
void url_file_read(Parser *parser, UrlFile *file);

extern const ValueType value_signal;     /* int, 0 when empty */
extern const ValueType value_command;    /* Command */
extern const ValueType value_conditions; /* Rule */

extern const ValueType value_cgroups; /* PatternRange */
extern const ValueType value_exclude; /* PatternRange */
extern const ValueType value_watch;   /* Rule */
extern const ValueType value_targets; /* Rule */

/* The spellings of a boolean, in pairs. */
extern const char *const yes_then_no[8];

/* For a list that is kept as bits, which index Resource. */
void clear_resources(Parser *parser, void *field);
void print_resources(Printer *printer, const void *field);
