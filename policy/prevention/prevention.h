/* SPDX-License-Identifier: MIT */
#pragma once

/* Prevention and trimming: what is done before any stall. With both off, none of it runs. */

#include "policy/prevention/disk_claims.h"
#include "policy/prevention/trimming.h"

typedef struct Prevention {
        ClaimedMemory claimed;
        uint64_t full_usec; /* when it needs the next full frame */
        Standing standing;
        WorkingSets sets;
        DiskLimits disks;
} Prevention;

/* Before the rules are asked: they need to know what is claimed. */
void prevention_observe(Prevention *prevention, const Context *context, Subtrees *subtrees);

/* After them. Returns when it needs a full frame. */
uint64_t prevention_act(Prevention *prevention, const Context *context, const Subtrees *subtrees,
                        Growth *growth);

/* At a reload, the claims stay until the next frame, unless `config` leaves none of them. */
void prevention_carry_over(Prevention *prevention, const Config *config, Decisions *out);
