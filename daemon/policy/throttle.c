/* SPDX-License-Identifier: MIT */
#include "daemon/policy/throttle.h"

#include "daemon/policy/usage.h"

#define EASE_FACTOR 1.5
#define SEVERE_STALL_SHARE 0.6 /* from here, disk and CPU are cut to a quarter, not to half */
#define SLIVER_PART 0.1        /* of its earlier use */
#define WORTHWHILE_PART 0.9    /* a new limit must be below this part of the use */

/* Below these a target could not even exit in good time. */
#define LEAST_IO_BYTES_PER_SEC KIB(256)
#define LEAST_IO_OPERATIONS_PER_SEC 10
#define LEAST_CPU_USEC_PER_SEC MSEC(50)

static Limit scaled(Limit limit, double factor) {
        return (Limit){ (uint64_t)(factor * limit.amount), (uint64_t)(factor * limit.operations) };
}

static Limit at_least(Limit limit, Limit least) {
        return (Limit){ max_u64(limit.amount, least.amount), max_u64(limit.operations, least.operations) };
}

static Limit current_use(const Turn *turn, Slot slot, Resource cause, Device family) {
        if (cause == RESOURCE_MEMORY)
                return (Limit){ .amount = resident_bytes(&turn->cgroups[slot].memory) };
        if (cause == RESOURCE_CPU)
                return (Limit){ .amount = (uint64_t)rate_per_sec(turn->rates, slot, COUNTER_CPU_USEC) };
        /* A cgroup's requests count when they are queued, which in a burst is far faster than the disk works.
         */
        DiskLoad use = disk_use(turn, slot, family),
                 disk = family_load(turn->rates, &turn->frame->host, family);
        Limit asked = { (uint64_t)use.bytes, (uint64_t)use.operations };
        return disk.bytes > 0 && use.bytes > disk.bytes ? scaled(asked, disk.bytes / use.bytes) : asked;
}

static uint64_t unreclaimable_bytes(const Turn *turn, Slot slot) {
        return resident_bytes(&turn->cgroups[slot].memory) - reclaimable_bytes(turn, slot);
}

static Limit floor_for(const Turn *turn, const Hold *hold, const Action *action, Limit unheld) {
        Limit least = { .amount = LEAST_CPU_USEC_PER_SEC };

        if (hold->cause == RESOURCE_MEMORY)
                least.amount = unreclaimable_bytes(turn, hold->slot) + action->floor_bytes;
        else if (hold->cause == RESOURCE_IO)
                least = (Limit){ LEAST_IO_BYTES_PER_SEC, LEAST_IO_OPERATIONS_PER_SEC };
        return at_least(scaled(unheld, action->floor_share), least);
}

static bool is_worthwhile(Limit next, Limit now) {
        return next.amount < WORTHWHILE_PART * now.amount ||
               next.operations < WORTHWHILE_PART * now.operations;
}

Reason throttle_tighter(const Turn *turn, const Finding *finding, const Hold *hold, const Action *action,
                        Limit *ret) {
        Limit use = current_use(turn, hold->slot, hold->cause, finding->family);
        bool held = hold->throttle_token != 0;

        if (hold->cause == RESOURCE_MEMORY) {
                if (reclaimable_bytes(turn, hold->slot) < use.amount / 3)
                        return held ? REASON_AT_FLOOR : REASON_NO_SWAP;
                if (finding->sufferer == SLOT_NONE)
                        return REASON_FREES_NOTHING;
        }
        if (held && hold->last_calm.amount != 0) {
                *ret = hold->last_calm;
                return REASON_OK;
        }

        /* A target that stays over its limit is cut from the limit, so that each step is tighter. */
        Limit from = held ? (Limit){ min_u64(use.amount, hold->limit.amount),
                                     min_u64(use.operations, hold->limit.operations) }
                          : use;
        /* Writeback comes in bursts: a lull says nothing of how much the limit still lets through. */
        if (held && hold->cause != RESOURCE_MEMORY)
                from = at_least(from, scaled(hold->limit, 0.5));
        double factor =
                hold->cause != RESOURCE_MEMORY && finding->stall_share >= SEVERE_STALL_SHARE ? 0.25 : 0.5;

        *ret = at_least(scaled(from, factor), floor_for(turn, hold, action, held ? hold->unheld : use));
        return is_worthwhile(*ret, held && hold->cause != RESOURCE_MEMORY ? hold->limit : from)
                       ? REASON_OK
                       : REASON_AT_FLOOR;
}

bool throttle_leaves_a_sliver(const Hold *hold) {
        uint64_t least = hold->cause == RESOURCE_IO ? LEAST_IO_BYTES_PER_SEC : LEAST_CPU_USEC_PER_SEC;

        return hold->throttle_token != 0 && hold->cause != RESOURCE_MEMORY &&
               hold->limit.amount <= max_u64((uint64_t)(SLIVER_PART * hold->unheld.amount), least);
}

void throttle_set(const Turn *turn, const Finding *finding, Hold *hold, Limit limit) {
        if (hold->throttle_token == 0) {
                hold->unheld = current_use(turn, hold->slot, hold->cause, finding->family);
                hold->device =
                        hold->cause == RESOURCE_IO ? disk_use(turn, hold->slot, finding->family).device : 0;
        }
        hold->limit = limit;
        hold->last_calm = (Limit){ 0 };
}

static Device family_of(const Host *host, Device device) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return host->disks[i].family;
        return device;
}

bool throttle_ease(const Turn *turn, Hold *hold) {
        Limit use = current_use(turn, hold->slot, hold->cause, family_of(&turn->frame->host, hold->device));
        bool binds = use.amount > hold->limit.amount / 2 || use.operations > hold->limit.operations / 2;

        /* Raised to what the target had before, and still calm: the limit has nothing left to show. */
        if (!binds ||
            (hold->limit.amount >= hold->unheld.amount && hold->limit.operations >= hold->unheld.operations))
                return false;
        hold->last_calm = hold->limit;
        hold->limit = scaled(hold->limit, EASE_FACTOR);
        return true;
}

bool throttle_make_room(const Turn *turn, Hold *hold, const Action *action) {
        uint64_t unreclaimable = unreclaimable_bytes(turn, hold->slot);

        if (hold->cause != RESOURCE_MEMORY || hold->limit.amount >= unreclaimable + action->floor_bytes / 2)
                return false;
        hold->limit.amount = (uint64_t)(EASE_FACTOR * unreclaimable) + action->floor_bytes;
        hold->last_calm = (Limit){ 0 };
        return true;
}
