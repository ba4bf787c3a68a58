/* SPDX-License-Identifier: MIT */
#pragma once

/* Runs a record's frames through policy again. It stops at the first difference, since the frames after that
 * show the effects of what was done then.
 *
 * With no checkpoint to start from, policy needs a few frames to learn the rates, and so decides later. Then
 * only the outlines are compared. */

#include "record/comparison.h"

typedef struct Replay {
        unsigned n_frames;
        unsigned n_same_decisions;
        uint64_t last_usec; /* of the first difference, or else of the last frame */
        bool has_checkpoint;
        bool is_damaged;

        /* What only the one decided, and what only the other. */
        Differences recorded;
        Differences replayed;
} Replay;

/* With no `config`, the recorded one. -ENODATA if the file has no whole frame. Call replay_deinit() either
 * way. */
int replay_run(const char *frames_path, const Config *config, Replay *ret);
void replay_deinit(Replay *replay);

static inline bool replay_differs(const Replay *replay) {
        return replay->recorded.count + replay->replayed.count > 0;
}
