/* SPDX-License-Identifier: MIT */
#pragma once

/* An incident's story, read back. */

#include "record/format.h"

typedef struct Story {
        Opening opening;
        Evidence *evidence;
        size_t n_evidence; /* at least one */
        DatedEvent *events;
        size_t n_events;
        StallSample *samples;
        size_t n_samples;
        const Event *incident; /* the one that announced it */
        bool is_damaged;       /* its end is missing */
} Story;

/* -EBADMSG: too little of it is whole. -EPROTO: it is of a later format. Call story_deinit() either way. */
int story_load(Story *story, const char *path);
void story_deinit(Story *story);

/* NULL if the incident is open, or the daemon died in it. */
const DatedEvent *story_end(const Story *story);

#define FOREACH_EVENT(dated, story)                                                                          \
        for (const DatedEvent *(dated) = (story)->events; (dated) < (story)->events + (story)->n_events;     \
             (dated)++)
