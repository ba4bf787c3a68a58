/* SPDX-License-Identifier: MIT */
#pragma once

/* Tidying typed text, and finding the word that was meant. */

#include <stdbool.h>
#include <stddef.h>

#define BLANKS " \t"
#define QUOTES "\"'"
#define UTF8_BOM "\xef\xbb\xbf"
#define WORDS_MAX 96

/* These three edit in place, and return the start of the result. */
char *text_trim(char *text);
char *text_fold(char *text);
/* Trims, and drops one pair of quotes that encloses all of the text. */
char *text_unquote(char *text);

/* Cuts the text at its first separator, and returns what follows: "" if there is none. */
char *text_cut(char *text, const char *separators);
bool text_has_suffix(const char *text, const char *suffix);
/* The first control character other than a tab, or NULL. */
const char *text_find_control(const char *text);

/* Why the text cannot name a group, rule, action or role, or NULL if it can. */
const char *name_problem(const char *name);

/* The valid words of some place. It borrows them. */
typedef struct Words {
        const char *list[WORDS_MAX];
        unsigned count;
} Words;

typedef struct Hint {
        char text[240];
} Hint;

Words words_of(const char *const list[], size_t count);
void words_add(Words *words, const char *word);
/* The index, or -1. Letter case does not matter, here and below. */
int words_find(const Words *words, const char *typed);
/* The word that the typed one is probably a slip for, or NULL. */
const char *words_nearest(const Words *words, const char *typed);
/* The typed word as a message may repeat it: "..." for what could be a piece of a URL. */
const char *words_shown(const Words *words, const char *typed);
/* "did you mean 'x'?", or else "expected a, b or c". */
Hint words_hint(const Words *words, const char *typed);
