/* SPDX-License-Identifier: MIT */
#pragma once

/* An event in words. Names in it are escaped. */

#include "common/base/text.h"
#include "common/model/event.h"

#define SENTENCE_MAX 2048

extern const char *const resource_words[RESOURCE_COUNT]; /* as in "waits for the disk" */

void sentence_tell(Text *text, const Event *event);
