/* SPDX-License-Identifier: MIT */
#pragma once

/* The memory that standing claims keep for protected work. For batch work it is no headroom. */

#include "common/model/frame.h"

typedef struct ClaimedMemory {
        uint64_t bytes;                 /* of the host's headroom */
        uint64_t room_bytes;            /* with this much left beside it, batch work is not held back */
        bool is_wanted;                 /* batch work grows, or waits to */
        bool is_tested;                 /* protected work has shown that it needs all of it */
        uint64_t holds_back_since_usec; /* 0: no batch work is short of memory because of it */
        uint64_t held_back_usec;        /* when some last was */
        uint64_t pressed_usec;          /* when some that grows last was */
} ClaimedMemory;

static inline MemoryPool pool_beside_claims(const Host *host, const ClaimedMemory *claimed) {
        return (MemoryPool){ host->ram_bytes, less_by(host->headroom_bytes, claimed->bytes) };
}

static inline bool has_room_beside_claims(const Host *host, const ClaimedMemory *claimed) {
        return pool_beside_claims(host, claimed).headroom_bytes >= claimed->room_bytes;
}
