/* SPDX-License-Identifier: MIT */

#include "policy/backlog_cap.h"

#include "policy/tuning.h"

void backlog_cap_follow(BacklogCap *cap, const Cgroup *cgroup, double cache_bytes, uint64_t now_usec) {
        const Memory *memory = &cgroup->memory;
        uint64_t refault_bytes = cgroup->counters[COUNTER_REFAULT_BYTES];

        if (cap->high_bytes == 0 && (double)memory->dirty_bytes <= cache_bytes)
                return;
        if (cap->high_bytes == 0)
                *cap = (BacklogCap){ .refault_bytes = refault_bytes,
                                     .drains_until_usec = now_usec + RETRY_USEC };
        /* A restart begins a new count. */
        cap->refault_bytes = min_u64(cap->refault_bytes, refault_bytes);
        if ((double)memory->dirty_bytes <= HALF * cache_bytes)
                cap->drains_until_usec = min_u64(cap->drains_until_usec, now_usec + SETTLE_USEC);

        /* Only clean cache is taken, and what it has had to read back it may keep. */
        double kept_bytes = (double)(memory->private_bytes + memory->shared_bytes + memory->dirty_bytes +
                                     refault_bytes - cap->refault_bytes);
        double left_bytes = (double)cap->high_bytes - kept_bytes;
        if (left_bytes < MOST * cache_bytes || MOST * left_bytes > cache_bytes)
                cap->high_bytes = (uint64_t)(kept_bytes + cache_bytes);
}
