/* SPDX-License-Identifier: MIT */

#include "policy/prevention/disk_claims.h"

#include "policy/resources/disk.h"

/* Of a disk's capacity, in a model that is to hold nobody back. */
#define LIFTED_SHARE 100

/* What a share is taken of. The kernel lets about half of protected work's requests through on top of the
 * limit. They are small, so that counts where operations run out. */
static DiskModel usable_model(const DiskLimit *limit) {
        DiskModel model = limit->model;

        model.per_sec[FIGURE_READ_OPERATIONS] *= FILL_SHARE;
        model.per_sec[FIGURE_WRITE_OPERATIONS] *= FILL_SHARE;
        return model;
}

static DiskLimit *find_or_add(DiskLimits *limits, Device device) {
        FOREACH_DISK_LIMIT(limit, limits)
                if (limit->device == device)
                        return limit;
        if (limits->count == DISK_MODELS_MAX)
                return NULL;
        limits->table[limits->count] = (DiskLimit){ .device = device, .share = DISK_LIMIT_SHARE };
        return &limits->table[limits->count++];
}

void disk_claims_recall(DiskLimits *limits, const DiskCapacity *capacity) {
        DiskLimit *limit = find_or_add(limits, capacity->device);

        if (limit && !disk_model_is_known(&limit->model))
                limit->model = disk_model_from_rates(capacity->rates);
}

/* Returns batch work's part of the disk. */
static double follow_users(DiskLimit *limit, const View *view, const Subtrees *subtrees, Device family) {
        double batch_share = 0, protected_share = 0, stall_share = 0;
        bool has_backlog = false, was_busy = limit->batch_is_busy;
        uint64_t elapsed_usec = view->now_usec - limit->seen_usec;
        unsigned n_batch_users = 0;
        Load batch = { 0 };

        FOREACH_SLOT_IN(slot, view, &view->rates->busy) {
                bool is_batch = slot_set_has(&subtrees->batch, slot);

                if (!is_batch && !slot_set_has(&subtrees->protected, slot))
                        continue;
                uint64_t *used_usec = is_batch ? &limit->batch_used_usec : &limit->protected_used_usec;
                DiskShares shares = disk_shares(view, slot, family);
                DiskLoad own = cgroup_load(view->rates, view->host, slot, family);

                *used_usec = max_u64(*used_usec, own.used_usec);
                n_batch_users += is_batch && own.load.amount > 0;
                if (is_batch)
                        batch = load_sum(batch, own.load);
                else if (own.load.amount > 0)
                        stall_share = larger(stall_share, rate_share(view->rates, slot,
                                                                     stall_counter(RESOURCE_IO, STALL_SOME)));
                batch_share += is_batch ? shares.greater : 0;
                protected_share += is_batch ? 0 : shares.lesser;
                has_backlog |= is_batch && has_write_backlog(view, slot, family);
        }
        limit->stall_usec += (uint64_t)(stall_share * (double)elapsed_usec);
        limit->use.batch = load_sum(limit->use.batch, batch);
        read_limit_count(&limit->reads, batch, n_batch_users, elapsed_usec);
        limit->batch_has_backlog = has_backlog;
        limit->batch_is_busy = batch_share >= NEGLIGIBLE || has_backlog;
        if (!was_busy && limit->batch_is_busy)
                limit->batch_since_usec = view->now_usec;
        /* Write-back counts for its cgroup in bursts, and for nothing between them. */
        return smaller(larger(batch_share, has_backlog ? 1 - protected_share : 0), 1);
}

static bool is_needed(const DiskLimit *limit, const View *view) {
        return is_lately(view, limit->protected_used_usec, MEMORY_USEC);
}

static void begin_saturation(DiskLimit *limit, const View *view) {
        bool has_limit = limit->is_in_force && limit->share < LIFTED_SHARE;

        limit->use.limit_share = has_limit && !limit->reads.is_in_force ? limit->share : 0;
        limit->use.is_relapse = view->now_usec < limit->rests_until_usec;
        limit->full_since_usec = view->now_usec;
        limit->n_relapses = limit->share > DISK_LIMIT_SHARE && is_needed(limit, view)
                                    ? min_u64(limit->n_relapses + 1, RELAPSES_MAX)
                                    : 0;
}

/* Against its model. One window gives no rate, but write-back that has piled up means that it has fallen. */
static double present_speed(const DiskLimit *limit) {
        const DiskWork *window = &limit->saturation.latest;

        if (limit->saturation.n_windows > 1)
                return smaller(larger(disk_model_fill(&limit->model, window), HALF), 1);
        return limit->batch_has_backlog && window->n_in_flight >= WINDOW_LEAST_OPERATIONS ? HALF : 1;
}

/* What is in the disk's own queue is beyond the weights, so batch work waits until that has drained. */
static void drain(DiskLimit *limit, const View *view, double batch_share) {
        double share = present_speed(limit) * smaller(larger((1 - batch_share) / MOST, DISK_DRAIN_SHARE),
                                                      (1 - NEGLIGIBLE) * DISK_LIMIT_SHARE);

        limit->use.is_batch_flood |= batch_share >= HALF;
        limit->rests_until_usec = view->now_usec + RECENT_USEC;
        /* A full disk is not held back by the limit, and lifting that would stop its queue at the worst time.
         */
        if (!is_needed(limit, view) ||
            (batch_share == 0 && (limit->saturation.is_measured || limit->share < DISK_LIMIT_SHARE)))
                limit->share = LIFTED_SHARE;
        else if (batch_share >= NEGLIGIBLE &&
                 (limit->share >= DISK_LIMIT_SHARE || share <= MOST * limit->share))
                limit->share = share;
}

/* A disk with burst credit is fast only for a while, so each flood starts from the model again. Each change
 * holds the disk's queue still until all that waits for the limit is through, so there are few. */
static bool may_probe(const DiskLimit *limit, const View *view) {
        return !limit->reads.is_in_force && view->now_usec >= limit->rests_until_usec &&
               view->now_usec - limit->full_since_usec >= DISK_PROBE_AFTER_USEC << limit->n_relapses;
}

static bool is_binding(const DiskLimit *limit, double fill) {
        return fill >= (1 - NEGLIGIBLE) * limit->share;
}

static void raise_share(DiskLimit *limit) {
        limit->share = smaller(limit->share * (1 + NEGLIGIBLE), LIFTED_SHARE);
}

/* Batch work that waits would flood the disk as soon as the limit went, so a near miss gets only a step. */
static void make_room_for_others(DiskLimit *limit, const View *view, double fill) {
        if (!is_lately(view, limit->batch_used_usec, TICK_IDLE_USEC) ||
            limit->stall_usec >= MOST * (view->now_usec - limit->mark.usec))
                limit->share = LIFTED_SHARE;
        else if (is_binding(limit, fill))
                raise_share(limit);
}

static void review_share(DiskLimit *limit, const View *view, double fill, double batch_share) {
        bool is_full = fill >= (1 - NEGLIGIBLE) * DISK_LIMIT_SHARE;

        if (!is_lately(view, limit->full_usec, RECENT_USEC))
                limit->full_since_usec = view->now_usec;
        if (is_full)
                limit->full_usec = view->now_usec;

        /* With the weights against batch work, it is others that the limit holds back. */
        if (is_full && batch_share < NEGLIGIBLE &&
            (batch_share == 0 || view->now_usec >= limit->rests_until_usec))
                make_room_for_others(limit, view, fill);
        else if (!is_lately(view, limit->full_usec, RECENT_USEC))
                limit->share = DISK_LIMIT_SHARE;
        else if (limit->share == LIFTED_SHARE && batch_share >= NEGLIGIBLE)
                limit->share = smaller(larger(fill, DISK_LIMIT_SHARE), LIFTED_SHARE);
        else if (is_binding(limit, fill) && may_probe(limit, view)) {
                raise_share(limit);
                limit->rests_until_usec = view->now_usec + RECENT_USEC;
        }
}

static void steer(DiskLimit *limit, const View *view, const DiskWork *totals, double batch_share) {
        DiskWork work = disk_work_since(&limit->mark, totals);
        DiskModel usable = usable_model(limit);
        bool has_drained = limit->share < DISK_LIMIT_SHARE;
        /* Nothing holds back batch work that starts while the limit is lifted. */
        uint64_t review_usec = limit->share == LIFTED_SHARE && limit->batch_is_busy ? TICK_HOLDING_USEC
                                                                                    : MOST * TICK_IDLE_USEC;

        if (limit->saturation.n_windows > 0)
                drain(limit, view, batch_share);
        else if (!is_needed(limit, view) || has_drained)
                limit->share = is_needed(limit, view) ? DISK_LIMIT_SHARE : LIFTED_SHARE;
        else if (work.usec >= review_usec)
                review_share(limit, view, limit->mark.usec == 0 ? 0 : disk_model_fill(&usable, &work),
                             batch_share);
        else
                return;
        limit->mark = *totals;
        limit->stall_usec = 0;
}

/* Returns whether it needs frames in quick succession. */
static bool follow_disk(DiskLimits *limits, DiskLimit *limit, const View *view, const Disk *disk,
                        double batch_share) {
        DiskWork totals = disk_work_of(disk, view->now_usec);
        bool was_saturated = limit->saturation.n_windows > 0;
        bool lesson = saturation_follow(&limit->saturation, &limit->model, &totals, limit->use);
        bool is_saturated = limit->saturation.n_windows > 0;

        limits->n_lessons += lesson;
        if (!is_saturated)
                limit->use = (ModelUse){ 0 };
        else if (!was_saturated)
                begin_saturation(limit, view);
        steer(limit, view, &totals, batch_share);
        read_limit_review(&limit->reads, &limit->model, &totals,
                          is_needed(limit, view) && !limit->batch_has_backlog);
        limit->seen_usec = view->now_usec;
        if (is_saturated && !limit->saturation.is_measured)
                return true;
        /* If the model is wrong, the queue has to be caught as it forms: as a flood starts, or is given more.
         * Burst credit can run out at any moment, and write-back then queues without bound. */
        return limit->is_in_force && limit->share < LIFTED_SHARE &&
               is_lately(view, limit->batch_used_usec, TICK_IDLE_USEC) &&
               (is_saturated || limit->share != DISK_LIMIT_SHARE || limit->batch_has_backlog ||
                is_lately(view, limit->batch_since_usec, 2 * SETTLE_USEC));
}

/* Another disk may get its number. One that is recalled is listed only from its first use. */
static void drop_removed(DiskLimits *limits, uint64_t now_usec) {
        unsigned count = 0;

        FOREACH_DISK_LIMIT(limit, limits)
                if (limit->seen_usec == now_usec || limit->seen_usec == 0)
                        limits->table[count++] = *limit;
        limits->count = count;
}

uint64_t disk_claims_follow(DiskLimits *limits, const Context *context, const Subtrees *subtrees) {
        const View *view = &context->view;
        uint64_t tick_usec = USEC_NEVER;

        for (const Disk *disk = view->host->disks; disk < view->host->disks + view->host->n_disks; disk++) {
                DiskLimit *limit = disk->is_stacked ? NULL : find_or_add(limits, disk->use.device);

                if (limit &&
                    follow_disk(limits, limit, view, disk, follow_users(limit, view, subtrees, disk->family)))
                        tick_usec = TICK_HOLDING_USEC;
                if (family_load(view->rates, view->host, disk->family).queue_length >= HALF)
                        tick_usec = min_u64(tick_usec, TICK_IDLE_USEC);
                if (!limit && !disk->is_stacked)
                        context->out->overflows |= OVERFLOW_PREVENTION;
        }
        drop_removed(limits, view->now_usec);
        return tick_usec;
}

static Limit rates_let_through(const DiskLimit *limit) {
        DiskModel usable = usable_model(limit);
        Limit rates = disk_model_rates(&usable, limit->share);

        /* While batch work has a limit of its own, the shared one can leave room for the peaks of other
         * reads. */
        if (limit->reads.is_in_force && limit->share >= DISK_LIMIT_SHARE) {
                Limit full = disk_model_rates(&limit->model, larger(limit->share, 1));

                rates.amount = full.amount;
                rates.operations = full.operations;
        }
        return rates;
}

bool disk_claims_list(Listing *listing, DiskLimits *limits, const Subtrees *subtrees) {
        bool has_any = false;

        FOREACH_DISK_LIMIT(limit, limits) {
                if (!disk_model_is_known(&limit->model))
                        continue;
                read_limit_list(&limit->reads, listing, subtrees, &limit->model, limit->device);
                StandingClaim *claim = standing_list(listing, SLOT_ROOT, KNOB_IO_COST, limit->device,
                                                     rates_let_through(limit));

                limit->is_in_force = standing_is_in_force(claim);
                if (claim) {
                        claim->disk_capacity = disk_model_rates(&limit->model, 1);
                        claim->is_lifted = limit->share >= LIFTED_SHARE;
                }
                has_any = true;
        }
        return has_any;
}
