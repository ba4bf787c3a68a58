/* SPDX-License-Identifier: MIT */
#pragma once

/* How much of a short resource a cgroup takes. */

#include "policy/state.h"

/* Less memory than this is not worth acting on. */
uint64_t memory_that_matters(const Host *host);

bool is_growing(const Turn *turn, Slot slot);

/* The pages that it takes in without keeping them for good. */
double turnover_bytes_per_sec(const Turn *turn, Slot slot);

/* Pulling pages in fast, as a scan does. */
bool is_churning(const Turn *turn, Slot slot);

bool is_at_own_memory_limit(const Turn *turn, Slot slot);

/* Whether a target apart from this one is at work, and so may finish and give its memory back. */
bool another_job_runs(const Turn *turn, Slot target);

/* What could be dropped or swapped out. */
uint64_t reclaimable_bytes(const Turn *turn, Slot slot);

/* Its use of a disk, with what it does not know of itself taken from the disk's figures. */
DiskLoad disk_use(const Turn *turn, Slot slot, Device family);

/* Its part of a disk's operations and of its bytes. Either can be what the disk runs out of. */
typedef struct DiskShares {
        double lesser;
        double greater;
} DiskShares;

DiskShares disk_shares(const Turn *turn, Slot slot, Device family);

/* Its share of the CPUs that the sufferer runs on. */
double cpu_share(const Turn *turn, Slot slot, Slot sufferer);
