/* SPDX-License-Identifier: MIT */

#include "policy/prevention/disk_model.h"

/* The kernel counts an operation's first page in the cost of the operation. */
#define IO_COST_PAGE_BYTES KIB(4)

DiskWork disk_work_of(const Disk *disk, uint64_t now_usec) {
        return (DiskWork){ now_usec,
                           disk->active_usec,
                           disk->busy_usec,
                           { less_by(disk->use.bytes, disk->write_bytes),
                             less_by(disk->use.operations, disk->write_operations), disk->write_bytes,
                             disk->write_operations },
                           disk->n_in_flight };
}

DiskWork disk_work_since(const DiskWork *then, const DiskWork *now) {
        DiskWork work = { .usec = now->usec - then->usec,
                          .active_usec = less_by(now->active_usec, then->active_usec),
                          .busy_usec = less_by(now->busy_usec, then->busy_usec),
                          .n_in_flight = now->n_in_flight };

        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                work.figures[f] = less_by(now->figures[f], then->figures[f]);
        return work;
}

void disk_work_add(DiskWork *sum, const DiskWork *work) {
        sum->usec += work->usec;
        sum->active_usec += work->active_usec;
        sum->busy_usec += work->busy_usec;
        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                sum->figures[f] += work->figures[f];
}

bool disk_model_is_known(const DiskModel *model) {
        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                if (model->per_sec[f] > 0)
                        return true;
        return false;
}

/* How much of the figure is charged each second. */
static double charged_per_sec(const DiskModel *model, const DiskWork *work, DiskFigure figure) {
        bool has_operation_cost = (figure == FIGURE_READ_BYTES || figure == FIGURE_WRITE_BYTES) &&
                                  model->per_sec[figure + 1] > 0;

        return (double)less_by(work->figures[figure],
                               has_operation_cost ? IO_COST_PAGE_BYTES * work->figures[figure + 1] : 0) /
               seconds(max_u64(work->usec, 1));
}

static double fill_by(const DiskModel *model, const DiskWork *work, DiskFigure figure) {
        return model->per_sec[figure] > 0 ? charged_per_sec(model, work, figure) / model->per_sec[figure] : 0;
}

static double fill_without(const DiskModel *model, const DiskWork *work, DiskFigure left_out) {
        double fill = 0;

        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                fill += f == left_out ? 0 : fill_by(model, work, f);
        return fill;
}

double disk_model_fill(const DiskModel *model, const DiskWork *work) {
        return fill_without(model, work, FIGURE_COUNT);
}

static DiskFigure bytes_of_busier_direction(const DiskWork *work) {
        const uint64_t *figures = work->figures;

        return figures[FIGURE_READ_BYTES] + SMALL_REQUEST_BYTES * figures[FIGURE_READ_OPERATIONS] >
                               figures[FIGURE_WRITE_BYTES] +
                                       SMALL_REQUEST_BYTES * figures[FIGURE_WRITE_OPERATIONS]
                       ? FIGURE_READ_BYTES
                       : FIGURE_WRITE_BYTES;
}

/* FIGURE_COUNT where either may have run out: with requests of a middling size, or, once the bytes are known,
 * with a flood of large ones among many small ones. */
static DiskFigure figure_by_request_size(const DiskModel *model, const DiskWork *work, Load flood,
                                         DiskFigure bytes) {
        DiskFigure operations = bytes + 1;
        Load all = { (double)work->figures[bytes], (double)work->figures[operations] };

        /* The model is there to limit the flood, and a few large requests of other work would tip an average.
         * But a cgroup's requests are counted before the kernel merges them. */
        if (flood.operations == 0)
                flood = all;
        if (all.amount >= LARGE_REQUEST_BYTES * all.operations ||
            flood.amount >= LARGE_REQUEST_BYTES * flood.operations)
                /* Those large requests may have had little part in this saturation. */
                return model->per_sec[bytes] > 0 && disk_work_has_small_requests(work) ? FIGURE_COUNT : bytes;
        return flood.amount < SMALL_REQUEST_BYTES * flood.operations ? operations : FIGURE_COUNT;
}

/* A figure that is too low holds protected work back, so a known one is cut only if it nearly explains the
 * saturation. */
static DiskFigure figure_by_model(const DiskModel *model, const DiskWork *work, double fill,
                                  DiskFigure bytes) {
        DiskFigure operations = bytes + 1;

        if (fill_by(model, work, bytes) >= MOST * fill)
                return bytes;
        return model->per_sec[bytes] > 0 || fill_by(model, work, operations) >= MOST * fill ? operations
                                                                                            : bytes;
}

void disk_model_fit(DiskModel *model, const DiskWork *work, Load flood, double fill) {
        DiskFigure bytes = bytes_of_busier_direction(work),
                   figure = figure_by_request_size(model, work, flood, bytes);

        if (figure == FIGURE_COUNT) {
                /* With neither known, the disk is taken to do as many large requests as it did of these. */
                if (model->per_sec[bytes] == 0 && model->per_sec[bytes + 1] == 0)
                        model->per_sec[bytes] = LARGE_REQUEST_BYTES * (double)work->figures[bytes + 1] /
                                                seconds(work->usec) / fill;
                figure = figure_by_model(model, work, fill, bytes);
        }
        model->per_sec[figure] = 1;
        /* If the other figures alone would have filled the disk, it has become faster. */
        double others = fill_without(model, work, figure), excess = larger(others / (MOST * fill), 1);
        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                model->per_sec[f] *= excess;
        model->per_sec[figure] = charged_per_sec(model, work, figure) / (fill - others / excess);
}

Limit disk_model_rates(const DiskModel *model, double share) {
        uint64_t rates[FIGURE_COUNT];

        for (DiskFigure f = 0; f < FIGURE_COUNT; f++)
                rates[f] = model->per_sec[f] > 0 ? (uint64_t)larger(share * model->per_sec[f], 1) : 0;
        return (Limit){ rates[0], rates[1], rates[2], rates[3] };
}

DiskModel disk_model_from_rates(Limit rates) {
        return (DiskModel){ { (double)rates.amount, (double)rates.operations, (double)rates.write_amount,
                              (double)rates.write_operations } };
}
