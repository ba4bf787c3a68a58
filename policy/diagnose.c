/* SPDX-License-Identifier: MIT */
#include "policy/finding.h"
#include "policy/hold.h"
#include "policy/usage.h"

#define DISK_BUSY_SHARE 0.5
#define DISK_CROWDED_OUT_SHARE 0.5 /* the sufferer gets less of its disk than this */
#define REFAULT_BYTES_PER_SEC KIB(32)
#define MEMORY_STALL_SHARE 0.02
#define QUOTA_EXPLAINS_SHARE 0.5 /* of the stall */

static void conclude(Finding *finding, Resource cause) {
        finding->verdict = VERDICT_SHORT;
        finding->cause = cause;
}

static void dismiss(Finding *finding, Reason reason) {
        finding->verdict = VERDICT_DISMISSED;
        finding->cause = finding->condition->resource;
        finding->reason = reason;
}

static bool quota_explains(const Turn *turn, Slot slot, const Finding *finding) {
        return rate_share(turn->rates, slot, COUNTER_CPU_THROTTLED_USEC) >=
               QUOTA_EXPLAINS_SHARE * finding->stall_share;
}

/* The kernel counts throttling only where the quota is set, which for a pod is its containers. */
static bool is_at_own_quota(const Turn *turn, const Finding *finding) {
        const Cgroup *cgroup = &turn->cgroups[finding->sufferer];

        if (cgroup->membership.watched_by & BIT(turn->index))
                return turn->rates->tracks[finding->sufferer].throttled_within_share >=
                       QUOTA_EXPLAINS_SHARE * finding->stall_share;
        return cgroup->inherited.is_leaf && quota_explains(turn, finding->sufferer, finding);
}

static void diagnose_cpu(const Turn *turn, Finding *finding) {
        if (is_at_own_quota(turn, finding)) {
                dismiss(finding, REASON_OWN_LIMIT);
                return;
        }
        while (finding->arena != SLOT_ROOT && !quota_explains(turn, finding->arena, finding))
                finding->arena = turn->cgroups[finding->arena].parent;
        conclude(finding, RESOURCE_CPU);
}

/* The busiest disk that the sufferer uses now; failing that, has ever used; failing that, any. */
static const Disk *sufferers_disk(const Turn *turn, Slot sufferer, DiskLoad *ret_load) {
        const Host *host = &turn->frame->host;
        double best = -1;
        const Disk *found = NULL;

        *ret_load = (DiskLoad){ 0 };
        for (const Disk *disk = host->disks; disk < host->disks + host->n_disks; disk++) {
                if (disk->family != disk->use.device)
                        continue;
                DiskLoad load = family_load(turn->rates, host, disk->family);
                DiskLoad own = cgroup_load(turn->rates, host, sufferer, disk->family);
                double score = (own.bytes >= KIB(1) ? 4
                                : own.device != 0   ? 2
                                                    : 0) +
                               (load.busy_share < 1 ? load.busy_share : 1);

                if (score > best) {
                        best = score;
                        found = disk;
                        *ret_load = load;
                }
        }
        return found;
}

/* Whether whoever fills the disk does so by pulling pages into RAM, as swapping and buffered reads do. */
static bool disk_hog_takes_memory(const Turn *turn, const Disk *disk, DiskHogs *hogs) {
        size_t index = disk - turn->frame->host.disks;
        Slot hog = SLOT_NONE;
        double most = 0;

        if (hogs->known[index])
                return hogs->takes_memory[index];
        FOREACH_CGROUP(slot, turn->cgroups, turn->frame->n_slots) {
                if (!turn->cgroups[slot].inherited.is_leaf)
                        continue;
                double share = disk_shares(turn, slot, disk->family).greater;
                if (share > most) {
                        most = share;
                        hog = slot;
                }
        }
        hogs->known[index] = true;
        return hogs->takes_memory[index] = hog == SLOT_NONE || most < 1 - DISK_CROWDED_OUT_SHARE ||
                                           ((is_churning(turn, hog) || is_growing(turn, hog)) &&
                                            !is_at_own_memory_limit(turn, hog));
}

static void diagnose_memory_or_io(const Turn *turn, Finding *finding, DiskHogs *hogs) {
        Slot sufferer = finding->sufferer;
        DiskLoad load;
        const Disk *disk = sufferers_disk(turn, sufferer, &load);

        while (finding->arena != SLOT_ROOT && !is_at_own_memory_limit(turn, finding->arena))
                finding->arena = turn->cgroups[finding->arena].parent;
        finding->family = disk ? disk->family : 0;

        bool memory_is_short =
                is_at_own_memory_limit(turn, finding->arena) || host_is_reclaiming(turn->rates, turn->frame);
        bool capped = is_at_own_memory_limit(turn, sufferer) ||
                      (!memory_is_short && rate_per_sec(turn->rates, sufferer, COUNTER_LIMIT_HITS) > 0.1);
        bool wants_memory =
                rate_per_sec(turn->rates, sufferer, COUNTER_REFAULT_BYTES) >= REFAULT_BYTES_PER_SEC ||
                rate_share(turn->rates, sufferer, stall_counter(RESOURCE_MEMORY, STALL_SOME)) >=
                        MEMORY_STALL_SHARE;
        bool waits_for_disk = finding->condition->resource == RESOURCE_IO ||
                              rate_share(turn->rates, sufferer, stall_counter(RESOURCE_IO, STALL_SOME)) >=
                                      finding->stall_share / 2;
        bool disk_is_busy = disk && load.busy_share >= DISK_BUSY_SHARE;
        bool crowded_out = waits_for_disk && disk_is_busy &&
                           disk_shares(turn, sufferer, finding->family).lesser < DISK_CROWDED_OUT_SHARE;

        if (memory_is_short && wants_memory && !capped &&
            (!crowded_out || disk_hog_takes_memory(turn, disk, hogs))) {
                conclude(finding, RESOURCE_MEMORY);
                return;
        }

        finding->arena = SLOT_ROOT;
        if (!crowded_out && (capped || turn->cgroups[sufferer].has_io_limit))
                dismiss(finding, REASON_OWN_LIMIT);
        else if (!crowded_out && wants_memory)
                dismiss(finding, REASON_RECOVERING);
        else if (!disk_is_busy)
                dismiss(finding, REASON_IDLE_WAIT);
        else
                conclude(finding, RESOURCE_IO);
}

void diagnose(const Turn *turn, Finding *finding, DiskHogs *hogs) {
        finding->arena = finding->sufferer == SLOT_ROOT ? SLOT_ROOT : turn->cgroups[finding->sufferer].parent;

        if (holds_explain_stall(turn->policy, turn->cgroups, finding->sufferer))
                dismiss(finding, REASON_OUR_HOLD);
        else if (finding->condition->resource == RESOURCE_CPU)
                diagnose_cpu(turn, finding);
        else
                diagnose_memory_or_io(turn, finding, hogs);
}
