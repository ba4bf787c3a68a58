/* SPDX-License-Identifier: MIT */
#pragma once

/* Which cgroups count as workloads for one finding, and how much of the short resource each uses. */

#include "policy/finding.h"

#define INNER_PART 0.6 /* a cgroup inside another takes the blame from this part of its score */

typedef struct Inquiry {
        const Turn *turn;
        const Finding *finding;
} Inquiry;

typedef struct Tally {
        Slot top;
        double top_score;
        double sum;
} Tally;

void tally_add(Tally *tally, Slot slot, double score);

double score(const Inquiry *inquiry, Slot slot);
uint64_t held_bytes(const Turn *turn, Slot slot); /* with its cache, if it churns that */
bool is_big_enough(const Inquiry *inquiry, Slot slot);

/* Workloads do not overlap: the outermost targets, and the leaves outside them. */
bool is_workload(const Inquiry *inquiry, Slot slot);
bool is_target(const Turn *turn, Slot slot);
bool is_offered_by_host(const Turn *turn, Slot slot);
bool is_sufferers_own(const Inquiry *inquiry, Slot slot);
bool is_favoured(const Inquiry *inquiry, Slot slot);
bool is_exempt(const Inquiry *inquiry, Slot slot);

/* A step could be taken against it now, once the rule's targets up to `rank` are considered. */
bool is_available(const Inquiry *inquiry, Slot slot, unsigned rank);
bool is_candidate(const Inquiry *inquiry, Slot slot, unsigned rank); /* and it is a target */

/* Left behind by workloads that have exited. */
double unowned_shared_bytes(const Inquiry *inquiry);

/* In use, and charged neither to a leaf nor to `whole`, which may be SLOT_NONE. */
double unowned_bytes(const Inquiry *inquiry, Slot whole);
