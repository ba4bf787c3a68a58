/* SPDX-License-Identifier: MIT */

#include "policy/prevention/saturation.h"

/* Requests that come in bursts, as they do under a throttle, queue on a disk that is idle in between. */
static bool is_saturated(const DiskWork *window) {
        uint64_t operations = disk_work_operations(window);

        return operations >= WINDOW_LEAST_OPERATIONS && window->active_usec >= MOST * window->usec &&
               window->busy_usec >= SATURATED_QUEUE_LENGTH * window->usec &&
               window->busy_usec >= SATURATED_LATENCY_USEC * operations;
}

/* A wait is counted only once it is over, so a new queue shows first in what is in flight. */
static bool has_new_queue(const DiskModel *model, const DiskWork *window) {
        return window->n_in_flight >= WINDOW_LEAST_OPERATIONS && window->active_usec >= HALF * window->usec &&
               window->n_in_flight * window->usec >= TICK_USEC * disk_work_operations(window) &&
               disk_model_fill(model, window) >= NEGLIGIBLE;
}

static bool extend_run(Saturation *saturation, DiskModel *model, const DiskWork *window, ModelUse use) {
        if (saturation->n_windows++ > 1)
                disk_work_add(&saturation->between, &saturation->latest);
        saturation->latest = *window;
        saturation->run_usec += window->usec;
        if (saturation->between.usec < SETTLE_USEC)
                return false;
        disk_model_fit(model, &saturation->between, use.is_batch_flood ? use.batch : (Load){ 0 }, 1);
        saturation->between = (DiskWork){ 0 };
        saturation->is_measured = true;
        return true;
}

static double operations_per_sec(const DiskWork *work) {
        return (double)disk_work_operations(work) / seconds(work->usec);
}

/* A burst of small requests, such as a database's checkpoint, shows a figure that no flood may ever show. In
 * a hiccup, the disk would have done less than usual, not more. */
static bool ran_out_of_operations(const Saturation *saturation, const DiskModel *model) {
        const DiskWork *work = &saturation->between;

        return disk_model_is_known(model) && work->usec >= HALF * HURRY_USEC &&
               disk_work_has_small_requests(work) && disk_model_fill(model, work) < MOST &&
               MOST * operations_per_sec(work) > saturation->usual_operations_per_sec;
}

/* A throttle or a limit ends a saturation within moments. What is seen of it may also be a hiccup of the
 * disk, so unless operations ran out it counts only where batch work caused it, and a single window only if
 * it recurs. The shorter it was, the less it cuts the model, and never by more than half. */
static bool learn_from_short_run(const Saturation *saturation, DiskModel *model, ModelUse use) {
        DiskWork work = saturation->between;

        if (ran_out_of_operations(saturation, model)) {
                disk_model_fit(model, &work, (Load){ 0 }, 1);
                return true;
        }
        if (work.usec < HALF * HURRY_USEC) {
                disk_work_add(&work, &saturation->latest);
                work.usec = min_u64(work.usec, work.active_usec);
        }
        double fill = disk_model_fill(model, &work);

        if (!use.is_batch_flood || (fill >= NEGLIGIBLE && use.limit_share == 0))
                return false;
        if (fill < NEGLIGIBLE) {
                disk_model_fit(model, &work, use.batch, 1);
                return true;
        }
        if (saturation->n_windows < STRIKES && !use.is_relapse)
                return false;
        double least = 1 - CUT_FACTOR * smaller(seconds(saturation->run_usec) / seconds(HURRY_USEC), 1),
               capacity = larger(smaller(fill, (1 - NEGLIGIBLE) * use.limit_share / DISK_LIMIT_SHARE), least);
        /* A moment also holds what the disk had saved up, so a small rise is not believed. */
        if (capacity > 1 && capacity < 1 + NEGLIGIBLE)
                return false;
        /* The kernel lets a burst past the limit after a pause. A disk that outran the limit is not too slow
         * for it. */
        if (capacity <= 1 && fill > use.limit_share)
                return false;
        disk_model_fit(model, &work, use.batch, fill / capacity);
        return true;
}

bool saturation_follow(Saturation *saturation, DiskModel *model, const DiskWork *totals, ModelUse use) {
        DiskWork window = disk_work_since(&saturation->mark, totals);

        if (window.usec < TICK_USEC)
                return false;
        bool is_new = saturation->n_windows == 0 && has_new_queue(model, &window);
        if (!is_new && disk_work_operations(&window) < WINDOW_LEAST_OPERATIONS &&
            window.usec < HALF * TICK_IDLE_USEC)
                return false;
        if (saturation->mark.usec != 0 && (is_new || is_saturated(&window))) {
                saturation->mark = *totals;
                return extend_run(saturation, model, &window, use);
        }
        bool has_learnt = saturation->n_windows > 0 && !saturation->is_measured &&
                          learn_from_short_run(saturation, model, use);
        double old = fade(window.usec, RECENT_USEC);

        *saturation = (Saturation){ .mark = *totals,
                                    .usual_operations_per_sec = saturation->usual_operations_per_sec * old +
                                                                operations_per_sec(&window) * (1 - old) };
        return has_learnt;
}
