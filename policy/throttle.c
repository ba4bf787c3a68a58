/* SPDX-License-Identifier: MIT */
#include "policy/throttle.h"

#include "policy/usage.h"

#define EASE_FACTOR 1.5
#define EASE_FACTOR_LEAST 1.08  /* a smaller notch is not worth a record */
#define PROBE_FACTOR 1.15       /* beyond the room that there seems to be */
#define DISK_FILL_SHARE 0.8     /* a fuller disk builds a queue */
#define CPU_FILL_SHARE 0.9      /* the same, of the CPU time that is left to the sufferer */
#define STALL_ALLOWED_PART 0.8  /* of the rule's threshold */
#define FREE_RESERVE_SHARE 0.05 /* of RAM, above where the kernel starts to reclaim */
#define SEVERE_STALL_SHARE 0.6
#define SLIVER_PART 0.1     /* of its earlier use */
#define WORTHWHILE_PART 0.9 /* a new limit must be below this part of the use */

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

static double cut_factor(const Finding *finding, bool held) {
        if (finding->cause == RESOURCE_MEMORY)
                return 0.5;
        /* A disk's queue goes as soon as it is asked less than it can do, however long that queue was. */
        if (finding->cause == RESOURCE_IO && !held)
                return 0.6;
        return finding->stall_share >= SEVERE_STALL_SHARE ? 0.3 : held && stall_is_mild(finding) ? 0.7 : 0.5;
}

Reason throttle_tighter(const Turn *turn, const Finding *finding, const Hold *hold, const Action *action,
                        Limit *ret) {
        Limit use = current_use(turn, hold->slot, hold->cause, finding->family);
        bool held = hold->throttle_token != 0;

        if (hold->cause == RESOURCE_MEMORY) {
                const Memory *memory = &turn->cgroups[hold->slot].memory;
                uint64_t reclaimable = reclaimable_bytes(turn, hold->slot);

                /* Swap that cannot take even what it has now would soon be full, with the sufferer's disk
                 * time spent. */
                if (!held && is_growing(turn, hold->slot) && reclaimable < use.amount)
                        reclaimable = memory->cache_bytes;
                if (reclaimable < use.amount / 3)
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

        *ret = at_least(scaled(from, cut_factor(finding, held)),
                        floor_for(turn, hold, action, held ? hold->unheld : use));
        return is_worthwhile(*ret, held && hold->cause != RESOURCE_MEMORY ? hold->limit : from)
                       ? REASON_OK
                       : REASON_AT_FLOOR;
}

bool throttle_leaves_a_sliver(const Hold *hold) {
        uint64_t least = hold->cause == RESOURCE_IO ? LEAST_IO_BYTES_PER_SEC : LEAST_CPU_USEC_PER_SEC;

        return hold->throttle_token != 0 && hold->cause != RESOURCE_MEMORY &&
               hold->limit.amount <= max_u64((uint64_t)(SLIVER_PART * hold->unheld.amount), least);
}

static Device family_of(const Host *host, Device device) {
        for (unsigned i = 0; i < host->n_disks; i++)
                if (host->disks[i].use.device == device)
                        return host->disks[i].family;
        return device;
}

/* Stacked devices see the same requests, so this is the busiest one's. */
static DiskUse family_total(const Host *host, Device device) {
        Device family = family_of(host, device);
        DiskUse total = { 0 };

        for (const Disk *disk = host->disks; disk < host->disks + host->n_disks; disk++)
                if (disk->family == family && disk->use.bytes > total.bytes)
                        total = disk->use;
        return total;
}

static void mark_new_limit(const Turn *turn, Hold *hold) {
        hold->since_limit = (Mark){
                .usec = turn->now_usec,
                .stall_usec = turn->cgroups[hold->sufferer.slot].counters[hold->sufferer.counter],
                .cpu_usec = turn->cgroups[hold->sufferer.slot].counters[COUNTER_CPU_USEC],
                .disk = family_total(&turn->frame->host, hold->device),
        };
}

void throttle_set(const Turn *turn, const Finding *finding, Hold *hold, Limit limit) {
        if (hold->throttle_token == 0) {
                DiskLoad disk = family_load(turn->rates, &turn->frame->host, finding->family);

                hold->unheld = current_use(turn, hold->slot, hold->cause, finding->family);
                hold->disk_capacity =
                        (Limit){ max_u64((uint64_t)disk.bytes, 1), max_u64((uint64_t)disk.operations, 1) };
                hold->device =
                        hold->cause == RESOURCE_IO ? disk_use(turn, hold->slot, finding->family).device : 0;
        }
        hold->has_relapsed = hold->throttle_token != 0 && hold->last_calm.amount != 0;
        hold->limit = limit;
        hold->last_calm = (Limit){ 0 };
        hold->sufferer = (Sufferer){
                .slot = finding->sufferer,
                .cgroup_id = turn->cgroups[finding->sufferer].id,
                .counter = stall_counter(finding->condition->resource, finding->condition->kind),
                .threshold_share = threshold_share(finding->condition),
        };
        mark_new_limit(turn, hold);
}

/* Since the limit last changed. The disk was full of operations or of bytes; of the other it can do more. */
static double disk_fill_share(const Turn *turn, const Hold *hold) {
        DiskUse now = family_total(&turn->frame->host, hold->device), then = hold->since_limit.disk;
        double seconds = (double)(turn->now_usec - hold->since_limit.usec) / SEC(1);
        double by_bytes = (double)less_by(now.bytes, then.bytes) / (double)hold->disk_capacity.amount;
        double by_operations =
                (double)less_by(now.operations, then.operations) / (double)hold->disk_capacity.operations;

        return (by_bytes < by_operations ? by_bytes : by_operations) / seconds;
}

/* By how much the target's limit could grow before the sufferer feels it again. */
static double room_factor(const Turn *turn, const Hold *hold, Limit use) {
        const Host *host = &turn->frame->host;
        const Sufferer *sufferer = &hold->sufferer;

        if (hold->cause == RESOURCE_MEMORY) {
                uint64_t reserve_bytes = turn->rates->host.free_at_reclaim_bytes +
                                         (uint64_t)(FREE_RESERVE_SHARE * host->ram_bytes);

                return (double)(use.amount + less_by(host->free_bytes, reserve_bytes)) /
                       (double)hold->limit.amount;
        }
        if (hold->cause == RESOURCE_IO)
                return 1 + (DISK_FILL_SHARE - disk_fill_share(turn, hold)) * (double)hold->unheld.amount /
                                   (double)hold->limit.amount;
        /* The wait for a CPU grows in step with the target's use. */
        uint64_t stall_usec = less_by(turn->cgroups[sufferer->slot].counters[sufferer->counter],
                                      hold->since_limit.stall_usec);
        return STALL_ALLOWED_PART * sufferer->threshold_share *
               (double)(turn->now_usec - hold->since_limit.usec) / (double)max_u64(stall_usec, 1);
}

/* A throttled target takes its CPUs in bursts, and the sufferer's work must fit between them. Where it does
 * not, its queue grows without end, though its wait may stay under the rule's threshold. One that fills
 * its CPUs already sets no bound. */
static double most_cpu_factor(const Turn *turn, const Hold *hold) {
        uint64_t used_usec = less_by(turn->cgroups[hold->sufferer.slot].counters[COUNTER_CPU_USEC],
                                     hold->since_limit.cpu_usec);
        double cpus = (double)used_usec / (double)max_u64(turn->now_usec - hold->since_limit.usec, 1);
        double share = cpus / (double)((uint64_t)cpus + 1); /* of each CPU that it needs */

        if (share >= CPU_FILL_SHARE)
                return EASE_FACTOR;
        return (1 - share / CPU_FILL_SHARE) * (double)hold->unheld.amount / (double)hold->limit.amount;
}

static bool sufferer_is_at_work(const Turn *turn, const Hold *hold) {
        Slot slot = hold->sufferer.slot;

        if (slot >= turn->frame->n_slots || turn->cgroups[slot].id != hold->sufferer.cgroup_id ||
            !turn->cgroups[slot].populated)
                return false;
        if (hold->cause == RESOURCE_IO)
                return disk_use(turn, slot, family_of(&turn->frame->host, hold->device)).operations >= 1;
        return idle_usec(turn->rates, slot) < turn->rule->release_after_usec;
}

Easing throttle_ease(const Turn *turn, Hold *hold, bool may_probe) {
        Limit use = current_use(turn, hold->slot, hold->cause, family_of(&turn->frame->host, hold->device));
        bool binds = use.amount > hold->limit.amount / 2 || use.operations > hold->limit.operations / 2;
        double factor = EASE_FACTOR;

        /* Raised to what the target had before, and still calm: the limit has nothing left to show. */
        if (!binds ||
            (hold->limit.amount >= hold->unheld.amount && hold->limit.operations >= hold->unheld.operations))
                return EASING_DONE;
        if (sufferer_is_at_work(turn, hold)) {
                double room = hold->has_relapsed ? 0 : room_factor(turn, hold, use);
                double most = hold->cause == RESOURCE_CPU ? most_cpu_factor(turn, hold) : EASE_FACTOR;

                if (most < EASE_FACTOR_LEAST || (room < EASE_FACTOR_LEAST && !may_probe))
                        return EASING_NO_ROOM;
                /* Near a full CPU the wait shoots up with no warning, so only the first notch is large. */
                if (hold->cause == RESOURCE_CPU && hold->last_calm.amount != 0)
                        factor = PROBE_FACTOR;
                factor = room < EASE_FACTOR_LEAST ? PROBE_FACTOR : room < factor ? room : factor;
                factor = most < factor ? most : factor;
                mark_new_limit(turn, hold);
        }
        hold->last_calm = hold->limit;
        hold->limit = scaled(hold->limit, factor);
        return EASING_EASED;
}

bool throttle_make_room(const Turn *turn, Hold *hold, const Action *action) {
        uint64_t unreclaimable = unreclaimable_bytes(turn, hold->slot);

        if (hold->cause != RESOURCE_MEMORY || hold->limit.amount >= unreclaimable + action->floor_bytes / 2)
                return false;
        hold->limit.amount = (uint64_t)(EASE_FACTOR * unreclaimable) + action->floor_bytes;
        hold->last_calm = (Limit){ 0 };
        return true;
}
