/* SPDX-License-Identifier: MIT */
#include "policy/usage.h"

#include "policy/hold.h"

#define MATTERS_SHARE 0.025
#define MATTERS_MAX_BYTES MIB(256)

/* Something grows, or churns, if at its pace it would take in an amount that matters in this time. */
#define GROWING_SECONDS 30
#define CHURNING_SECONDS 10

/* A job that has done nothing for longer is not on its way to finishing. */
#define JOB_PAUSE_USEC SEC(15)

uint64_t memory_that_matters(const Host *host) {
        return min_u64((uint64_t)(MATTERS_SHARE * host->ram_bytes), MATTERS_MAX_BYTES);
}

bool is_growing(const Turn *turn, Slot slot) {
        double matters = (double)memory_that_matters(&turn->frame->host);
        double pace = growth_bytes_per_sec(turn->rates, slot);

        return pace * GROWING_SECONDS >= matters && grown_bytes(turn->rates, slot) + pace / 2 >= matters &&
               !holds_freeze(turn->policy, turn->cgroups, slot);
}

double turnover_bytes_per_sec(const Turn *turn, Slot slot) {
        double intake = intake_bytes_per_sec(turn->rates, slot),
               growth = growth_bytes_per_sec(turn->rates, slot);

        return growth <= 0 ? intake : intake > growth ? intake - growth : 0;
}

bool is_churning(const Turn *turn, Slot slot) {
        return intake_bytes_per_sec(turn->rates, slot) * CHURNING_SECONDS >=
               memory_that_matters(&turn->frame->host);
}

bool is_at_own_memory_limit(const Turn *turn, Slot slot) {
        return rate_per_sec(turn->rates, slot, COUNTER_OWN_LIMIT_HITS) >= 0.1;
}

bool another_job_runs(const Turn *turn, Slot target) {
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots)
                if ((turn->cgroups[slot].inherited.target_of & BIT(turn->index)) &&
                    turn->cgroups[slot].populated && idle_usec(turn->rates, slot) < JOB_PAUSE_USEC &&
                    !slots_are_related(turn->cgroups, slot, target) &&
                    !holds_freeze(turn->policy, turn->cgroups, slot))
                        return true;
        return false;
}

uint64_t reclaimable_bytes(const Turn *turn, Slot slot) {
        const Memory *memory = &turn->cgroups[slot].memory;
        uint64_t swappable =
                min_u64(less_by(memory->private_bytes + memory->shared_bytes, memory->locked_bytes),
                        turn->frame->host.swap_free_bytes);

        for (Slot up = slot; up != SLOT_NONE; up = turn->cgroups[up].parent)
                if (turn->cgroups[up].swap_forbidden)
                        swappable = 0;
        return memory->cache_bytes + swappable;
}

static double share_of(double part, double whole) {
        return whole <= 0 ? 0 : part >= whole ? 1 : part / whole;
}

DiskLoad disk_use(const Turn *turn, Slot slot, Device family) {
        DiskLoad use = cgroup_load(turn->rates, &turn->frame->host, slot, family);

        if (use.device == DEVICE_UNKNOWN) {
                DiskLoad disk = family_load(turn->rates, &turn->frame->host, family);

                use.device = disk.device;
                use.operations = disk.operations * share_of(use.bytes, disk.bytes);
        }
        return use;
}

DiskShares disk_shares(const Turn *turn, Slot slot, Device family) {
        DiskLoad disk = family_load(turn->rates, &turn->frame->host, family),
                 use = disk_use(turn, slot, family);
        double by_operations = share_of(use.operations, disk.operations),
               by_bytes = share_of(use.bytes, disk.bytes);

        return by_operations > by_bytes ? (DiskShares){ by_bytes, by_operations }
                                        : (DiskShares){ by_operations, by_bytes };
}

double cpu_share(const Turn *turn, Slot slot, Slot sufferer) {
        uint64_t theirs = 0, needed = 0;
        for (unsigned i = 0; i < CPUS_MAX / 64; i++) {
                theirs |= turn->cgroups[slot].cpus.words[i];
                needed |= turn->cgroups[sufferer].cpus.words[i];
        }
        double cpus = rate_share(turn->rates, slot, COUNTER_CPU_USEC), available = turn->frame->host.n_cpus;

        if (theirs != 0 && needed != 0)
                cpus *= (double)__builtin_popcountll(theirs & needed) / __builtin_popcountll(theirs);
        if (needed != 0)
                available *= (double)__builtin_popcountll(needed) / min_u64(turn->frame->host.n_cpus, 64);
        return share_of(cpus, available);
}
