/* SPDX-License-Identifier: MIT */
#pragma once

/* io.max for batch work, on a disk of which other work's reads take a quarter or more. io.cost alone serves
 * that work badly: its peaks meet the shared limit, and batch work takes each of its pauses in a burst.
 * Writes are left to io.cost, since a limit on them can block the file system's journal, or swap. */

#include "policy/prevention/disk_model.h"
#include "policy/prevention/standing.h"
#include "policy/prevention/subtrees.h"

typedef struct ReadLimit {
        DiskWork mark;      /* the disk's totals at the last review */
        Load batch_total;   /* bytes and operations since then */
        unsigned n_readers; /* the most batch subtrees that have used the disk at once since then */
        double others_fill; /* of the capacity, at its recent peak */
        double share;       /* of the capacity, for each batch subtree; 0: no limit is wanted */
        bool is_in_force;
} ReadLimit;

/* With each full frame: batch work's rates since the last one, */
void read_limit_count(ReadLimit *limit, Load batch, unsigned n_readers, uint64_t elapsed_usec);
/* and then the disk's totals. */
void read_limit_review(ReadLimit *limit, const DiskModel *model, const DiskWork *totals, bool is_allowed);

void read_limit_list(ReadLimit *limit, Listing *listing, const Subtrees *subtrees, const DiskModel *model,
                     Device device);
