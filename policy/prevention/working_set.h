/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds one workload's working set: take a little of its memory, and watch whether it wants that back. While
 * it does not, take more. Testing a claim and trimming are both this. */

#include "policy/view.h"

typedef enum ReclaimPhase {
        RECLAIM_RESTING,
        RECLAIM_ASKED,
        RECLAIM_DONE, /* and no frame has shown it yet */
        RECLAIM_WATCHED,
} ReclaimPhase;

/* A workload's totals at one look. */
typedef struct Look {
        uint64_t usec;
        uint64_t refault_bytes;
        uint64_t reclaimed_bytes;
        uint64_t activated_bytes;
        uint64_t disk_bytes;
        uint64_t swap_bytes;
        uint64_t memory_stall_usec;
        uint64_t io_stall_usec;
} Look;

typedef struct WorkingSet {
        uint64_t cgroup_id;
        uint64_t bytes; /* 0: not measured */
        uint64_t measured_usec;
        uint64_t given_back_bytes;
        Slot slot;
        bool cannot_be_measured;

        Look look;
        double refault_bytes_per_sec;
        uint64_t swapped_bytes; /* by the steps, and not yet counted against the host's allowance */
        unsigned n_answers;     /* in a row: each doubles the rest before the next trim */
        unsigned n_empty_steps;
        unsigned n_steps;       /* since it was last left alone for long */
        unsigned n_wanted_back; /* of those */
        uint64_t used_bytes;    /* seen in use since the first step, or since a job has waited */
        bool is_at_ease;        /* between the last two looks, it neither stalled nor read anything back */

        /* The latest step. */
        ReclaimPhase phase;
        uint32_t token;
        double step_share;
        uint64_t step_usec;
        uint64_t asked_bytes;
        uint64_t taken_bytes;
        uint64_t saved_bytes; /* were up for reclaim too, and found in use */
        uint64_t returned_bytes;
        uint64_t watch_usec; /* at least, unless a job waits for the answer */
        bool has_stalled;

        bool is_kept; /* its claim is in force */
        uint64_t low_bytes;
} WorkingSet;

void working_set_take_result(WorkingSet *set, const Result *result, uint64_t now_usec);

/* With a full frame. Returns whether it has looked, and may now be given a step. */
bool working_set_review(WorkingSet *set, const View *view);

/* What the next step should take, of `available_bytes`. 0 if that is too little, which counts as an answer.
 */
uint64_t working_set_plan_step(WorkingSet *set, const View *view, uint64_t available_bytes);
void working_set_note_step(WorkingSet *set, uint32_t token, uint64_t bytes);

/* Until when a step that is being watched can show nothing. */
uint64_t working_set_watched_until_usec(const WorkingSet *set, const View *view);

/* After an answer, it is left alone for a while. */
bool working_set_is_rested(const WorkingSet *set, uint64_t now_usec);
