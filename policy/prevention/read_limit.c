/* SPDX-License-Identifier: MIT */

#include "policy/prevention/read_limit.h"

void read_limit_count(ReadLimit *limit, Load batch, unsigned n_readers, uint64_t elapsed_usec) {
        limit->batch_total.amount += batch.amount * seconds(elapsed_usec);
        limit->batch_total.operations += batch.operations * seconds(elapsed_usec);
        limit->n_readers = max_u64(limit->n_readers, n_readers);
}

static double fill_of_others(const ReadLimit *limit, const DiskModel *model, DiskWork work) {
        uint64_t *figures = work.figures;

        figures[FIGURE_READ_BYTES] = less_by(figures[FIGURE_READ_BYTES], (uint64_t)limit->batch_total.amount);
        figures[FIGURE_READ_OPERATIONS] =
                less_by(figures[FIGURE_READ_OPERATIONS], (uint64_t)limit->batch_total.operations);
        return disk_model_fill(model, &work);
}

/* A cgroup's reads and writes are counted together, so they can be told apart only where few are writes. */
static bool is_mostly_read(const DiskModel *model, const DiskWork *work) {
        const uint64_t *figures = work->figures;

        return model->per_sec[FIGURE_READ_BYTES] + model->per_sec[FIGURE_READ_OPERATIONS] > 0 &&
               figures[FIGURE_READ_BYTES] > MOST * (figures[FIGURE_READ_BYTES] + figures[FIGURE_WRITE_BYTES]);
}

void read_limit_review(ReadLimit *limit, const DiskModel *model, const DiskWork *totals, bool is_allowed) {
        DiskWork work = disk_work_since(&limit->mark, totals);

        if (!is_allowed || limit->mark.usec == 0) {
                *limit = (ReadLimit){ .mark = *totals };
                return;
        }
        if (work.usec < MOST * TICK_IDLE_USEC)
                return;
        double fill = fill_of_others(limit, model, work), old = fade(work.usec, RECENT_USEC);

        limit->others_fill = larger(fill, limit->others_fill * old + fill * (1 - old));
        /* Others that do more than the model allows show that it is stale. */
        bool is_wanted = is_mostly_read(model, &work) && fill < 1 &&
                         limit->others_fill >= (limit->share > 0 ? MOST : 1) * (1 - MOST);
        limit->share = is_wanted ? larger(DISK_LIMIT_SHARE - limit->others_fill, NEGLIGIBLE) /
                                           max_u64(limit->n_readers, 1)
                                 : 0;
        limit->mark = *totals;
        limit->batch_total = (Load){ 0 };
        limit->n_readers = 0;
}

void read_limit_list(ReadLimit *limit, Listing *listing, const Subtrees *subtrees, const DiskModel *model,
                     Device device) {
        bool was_in_force = limit->is_in_force;

        limit->is_in_force = limit->share > 0;
        if (limit->share == 0)
                return;
        Limit rates = disk_model_rates(model, limit->share);

        FOREACH_SLOT_IN(slot, &listing->context->view, &subtrees->batch) {
                StandingClaim *claim =
                        standing_list(listing, slot, KNOB_IO_MAX, device,
                                      (Limit){ .amount = rates.amount, .operations = rates.operations });

                if (claim)
                        claim->claim.needs_stock = true;
                /* A new job must not cost the disk two changes of its model. */
                limit->is_in_force &=
                        standing_is_in_force(claim) || (was_in_force && claim && !claim->is_answered);
        }
}
