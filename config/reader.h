/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/section.h"

/* What libinih's 200-byte buffer holds. Comments and the white space around "=" do not count. */
#define LINE_BYTES_MAX 197

/* Adds one section to the list for each header in the text, allocated in the arena of `messages`. */
void read_sections(const char *text, size_t size, Origin file, SectionList *list, Messages *messages);
