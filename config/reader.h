/* SPDX-License-Identifier: MIT */
#pragma once

#include "config/section.h"

/* Adds one section to the list for each header in the text, allocated in the arena of `messages`. */
void read_sections(const char *text, size_t size, Origin file, SectionList *list, Messages *messages);
