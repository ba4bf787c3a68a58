/* SPDX-License-Identifier: MIT */

#include "policy/prevention/working_set.h"

#include "policy/resources/memory.h"

static Look look_at(const View *view, Slot slot) {
        const Cgroup *cgroup = &view->cgroups[slot];
        Look look = {
                .usec = view->now_usec,
                .refault_bytes = cgroup->counters[COUNTER_REFAULT_BYTES],
                .reclaimed_bytes = cgroup->counters[COUNTER_RECLAIMED_BYTES],
                .activated_bytes = cgroup->counters[COUNTER_ACTIVATED_BYTES],
                .swap_bytes = cgroup->memory.swap_bytes,
                .memory_stall_usec = cgroup->counters[stall_counter(RESOURCE_MEMORY, STALL_SOME)],
                .io_stall_usec = cgroup->counters[stall_counter(RESOURCE_IO, STALL_SOME)],
        };

        for (unsigned i = 0; i < CGROUP_DISKS_MAX; i++)
                look.disk_bytes += cgroup->disks[i].bytes;
        return look;
}

static Look look_since(const Look *then, const Look *now) {
        return (Look){
                .usec = now->usec - then->usec,
                .refault_bytes = less_by(now->refault_bytes, then->refault_bytes),
                .reclaimed_bytes = less_by(now->reclaimed_bytes, then->reclaimed_bytes),
                .activated_bytes = less_by(now->activated_bytes, then->activated_bytes),
                .disk_bytes = less_by(now->disk_bytes, then->disk_bytes),
                .swap_bytes = less_by(now->swap_bytes, then->swap_bytes),
                .memory_stall_usec = less_by(now->memory_stall_usec, then->memory_stall_usec),
                .io_stall_usec = less_by(now->io_stall_usec, then->io_stall_usec),
        };
}

void working_set_take_result(WorkingSet *set, const Result *result, uint64_t now_usec) {
        if (set->phase != RECLAIM_ASKED || result->token != set->token)
                return;
        set->phase = result->outcome == OUTCOME_DONE ? RECLAIM_DONE : RECLAIM_RESTING;
        set->step_usec = now_usec;
        set->cannot_be_measured = result->outcome != OUTCOME_DONE;
}

static uint64_t outstanding_bytes(const WorkingSet *set) {
        return less_by(set->taken_bytes, set->returned_bytes);
}

static void note_answer(WorkingSet *set, const View *view) {
        set->measured_usec = view->now_usec;
        set->n_answers++;
        set->n_empty_steps = 0;
        set->step_share = 0;
        set->phase = RECLAIM_RESTING;
}

/* It needs all that it holds, and what it has yet to read back. */
static void conclude(WorkingSet *set, const View *view, uint64_t missing_bytes) {
        set->bytes = max_u64(resident_bytes(&view->cgroups[set->slot].memory) + missing_bytes, 1);
        note_answer(set, view);
}

/* A database waits for its log whatever is taken from it. Only its reading back counts. */
static double refault_stall_share(const Look *change) {
        double io_usec = (double)change->io_stall_usec *
                         share_of((double)change->refault_bytes, larger((double)change->disk_bytes, 1));

        return change->refault_bytes == 0
                       ? 0
                       : larger((double)change->memory_stall_usec, io_usec) / (double)change->usec;
}

static bool would_come_back(const WorkingSet *set, double bytes) {
        return set->refault_bytes_per_sec * seconds(MEMORY_USEC) >= bytes;
}

/* A job waits for the answer, and may be ended on the strength of it. */
static bool is_awaited(const View *view) {
        return view->claimed->holds_back_since_usec != 0;
}

/* Trimming can afford to wait until hardly anything is still coming back. */
static bool is_cold(const WorkingSet *set, const View *view) {
        return !would_come_back(set, (is_awaited(view) ? 1 : 1 - MOST) * (double)outstanding_bytes(set));
}

/* Mapped pages save themselves as the kernel comes to them, so many of those mean that the cold ones end. */
static bool nears_pages_in_use(const WorkingSet *set, const View *view) {
        return !is_awaited(view) && reclaim_would_swap(view, set->slot) &&
               set->saved_bytes > set->taken_bytes;
}

static void note_cold(WorkingSet *set, const View *view) {
        set->given_back_bytes += outstanding_bytes(set);
        set->step_share *= nears_pages_in_use(set, view) ? 0 : set->has_stalled ? CUT_FACTOR : 2;
        set->n_answers = set->n_empty_steps = 0;
        set->phase = RECLAIM_RESTING;
}

/* As many pages as it holds have been put up for reclaim, and have saved themselves by being used. */
static bool has_shown_its_use(const WorkingSet *set, const View *view) {
        return set->used_bytes >= (is_awaited(view) ? view->cgroups[set->slot].memory.cache_bytes
                                                    : reclaimable_bytes(view, set->slot));
}

/* The kernel sorts pages by their use only while it reclaims, so the first that it takes are merely old, and
 * cold ones may lie behind them. Where it does not count the pages that save themselves, trimming gives up
 * after a number of steps, and tries again later. A job's life needs a long time then. */
static bool is_sorted(const WorkingSet *set, const View *view) {
        if (!is_awaited(view))
                return has_shown_its_use(set, view) || set->n_wanted_back >= RECLAIM_TRIM_STEPS;
        return set->n_wanted_back >= RECLAIM_SORTING_STEPS &&
               (has_shown_its_use(set, view) ||
                view->now_usec - view->claimed->holds_back_since_usec >= RECLAIM_SORTING_STEPS * MEMORY_USEC);
}

static void note_wanted_back(WorkingSet *set, const View *view) {
        set->n_wanted_back++;
        if (is_sorted(set, view)) {
                conclude(set, view, outstanding_bytes(set));
                return;
        }
        double factor = !is_awaited(view) ? 0 : set->has_stalled ? CUT_FACTOR : 2;
        set->step_share = smaller(set->step_share * factor, RECLAIM_MOST_SHARE);
        set->phase = RECLAIM_RESTING;
}

/* A job cannot wait long. But read-ahead brings pages back sooner than others save themselves. */
static uint64_t least_watch_usec(const WorkingSet *set, const View *view) {
        if (!is_awaited(view))
                return set->watch_usec;
        return set->returned_bytes > NEGLIGIBLE * set->taken_bytes ? HALF * RECENT_USEC : 0;
}

uint64_t working_set_watched_until_usec(const WorkingSet *set, const View *view) {
        return set->phase == RECLAIM_WATCHED ? set->step_usec + least_watch_usec(set, view) : 0;
}

static void watch_step(WorkingSet *set, const View *view, const Look *change) {
        bool stalls = refault_stall_share(change) >= TOLERATED_STALL_SHARE;

        if (set->phase == RECLAIM_DONE) {
                /* The kernel's own reclaim is in this counter too. */
                set->taken_bytes = min_u64(change->reclaimed_bytes, 2 * set->asked_bytes);
                set->saved_bytes = change->activated_bytes;
                set->swapped_bytes += change->swap_bytes;
                set->phase = RECLAIM_WATCHED;
        }
        set->returned_bytes += change->refault_bytes;
        set->has_stalled |= stalls;
        /* The last pages come back slowly, and only a job's life is worth waiting for them. */
        bool is_back = set->returned_bytes >= (is_awaited(view) ? MOST : HALF) * set->taken_bytes;
        /* Its pages are dirty, or in use at every moment. But a step may also have been cut short. */
        if (set->taken_bytes < NEGLIGIBLE * set->asked_bytes) {
                set->phase = RECLAIM_RESTING;
                if (++set->n_empty_steps >= STRIKES)
                        conclude(set, view, 0);
        } else if (view->now_usec < working_set_watched_until_usec(set, view)) {
                return;
        } else if (!is_back && !stalls && is_cold(set, view)) {
                note_cold(set, view);
        } else if (is_back || view->now_usec - set->step_usec >= MEMORY_USEC) {
                note_wanted_back(set, view);
        }
}

static double least_step_bytes(const View *view, Slot slot) {
        return larger(RECLAIM_LEAST_SHARE * resident_bytes(&view->cgroups[slot].memory), RECLAIM_LEAST_BYTES);
}

bool working_set_review(WorkingSet *set, const View *view) {
        if (set->phase == RECLAIM_ASKED ||
            view->now_usec < max_u64(set->look.usec, set->step_usec) + HALF * TICK_IDLE_USEC)
                return false;
        Look now = look_at(view, set->slot), change = look_since(&set->look, &now);
        bool is_first = set->look.usec == 0;

        set->used_bytes = set->look.usec < view->claimed->holds_back_since_usec ||
                                          (set->n_steps == 0 && !is_awaited(view))
                                  ? 0
                                  : set->used_bytes + change.activated_bytes + change.refault_bytes;
        set->look = now;
        if (is_first)
                return false;
        /* A few pages a second come unevenly, and one quiet look must not pass for the end of them. */
        uint64_t watched_usec = less_by(view->now_usec - set->step_usec, change.usec);
        float old = set->phase == RECLAIM_WATCHED
                            ? fade(change.usec, min_u64(watched_usec,
                                                        max_u64(least_watch_usec(set, view), TICK_IDLE_USEC)))
                            : 0;
        set->refault_bytes_per_sec = set->refault_bytes_per_sec * old +
                                     (double)change.refault_bytes / seconds(change.usec) * (1 - old);
        set->is_at_ease = change.memory_stall_usec < TOLERATED_STALL_SHARE * change.usec &&
                          change.io_stall_usec < NEGLIGIBLE * change.usec;
        if (set->phase == RECLAIM_RESTING)
                set->is_at_ease &= !would_come_back(
                        set, larger(least_step_bytes(view, set->slot), (double)outstanding_bytes(set)));
        else
                watch_step(set, view, &change);
        if (view->now_usec >= set->step_usec + TELL_AGAIN_USEC) {
                set->cannot_be_measured = false;
                set->n_steps = set->n_wanted_back = 0;
        }
        return set->phase == RECLAIM_RESTING && !set->cannot_be_measured;
}

/* The first step makes the kernel clear every page's mark of use, and those in use need time to get it back:
 * more where a mistake goes to swap. */
static uint64_t watch_usec_of(const WorkingSet *set, const View *view, uint64_t later_step_usec) {
        return set->n_steps > 0 ? later_step_usec
                                : (reclaim_would_swap(view, set->slot) ? 2 : 1) * MEMORY_USEC;
}

uint64_t working_set_plan_step(WorkingSet *set, const View *view, uint64_t available_bytes) {
        double size = (double)resident_bytes(&view->cgroups[set->slot].memory);
        double least_share = least_step_bytes(view, set->slot) / size;

        if (available_bytes < 2 * RECLAIM_LEAST_BYTES) {
                /* Whether it needs what could go to swap is still unknown. */
                if (reclaimable_bytes(view, set->slot) >= 2 * RECLAIM_LEAST_BYTES)
                        note_answer(set, view);
                else
                        conclude(set, view, 0);
                return 0;
        }
        /* The next pages are likely to be in use, so it asks for very few. */
        if (!is_awaited(view) && set->n_answers > 0 && has_shown_its_use(set, view)) {
                set->watch_usec = watch_usec_of(set, view, MEMORY_USEC);
                return (uint64_t)smaller(RECLAIM_PROBE_SHARE * least_step_bytes(view, set->slot),
                                         RECLAIM_MOST_BYTES);
        }
        /* The fewer pages a step takes, the longer they take to be missed. */
        set->watch_usec = watch_usec_of(set, view, set->step_share <= least_share ? RECENT_USEC : 0);
        set->step_share = smaller(larger(set->step_share, least_share), RECLAIM_MOST_SHARE);
        return (uint64_t)smaller(larger(set->step_share * size, RECLAIM_LEAST_BYTES),
                                 smaller(HALF * available_bytes, RECLAIM_MOST_BYTES));
}

void working_set_note_step(WorkingSet *set, uint32_t token, uint64_t bytes) {
        set->phase = RECLAIM_ASKED;
        set->n_steps++;
        set->token = token;
        set->asked_bytes = bytes;
        set->taken_bytes = set->returned_bytes = 0;
        set->has_stalled = false;
}

bool working_set_is_rested(const WorkingSet *set, uint64_t now_usec) {
        return set->n_answers == 0 ||
               now_usec - set->measured_usec >= RETRY_USEC << min_u64(set->n_answers - 1, RELAPSES_MAX);
}
