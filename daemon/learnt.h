/* SPDX-License-Identifier: MIT */
#pragma once

/* What prevention has measured, in this run or an earlier one. It is read and written on a worker. */

#include "common/base/worker.h"
#include "daemon/learnt_file.h"
#include "policy/policy.h"

typedef struct Learnt {
        Policy *policy;
        Worker *worker; /* one for a disk; NULL: nothing is kept */
        Job job;
        int error;
        bool is_loaded;
        bool is_unsaved;
        bool may_write;
        bool has_failed; /* to write */
        uint64_t revision;
        uint64_t next_save_usec;
        LearntFigures figures; /* the worker may read them while the job is busy */
} Learnt;

/* After each frame. It does nothing until the configuration prevents or trims. */
void learnt_advance(Learnt *learnt, const Config *config, const Frame *frame);

/* With the working set that was last measured, perhaps before a restart. */
WorkingSetSize learnt_size_of(const Learnt *learnt, const Frame *frame, Slot slot);
