/* SPDX-License-Identifier: MIT */
#pragma once

/* Figures and words in the text of kernel files. */

#include "common/model/frame.h"

/* The number after `key` where a word starts with it, as in "anon 4096", "rios=7" or "MemFree:  12 kB".
 * The key includes its separator. 0 if there is none; "max" is UINT64_MAX. */
uint64_t text_number_after(const char *text, const char *key);

/* What follows the first `count` words. */
const char *text_skip_words(const char *text, unsigned count);
uint64_t text_number(const char *text);
Device text_device(const char *text); /* "8:16" */
bool text_has_word(const char *text, const char *word);
