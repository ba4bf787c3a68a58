/* SPDX-License-Identifier: MIT */
#include "config/words.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/model/config.h"

char *text_trim(char *text) {
        text += strspn(text, BLANKS);
        for (size_t length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]); length--)
                text[length - 1] = '\0';
        return text;
}

char *text_fold(char *text) {
        for (char *at = text; *at; at++)
                if (*at >= 'A' && *at <= 'Z')
                        *at += 'a' - 'A';
        return text;
}

char *text_unquote(char *text) {
        text = text_trim(text);
        char *closing = *text && strchr(QUOTES, *text) ? strchr(text + 1, *text) : NULL;
        if (!closing || closing[1])
                return text;
        *closing = '\0';
        return text_trim(text + 1);
}

char *text_cut(char *text, const char *separators) {
        char *rest = text + strcspn(text, separators);

        if (*rest)
                *rest++ = '\0';
        return rest;
}

bool text_has_suffix(const char *text, const char *suffix) {
        size_t length = strlen(text);

        return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

const char *text_find_control(const char *text) {
        for (; *text; text++)
                if (((unsigned char)*text < ' ' && *text != '\t') || *text == 0x7f)
                        return text;
        return NULL;
}

const char *name_problem(const char *name) {
        _Static_assert(CONFIG_NAME_MAX == 40, "the message gives the limit");

        if (strlen(name) >= CONFIG_NAME_MAX)
                return "is too long: a name has at most 39 characters";
        if (!isalnum((unsigned char)*name) || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")])
                return "is not a name: start with a letter or digit, and use only those, '-', '_' and '.'";
        return NULL;
}

Words words_of(const char *const list[], size_t count) {
        Words words = { 0 };

        for (size_t i = 0; i < count; i++)
                words_add(&words, list[i]);
        return words;
}

void words_add(Words *words, const char *word) {
        if (words->count < WORDS_MAX)
                words->list[words->count++] = word;
}

int words_find(const Words *words, const char *typed) {
        for (unsigned i = 0; i < words->count; i++)
                if (strcasecmp(words->list[i], typed) == 0)
                        return (int)i;
        return -1;
}

static bool same_letter(char a, char b) {
        return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letters added, dropped, changed, or swapped with a neighbour. */
static size_t count_slips(const char *a, const char *b) {
        size_t a_length = strnlen(a, CONFIG_NAME_MAX), b_length = strnlen(b, CONFIG_NAME_MAX);
        unsigned char slips[CONFIG_NAME_MAX + 1][CONFIG_NAME_MAX + 1] = { 0 };

        for (size_t i = 0; i <= a_length; i++)
                for (size_t j = 0; j <= b_length; j++) {
                        if (i == 0 || j == 0) {
                                slips[i][j] = i + j;
                                continue;
                        }
                        uint64_t least = min_u64(slips[i - 1][j], slips[i][j - 1]) + 1;
                        least = min_u64(least, slips[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
                        if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                            same_letter(a[i - 2], b[j - 1]))
                                least = min_u64(least, slips[i - 2][j - 2] + 1);
                        slips[i][j] = least;
                }
        return slips[a_length][b_length];
}

static int find_nearest(const Words *words, const char *typed) {
        size_t fewest = min_u64(max_u64(strlen(typed) / 3, 1), 3) + 1;
        int nearest = -1;

        for (unsigned i = 0; i < words->count; i++) {
                size_t slips = count_slips(words->list[i], typed);

                if (slips < fewest) {
                        fewest = slips;
                        nearest = (int)i;
                }
        }
        return nearest;
}

const char *words_nearest(const Words *words, const char *typed) {
        int nearest = find_nearest(words, typed);

        return nearest >= 0 ? words->list[nearest] : NULL;
}

const char *words_shown(const Words *words, const char *typed) {
        bool is_plain = !typed[strspn(typed, "abcdefghijklmnopqrstuvwxyz-_ ")];

        return is_plain || find_nearest(words, typed) >= 0 ? typed : "...";
}

Hint words_hint(const Words *words, const char *typed) {
        int nearest = find_nearest(words, typed);
        Hint hint = { "expected " };

        if (nearest >= 0) {
                snprintf(hint.text, sizeof(hint.text), "did you mean '%s'?", words->list[nearest]);
                return hint;
        }
        for (unsigned i = 0; i < words->count; i++) {
                size_t used = strlen(hint.text), room = sizeof(hint.text) - used;
                const char *separator = i == 0 ? "" : i + 1 < words->count ? ", " : " or ";
                bool fits = strlen(words->list[i]) + sizeof(" or , ...") <= room;

                snprintf(hint.text + used, room, "%s%s", fits ? separator : ", ",
                         fits ? words->list[i] : "...");
                if (!fits)
                        break;
        }
        return hint;
}
