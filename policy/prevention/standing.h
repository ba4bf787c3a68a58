/* SPDX-License-Identifier: MIT */
#pragma once

/* The table of standing claims. Each frame lists all that are wanted; this keeps their tokens and what came
 * of them. */

#include "common/model/prevention.h"
#include "policy/context.h"

/* One frame's list. */
typedef struct Listing {
        const Context *context;
        Standing *standing;
        unsigned cursor; /* claims come in much the same order each time, so a search starts after the last */
        bool is_listed[STANDING_CLAIMS_MAX];
} Listing;

void standing_take_results(Standing *standing, const View *view);

/* NULL if the last frame did not list it, and this one has not yet. */
StandingClaim *standing_find(const Listing *listing, Slot slot, Knob knob, Device device);

/* Keeps or adds the claim. NULL if there is no room. */
StandingClaim *standing_list(Listing *listing, Slot slot, Knob knob, Device device, Limit limit);

/* Drops the claims that were not listed. */
void standing_finish(const Listing *listing);

/* Asks for those that are to be in force. */
void standing_declare(const Standing *standing, Decisions *out);
