/* SPDX-License-Identifier: MIT */
#pragma once

/* Judges a step by the sufferer, before it and after. A wait for a lock or for the file system's journal is
 * no stall, so pressure alone could call a blocked service cured: its progress counts too. */

#include "policy/average.h"

typedef struct Check {
        bool is_open;
        bool forbids_steps; /* a harsher one, until more is known */
        Reason suspicion;
        unsigned strikes;
        uint64_t opened_usec;
        uint64_t window_usec;
        uint64_t window_end_usec;
        uint64_t counts_from_usec;
        double threshold_share;
        double calm_cpu_share; /* less than 0: not known */
        Vitals before;
        Average after;
} Check;

/* What else is known at the end of a window. */
typedef struct Circumstances {
        bool can_be_undone;
        bool progress_is_comparable; /* with that before the step, where reclaim may have cost it CPU time */
        bool has_bitten;
        bool is_settling;
        bool backfires;
        bool has_room;   /* so a step against the right culprit would have helped */
        bool is_a_guess; /* an earlier step has helped already */
        bool has_other_trouble;
} Circumstances;

/* The first window begins once the step has had its effect. */
void check_begin(Check *check, uint64_t now_usec, uint64_t window_usec);

void check_observe(Check *check, const Vitals *vitals, uint64_t now_usec, uint64_t elapsed_usec);

static inline bool check_is_due(const Check *check, uint64_t now_usec) {
        return check->is_open && now_usec >= check->window_end_usec;
}

/* It does far less work than it could in the time for which it does not stall. */
bool check_shows_blocking(const Check *check, bool progress_is_comparable);

/* Ends the window. HELPED, NO_EFFECT, BACKFIRED and NO_BITE close the check; after UNCLEAR it goes on. */
Reason check_conclude(Check *check, const Circumstances *circumstances, uint64_t now_usec);
