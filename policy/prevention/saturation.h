/* SPDX-License-Identifier: MIT */
#pragma once

/* Learns a disk's model from the times when it is saturated. Nothing is ever done to bring those about. */

#include "policy/prevention/disk_model.h"

typedef struct Saturation {
        DiskWork mark;                   /* the totals when the last window closed */
        unsigned n_windows;              /* saturated ones in a row */
        uint64_t run_usec;               /* and how long they have lasted */
        bool is_measured;                /* in this run of them */
        double usual_operations_per_sec; /* between such runs */

        /* The first window of a run may hold a burst that the disk had saved up for, and the last may be
         * partly idle. */
        DiskWork latest;
        DiskWork between;
} Saturation;

/* What the model is being used for. */
typedef struct ModelUse {
        double limit_share; /* of the capacity, which was let through when the run began; 0: no limit */
        bool is_relapse;    /* the disk was saturated, or given more, just before this run */
        bool is_batch_flood;
        Load batch; /* its rates in this run, added up */
} ModelUse;

/* With each full frame. Says whether it has changed the model. */
bool saturation_follow(Saturation *saturation, DiskModel *model, const DiskWork *totals, ModelUse use);
