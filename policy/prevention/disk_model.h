/* SPDX-License-Identifier: MIT */
#pragma once

/* A disk's capacity, as the kernel's io.cost models it: a cost for each byte and for each operation, read or
 * written. One saturation shows only the figure that ran out. The others cost nothing until they do. */

#include "policy/resource.h"

typedef enum DiskFigure {
        FIGURE_READ_BYTES,
        FIGURE_READ_OPERATIONS,
        FIGURE_WRITE_BYTES,
        FIGURE_WRITE_OPERATIONS,
        FIGURE_COUNT,
} DiskFigure;

/* Totals, or their change over `usec`. */
typedef struct DiskWork {
        uint64_t usec;
        uint64_t active_usec;
        uint64_t busy_usec;
        uint64_t figures[FIGURE_COUNT];
        uint64_t n_in_flight; /* at the end */
} DiskWork;

typedef struct DiskModel {
        double per_sec[FIGURE_COUNT]; /* 0: it has never run out */
} DiskModel;

DiskWork disk_work_of(const Disk *disk, uint64_t now_usec);
DiskWork disk_work_since(const DiskWork *then, const DiskWork *now);
void disk_work_add(DiskWork *sum, const DiskWork *work);

static inline uint64_t disk_work_operations(const DiskWork *work) {
        return work->figures[FIGURE_READ_OPERATIONS] + work->figures[FIGURE_WRITE_OPERATIONS];
}

static inline bool disk_work_has_small_requests(const DiskWork *work) {
        return has_small_requests(
                (Load){ (double)(work->figures[FIGURE_READ_BYTES] + work->figures[FIGURE_WRITE_BYTES]),
                        (double)disk_work_operations(work) });
}

bool disk_model_is_known(const DiskModel *model);

/* The part of the capacity that this work takes. */
double disk_model_fill(const DiskModel *model, const DiskWork *work);

/* Sets the figure that this work has run out of, so that it takes `fill` of the capacity. `flood` is the part
 * of the work that caused it, or empty. */
void disk_model_fit(DiskModel *model, const DiskWork *work, Load flood, double fill);

Limit disk_model_rates(const DiskModel *model, double share);
DiskModel disk_model_from_rates(Limit rates);
