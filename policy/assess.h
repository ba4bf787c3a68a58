/* SPDX-License-Identifier: MIT */
#pragma once

/* One look at the evidence for one rule: who is stalled, and on which contentions. */

#include "policy/resource.h"

/* The two worst sufferers of a contention: the first may be the one that causes it. */
typedef struct Sufferers {
        unsigned count;
        Finding worst[2];
} Sufferers;

typedef struct Assessment {
        bool has_stall;            /* of any kind: a reason to keep sampling */
        bool is_conclusive;        /* the rest is known */
        Finding dismissed;         /* the weightiest; its dismissal is OK if there is none */
        bool has_more_contentions; /* than these, which are the worst */
        unsigned n_contentions;
        Sufferers contentions[INCIDENTS_MAX];
} Assessment;

/* `has_just_fired`: the rule's first trigger is less than a tick old, and no step has answered it. */
void assess(const View *view, unsigned rule, bool has_just_fired, Assessment *ret);
