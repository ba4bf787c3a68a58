/* SPDX-License-Identifier: MIT */
#pragma once

/* Compares what was decided in a replay with what the record says. */

#include "common/model/decisions.h"

#define DIFFERENCES_MAX 8

/* They own their lists of targets. */
typedef struct Differences {
        Event events[DIFFERENCES_MAX];
        unsigned count;
} Differences;

void differences_add(Differences *differences, const Event *event);
void differences_deinit(Differences *differences);

/* Adds those of one frame's decisions that have no exact match among the others. */
void differences_add_unmatched(Differences *differences, const Decisions *these, const Decisions *those);

/* An incident in outline: its diagnosis, and each step the first time that it is taken. Two runs that do not
 * start from the same state can agree on that much, though not on times and limits. */
typedef struct Outline {
        struct {
                uint64_t at_usec;
                Event event;
        } entries[EVENTS_MAX];
        unsigned count;
} Outline;

/* Takes what the decisions say of a shortage of this resource. */
void outline_extend(Outline *outline, const Decisions *decisions, Resource cause, uint64_t now_usec);
void outline_deinit(Outline *outline);

/* How many entries the two have in common at their start. */
unsigned outlines_count_same(const Outline *a, const Outline *b);
