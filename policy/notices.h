/* SPDX-License-Identifier: MIT */
#pragma once

/* Steps that wait to be told. A step is told once its results are known, even if its incident or its rule has
 * gone by then. */

#include "common/model/decisions.h"

typedef struct Notice {
        uint32_t first_token; /* 0: a free entry */
        uint32_t n_tokens;
        unsigned n_answered;
        uint64_t answered[MEMBERS_MAX / 64];
        bool has_succeeded;
        uint64_t woke_usec;
        Event event;
} Notice;

typedef struct Notices {
        unsigned n_used; /* none beyond these is in use */
        Notice table[BEGUN_MAX];
} Notices;

/* Returns the copy that is kept. The oldest notice makes way if need be. */
const Event *notices_add(Notices *notices, const Event *event, uint32_t first_token, uint32_t last_token,
                         uint64_t woke_usec);

/* Whether this result completes a notice, which is then ready to be told. */
bool notices_take_result(Notices *notices, const Result *result, Notice *ret);
