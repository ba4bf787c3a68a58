/* SPDX-License-Identifier: MIT */

#include "policy/check.h"

static void next_window(Check *check, uint64_t now_usec) {
        check->after = (Average){ 0 };
        check->window_end_usec = now_usec + check->window_usec;
}

void check_begin(Check *check, uint64_t now_usec, uint64_t window_usec) {
        check->is_open = check->forbids_steps = true;
        check->strikes = 0;
        check->opened_usec = now_usec;
        check->window_usec = window_usec;
        /* At first the rates are still mostly from before. */
        check->counts_from_usec = now_usec + window_usec / 2;
        next_window(check, now_usec);
}

void check_observe(Check *check, const Vitals *vitals, uint64_t now_usec, uint64_t elapsed_usec) {
        if (check->is_open && now_usec >= check->counts_from_usec)
                average_add(&check->after, vitals, elapsed_usec);
}

bool check_shows_blocking(const Check *check, bool progress_is_comparable) {
        const Vitals *after = &check->after.vitals;
        double calm = check->calm_cpu_share, before = check->before.cpu_share;
        double expected = calm >= 0                ? larger(HALF * smaller(before, calm), NEGLIGIBLE * calm)
                          : progress_is_comparable ? HALF * before
                                                   : 0;

        return expected >= NEGLIGIBLE * CPU_LEAST_SHARE && after->stall_share < 1 - NEGLIGIBLE &&
               after->cpu_share < expected * (1 - after->stall_share);
}

static bool is_better(const Check *check, const Circumstances *circumstances) {
        const Vitals *after = &check->after.vitals;

        return after->stall_share < check->threshold_share ||
               after->stall_share <= MOST * check->before.stall_share ||
               (circumstances->progress_is_comparable &&
                check->before.cpu_share >= NEGLIGIBLE * CPU_LEAST_SHARE &&
                MOST * after->cpu_share > check->before.cpu_share);
}

/* What this window alone suggests. OK: nothing, and the next step may show more. */
static Reason suspect(const Check *check, const Circumstances *circumstances, uint64_t now_usec) {
        bool stalls = check->after.vitals.stall_share >= check->threshold_share;

        if (circumstances->can_be_undone && circumstances->backfires)
                return REASON_BACKFIRED;
        if (stalls && circumstances->is_settling && now_usec - check->opened_usec < RETRY_USEC)
                return REASON_UNCLEAR;
        if (circumstances->can_be_undone && !circumstances->has_other_trouble &&
            check_shows_blocking(check, circumstances->progress_is_comparable))
                return REASON_BACKFIRED;
        if (stalls && !circumstances->has_bitten)
                return REASON_NO_BITE;
        if (is_better(check, circumstances))
                return REASON_HELPED;
        return (circumstances->has_room || circumstances->is_a_guess) && !circumstances->has_other_trouble
                       ? REASON_NO_EFFECT
                       : REASON_OK;
}

Reason check_conclude(Check *check, const Circumstances *circumstances, uint64_t now_usec) {
        Reason reason = suspect(check, circumstances, now_usec);
        bool is_final = reason == REASON_HELPED;

        check->strikes = reason == check->suspicion ? check->strikes + 1 : 1;
        check->suspicion = reason;
        is_final |= reason != REASON_OK && reason != REASON_UNCLEAR && check->strikes >= STRIKES;
        check->is_open = !is_final;
        /* Where the first step did nothing, it may be that another culprit is still free. */
        check->forbids_steps =
                !is_final && reason != REASON_OK && (reason != REASON_NO_EFFECT || circumstances->is_a_guess);
        next_window(check, now_usec);
        return is_final ? reason : REASON_UNCLEAR;
}
