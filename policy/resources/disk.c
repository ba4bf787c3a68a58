/* SPDX-License-Identifier: MIT */

#include "policy/resources/disk.h"

#define FOREACH_FAMILY(disk, host)                                                                           \
        for (const Disk *(disk) = (host)->disks; (disk) < (host)->disks + (host)->n_disks; (disk)++)         \
                if ((disk)->family == (disk)->use.device)

/* What a cgroup does not know of its own use is taken from the disk's figures. */
static DiskLoad load_of(const View *view, Slot slot, Device family) {
        DiskLoad own = cgroup_load(view->rates, view->host, slot, family);

        if (own.device == DEVICE_UNKNOWN) {
                DiskLoad disk = family_load(view->rates, view->host, family);

                own.device = disk.device;
                own.load.operations = disk.load.operations * share_of(own.load.amount, disk.load.amount);
        }
        return own;
}

DiskShares disk_shares(const View *view, Slot slot, Device family) {
        Load own = load_of(view, slot, family).load;

        if (own.amount == 0)
                return (DiskShares){ 0 };
        Load disk = family_load(view->rates, view->host, family).load;
        double by_operations = share_of(own.operations, larger(disk.operations, own.operations)),
               by_bytes = share_of(own.amount, larger(disk.amount, own.amount));
        return (DiskShares){ smaller(by_operations, by_bytes), larger(by_operations, by_bytes) };
}

double disk_bytes_per_sec(const View *view, Slot slot) {
        double bytes = 0;

        FOREACH_FAMILY(disk, view->host)
                bytes += load_of(view, slot, disk->family).load.amount;
        return bytes;
}

static double backlog_bytes(const View *view, Slot slot) {
        return (double)view->cgroups[slot].memory.dirty_bytes;
}

/* Between a writer's bursts, a trickle of swap would be most of its use. */
static bool mostly_writes_swap(const View *view, Slot slot) {
        double bytes = swap_out_bytes_per_sec(view->rates, slot);

        return bytes > HALF * disk_bytes_per_sec(view, slot) &&
               backlog_bytes(view, slot) < seconds(HURRY_USEC) * bytes;
}

/* Its disk use is swap, in or out. */
static bool swaps(const View *view, Slot slot) {
        const Memory *memory = &view->cgroups[slot].memory;

        return memory->swap_bytes > 0 &&
               (mostly_writes_swap(view, slot) || (memory->cache_bytes < NEGLIGIBLE * memory->private_bytes &&
                                                   rate_per_sec(view->rates, slot, COUNTER_RECLAIMED_BYTES) >=
                                                           NEGLIGIBLE * disk_bytes_per_sec(view, slot)));
}

bool is_being_swapped_out(const View *view, Slot slot) {
        if (view->cgroups[slot].memory.swap_bytes == 0)
                return false;
        double bytes = disk_bytes_per_sec(view, slot),
               intake = growing_bytes_per_sec(view->growth, slot) +
                        rate_per_sec(view->rates, slot, COUNTER_REFAULT_BYTES);

        return -gain_bytes_per_sec(view->rates, slot) >= HALF * bytes ||
               (mostly_writes_swap(view, slot) && intake < NEGLIGIBLE * bytes);
}

/* How much of its time goes on a disk that it uses: its requests times their latency. Even one that gets no
 * request through counts. Less than 0 unless the disk is busy. */
static double wait_on(const View *view, Slot sufferer, Device family) {
        DiskLoad own = load_of(view, sufferer, family);

        if (own.used_usec == 0 || view->now_usec > own.used_usec + RETRY_USEC)
                return -1;
        DiskLoad disk = family_load(view->rates, view->host, family);
        return disk.queue_length < HALF
                       ? -1
                       : (own.load.operations + 1) * disk.queue_length / (disk.load.operations + 1);
}

static bool is_crowded_out(const View *view, Slot sufferer, Device family) {
        return disk_shares(view, sufferer, family).lesser < HALF;
}

Device disk_crowding(const View *view, Slot sufferer) {
        Device family = 0;
        double longest = 0;

        FOREACH_FAMILY(disk, view->host) {
                double wait = wait_on(view, sufferer, disk->family);

                if (wait > longest && is_crowded_out(view, sufferer, disk->family)) {
                        longest = wait;
                        family = disk->family;
                }
        }
        return family;
}

static Reason why_dismissed(const View *view, const Symptom *symptom, bool has_busy_disk) {
        Slot sufferer = symptom->sufferer;

        if (view->cgroups[sufferer].has_io_limit && !disk_crowding(view, sufferer))
                return REASON_OWN_LIMIT;
        if (has_busy_disk)
                return REASON_OK;
        return host_rate_per_sec(view->rates, HOST_REMOTE_REQUESTS) > 0 ? REASON_REMOTE_WAIT
                                                                        : REASON_IDLE_WAIT;
}

static bool diagnose(const View *view, const Symptom *symptom, FindingVisitor visit, void *userdata) {
        double longest = -1;

        if (symptom->condition->resource == RESOURCE_CPU)
                return false;
        FOREACH_FAMILY(disk, view->host)
                longest = larger(longest, wait_on(view, symptom->sufferer, disk->family));
        /* With NFS at work, a local disk has to account for a real part of the stall. */
        if (host_rate_per_sec(view->rates, HOST_REMOTE_REQUESTS) > 0 &&
            longest < NEGLIGIBLE * symptom->stall_share)
                longest = -1;

        Finding finding = finding_of(symptom, RESOURCE_IO, why_dismissed(view, symptom, longest > 0));
        finding.has_own_limit = view->cgroups[symptom->sufferer].has_io_limit;
        if (finding.dismissal != REASON_OK) {
                visit(&finding, userdata);
                return true;
        }
        FOREACH_FAMILY(disk, view->host) {
                finding.contention.disk = disk->family;
                if (wait_on(view, symptom->sufferer, disk->family) >= NEGLIGIBLE * longest)
                        visit(&finding, userdata);
        }
        return true;
}

static Load total(const View *view, const Contention *contention) {
        return family_load(view->rates, view->host, contention->disk).load;
}

static bool has_queue(const View *view, const Contention *contention) {
        return family_load(view->rates, view->host, contention->disk).n_in_flight >= SATURATED_QUEUE_LENGTH;
}

static bool has_used_lately(const View *view, Slot slot, Device family) {
        return is_lately(view, load_of(view, slot, family).used_usec, RECENT_USEC);
}

bool has_write_backlog(const View *view, Slot slot, Device family) {
        return backlog_bytes(view, slot) > 0 && has_used_lately(view, slot, family) &&
               backlog_bytes(view, slot) >=
                       seconds(HURRY_USEC) * family_load(view->rates, view->host, family).load.amount;
}

/* Requests count for a cgroup when they are queued. Write-back queues them in bursts far faster than the disk
 * works, and none at all in between. */
static Load use(const View *view, const Contention *contention, Slot slot) {
        Load own = load_of(view, slot, contention->disk).load;

        if (own.amount == 0)
                return own;
        Load disk = total(view, contention);
        return disk.amount > 0 && own.amount > disk.amount ? load_scaled(own, disk.amount / own.amount) : own;
}

/* Who is charged for its write-back, if that is somebody else. Only its dirty pages then show the writer.
 * Some file systems charge the root. A file from before its cgroup had the io controller counts for an
 * ancestor, for one pass. */
static Slot charged_in_its_place(const View *view, Slot slot, Device family) {
        double bytes = family_load(view->rates, view->host, family).load.amount, charged = 0;
        Slot ancestor = slot;

        if (backlog_bytes(view, slot) <= seconds(HURRY_USEC) * bytes)
                return SLOT_NONE;
        FOREACH_FAMILY(disk, view->host)
                if (has_used_lately(view, slot, disk->family))
                        return SLOT_NONE;
        while (ancestor != SLOT_ROOT && !has_used_lately(view, ancestor, family))
                ancestor = view->cgroups[ancestor].parent;
        FOREACH_SLOT_IN(other, view, &view->rates->busy) {
                Slot parent = view->cgroups[other].parent;

                if (parent == SLOT_ROOT)
                        charged += load_of(view, other, family).load.amount;
                else if (parent == ancestor && has_used_lately(view, other, family))
                        ancestor = SLOT_ROOT; /* its use is that child's */
        }
        return ancestor != SLOT_ROOT || charged < HALF * bytes ? ancestor : SLOT_NONE;
}

/* Write-back takes all that a disk has left, in few operations. Beside it, anyone's share of those looks
 * large. */
static void measure(const View *view, const Workloads *workloads, Shortage *shortage) {
        Device family = shortage->finding->contention.disk;
        double bytes = family_load(view->rates, view->host, family).load.amount, unowned_bytes = bytes;
        double unowned_backlog = (double)view->host->dirty_bytes, backlog = 0;

        for (const Slot *slot = workloads->slots; slot < workloads->slots + workloads->count; slot++) {
                unowned_backlog -= backlog_bytes(view, *slot);
                unowned_bytes -= load_of(view, *slot, family).load.amount;
                if (is_target(view, shortage->finding->symptom.rule, *slot) &&
                    has_used_lately(view, *slot, family) &&
                    !is_held_within(view->held, view->cgroups, *slot, HELD_THROTTLED))
                        backlog += backlog_bytes(view, *slot);
        }
        /* Its writers have exited. */
        if (unowned_bytes >= HALF * bytes)
                backlog += larger(unowned_backlog, 0);
        if (backlog > seconds(HURRY_USEC) * bytes)
                shortage->measure = BY_BACKLOG;
        shortage->is_filled_by_sufferer = !is_crowded_out(view, shortage->finding->symptom.sufferer, family);
}

static double score(const View *view, const Shortage *shortage, Slot slot) {
        Device family = shortage->finding->contention.disk;
        DiskShares shares = disk_shares(view, slot, family);
        double share = shortage->measure == BY_BACKLOG && backlog_bytes(view, slot) == 0 ? shares.lesser
                                                                                         : shares.greater;

        if (backlog_bytes(view, slot) == 0 && (share == 0 || is_being_swapped_out(view, slot)))
                return 0;
        /* The queue is the sufferer's own, as in a checkpoint, whatever this one has yet to write. */
        if (shortage->is_filled_by_sufferer && !is_sufferers_own(view, &shortage->finding->symptom, slot))
                return share;
        /* Between its bursts, the disk works on what it has queued. In a crowd, each has a small part of
         * that. */
        if ((has_write_backlog(view, slot, family) ||
             (shortage->measure == BY_BACKLOG && has_used_lately(view, slot, family)) ||
             charged_in_its_place(view, slot, family) != SLOT_NONE) &&
            !is_held_within(view->held, view->cgroups, slot, HELD_THROTTLED))
                return larger(share, share_of(backlog_bytes(view, slot), (double)view->host->dirty_bytes));
        return share;
}

static bool explains(const Shortage *shortage, const Scores *scores) {
        (void)shortage;
        return scores->targets >= NEGLIGIBLE &&
               scores->targets >= HALF * (scores->others + scores->later_targets);
}

static uint64_t certain_usec(const View *view, const Contention *contention, const Members *members) {
        double bytes = 0;

        for (unsigned i = 0; i < members->count; i++)
                bytes += backlog_bytes(view, members->slots[i]);
        return (uint64_t)(SEC(1) *
                          smaller(bytes / larger(total(view, contention).amount, 1), seconds(RECENT_USEC)));
}

static Reason why_futile(const View *view, const Shortage *shortage, const Members *members, Slot slot,
                         unsigned effects, bool may_end) {
        (void)members, (void)may_end;
        /* Its write-back would go on, and no longer under its throttle. */
        if ((effects & EFFECT_STOPS) && !swaps(view, slot) &&
            is_held_within(view->held, view->cgroups, slot, HELD_THROTTLED) &&
            has_write_backlog(view, slot, shortage->finding->contention.disk))
                return REASON_BACKLOG;
        if ((effects & EFFECT_CAPS) &&
            charged_in_its_place(view, slot, shortage->finding->contention.disk) == SLOT_ROOT)
                return REASON_NO_BITE;
        if ((effects & EFFECT_CAPS) && swaps(view, slot))
                return REASON_SWAPPING;
        return effects == EFFECT_FREES_CACHE ? REASON_FREES_NOTHING : REASON_OK;
}

static Device device(const View *view, const Contention *contention, Slot slot) {
        return load_of(view, slot, contention->disk).device ?: contention->disk;
}

static double least_write_bytes_per_sec(double backlog) {
        return backlog / seconds(BACKLOG_DRAIN_USEC);
}

static double request_bytes(Load load) {
        return load.operations > 0 ? load.amount / load.operations : 0;
}

/* A disk's queue goes as soon as it is asked less than it can do, however long that queue was. */
static Load first_budget(const BudgetBasis *basis) {
        Load others = basis->vitals.others, capacity = basis->capacity;
        Load left = { capacity.amount - others.amount, capacity.operations - others.operations };
        Load budget = load_scaled(load_larger(left, load_scaled(capacity, NEGLIGIBLE)), DISK_START_SHARE);

        /* The others' bytes say nothing of how many small requests fit. A writer's size is only inferred. */
        if (basis->backlog_bytes == 0 && has_small_requests(basis->unheld))
                budget.amount = budget.operations * request_bytes(basis->unheld);
        if (!basis->is_draining)
                return budget;
        /* Whatever the culprits add to the queue keeps the sufferer waiting. The backlog's size is known by
         * now, while the capacity may still be far off. */
        return load_scaled(budget,
                           smaller(CUT_FACTOR,
                                   share_of(least_write_bytes_per_sec(basis->backlog_bytes), budget.amount)));
}

static Load floor_of(const View *view, const BudgetBasis *basis, const Action *action, Slot slot,
                     double share) {
        Load least = load_scaled(basis->unheld, share * larger(action->floor_share, NEGLIGIBLE * NEGLIGIBLE));
        double draining = smaller(least_write_bytes_per_sec(backlog_bytes(view, slot)),
                                  share * larger(CUT_FACTOR * DISK_START_SHARE * basis->capacity.amount,
                                                 WRITE_LEAST_BYTES_PER_SEC));

        if (least.amount <= 0)
                return (Load){ .amount = draining };
        return load_scaled(least, larger(draining / least.amount, 1));
}

static Load left_below(const BudgetBasis *basis, double fill_share) {
        /* Culprits that come and go use all of their limit while they run. */
        Load most = load_larger(basis->vitals.total, load_sum(basis->vitals.others, basis->limit));

        return load_sum(load_scaled(basis->capacity, fill_share), load_scaled(most, -1));
}

static double room(const View *view, const BudgetBasis *basis) {
        Load left = left_below(basis, FILL_SHARE);
        double by_operations = left.operations * request_bytes(basis->limit);

        (void)view;
        /* Small requests run a disk out of operations, and write-back out of bytes. Else it was full of one,
         * and can do more of the other. */
        return has_small_requests(basis->limit) ? by_operations
               : basis->backlog_bytes > 0       ? left.amount
                                                : larger(left.amount, by_operations);
}

static double sure_room(const View *view, const BudgetBasis *basis) {
        if (has_small_requests(basis->limit) && basis->backlog_bytes <= basis->limit.amount)
                return room(view, basis);
        /* With large reads it is not known what ran out. On some file systems, write-back hurts on a disk
         * that has room, so it gets a step at a time while the sufferer hardly feels it. */
        if (basis->backlog_bytes == 0 || basis->vitals.stall_share >= HALF * basis->threshold_share)
                return 0;
        return smaller(larger(left_below(basis, DISK_LIMIT_SHARE).amount, 0),
                       ADD_SHARE * basis->capacity.amount);
}

static bool is_at_work(const View *view, const BudgetBasis *basis) {
        return view->now_usec <
               load_of(view, basis->sufferer, basis->contention->disk).used_usec + TICK_IDLE_USEC;
}

/* The disk does more than it is now asked, so it is still working off its queue. */
static bool is_settling(const View *view, const BudgetBasis *basis) {
        (void)view;
        return basis->backlog_bytes > 0 &&
               MOST * basis->vitals.total.amount > basis->limit.amount + basis->vitals.others.amount;
}

const ResourceType resource_disk = {
        .knob = KNOB_IO_MAX,
        .is_rate = true,
        .stalls = BIT(RESOURCE_MEMORY) | BIT(RESOURCE_IO),
        .diagnose = diagnose,
        .measure = measure,
        .score = score,
        .explains = explains,
        .certain_usec = certain_usec,
        .why_futile = why_futile,
        .use = use,
        .device = device,
        .total = total,
        .has_queue = has_queue,
        .backlog_bytes = backlog_bytes,
        .first_budget = first_budget,
        .floor = floor_of,
        .room = room,
        .sure_room = sure_room,
        .is_at_work = is_at_work,
        .is_settling = is_settling,
};
