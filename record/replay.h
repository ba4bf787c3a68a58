/* SPDX-License-Identifier: MIT */
#pragma once

/* Runs a record's frames through policy again. It stops at the first difference, since the frames after that
 * show the effects of what was done then. */

#include "common/model/event.h"

#define DIFFERENCES_MAX 8

typedef struct Differences {
        Event events[DIFFERENCES_MAX];
        unsigned count;
} Differences;

typedef struct Replay {
        unsigned n_frames;
        unsigned n_same_decisions;
        uint64_t last_usec; /* of the last frame that was run */
        bool is_damaged;

        /* In that frame: what only the one decided, and what only the other. */
        Differences recorded;
        Differences replayed;
} Replay;

/* With no `config`, the recorded one. -ENODATA if the file has no whole frame. */
int replay_run(const char *frames_path, const Config *config, Replay *ret);

static inline bool replay_differs(const Replay *replay) {
        return replay->recorded.count + replay->replayed.count > 0;
}
