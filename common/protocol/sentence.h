/* SPDX-License-Identifier: MIT */
#pragma once

/* An event in words. Names in it are escaped. */

#include "common/base/text.h"
#include "common/model/event.h"

#define SENTENCE_MAX 2048

extern const char *const resource_words[RESOURCE_COUNT]; /* as in "waits for the disk" */

/* By its names, spelt as in a pattern, or else by its path. */
void text_add_workload(Text *text, const char *path, const Names *names);

/* A throttle's setting, such as "50% of one CPU". */
void text_add_limit(Text *text, const Event *event);

/* What follows "it" or a step's name, such as "helped". */
void text_add_check(Text *text, const Event *check);

void sentence_tell(Text *text, const Event *event);

/* For a reader who has not seen the incident's own entry. */
void sentence_tell_with_cause(Text *text, const Event *event);

/* The clause for a finding that leads to no step. */
const char *why_no_action(const Event *event);
