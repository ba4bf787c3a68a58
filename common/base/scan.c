/* SPDX-License-Identifier: MIT */
#include "common/base/scan.h"

#include <stdlib.h>
#include <string.h>

static const char *find_word_start(const char *text, const char *from, const char *key) {
        const char *at = strstr(from, key);

        while (at && at != text && at[-1] != ' ' && at[-1] != '\n')
                at = strstr(at + 1, key);
        return at;
}

uint64_t text_number(const char *text) {
        return strncmp(text, "max", 3) == 0 ? UINT64_MAX : strtoull(text, NULL, 10);
}

Device text_device(const char *text) {
        char *colon;
        unsigned long major = strtoul(text, &colon, 10);

        return *colon == ':' ? DEVICE(major, text_number(colon + 1)) : 0;
}

uint64_t text_number_after(const char *text, const char *key) {
        const char *at = find_word_start(text, text, key);

        return at ? text_number(at + strlen(key)) : 0;
}

const char *text_skip_words(const char *text, unsigned count) {
        text += strspn(text, " \t");
        while (count-- > 0) {
                text += strcspn(text, " \t");
                text += strspn(text, " \t");
        }
        return text;
}

bool text_has_word(const char *text, const char *word) {
        for (const char *at = text; (at = find_word_start(text, at, word)); at++)
                if (strchr(" \n", at[strlen(word)]))
                        return true;
        return false;
}
