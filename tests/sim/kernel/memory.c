/* SPDX-License-Identifier: MIT */
#include "tests/sim/kernel/memory.h"

#include "tests/sim/processes.h"

#define FREE_WATERMARK_SHARE 0.005
#define HEAP_RECLAIM_WEIGHT 0.5
#define ACTIVATED_PER_RECLAIMED                                                                              \
        10 /* memory.reclaim passes over so many pages in use for each that it takes */
#define RECLAIM_PASSES 4
#define RECLAIM_STALL_SHARE 0.3 /* of a workload that allocates at a limit */
#define HITS_PER_SEC 100

/* The workloads that share one stock of memory: a subtree, or a NUMA node. */
typedef struct Members {
        Tick *tick;
        Workload *list[MACHINE_SLOTS];
        unsigned count;
} Members;

typedef struct Sizes {
        double heap_bytes, cache_bytes, dirty_bytes, written_bytes, grown_bytes;
} Sizes;

static Members *find_members(Tick *tick, Slot top, bool on_node) {
        static Members members;
        Machine *machine = tick->machine;

        members.tick = tick;
        members.count = 0;
        if (top != SLOT_ROOT && machine->workloads[top].running) {
                members.list[members.count++] = &machine->workloads[top];
                return &members;
        }
        for (unsigned i = 0; i < machine->n_live; i++) {
                Slot slot = machine->order[i];

                if (on_node ? machine->workloads[slot].demand.is_bound_to_node
                            : top == SLOT_ROOT || slot_is_within(machine->cgroups, slot, top))
                        members.list[members.count++] = &machine->workloads[slot];
        }
        return &members;
}

static Sizes sizes_of(const Members *members) {
        Sizes sizes = { 0 };

        for (unsigned i = 0; i < members->count; i++) {
                const Workload *workload = members->list[i];

                sizes.heap_bytes += workload->heap_bytes;
                sizes.cache_bytes += workload->cache_bytes;
                sizes.dirty_bytes += workload->dirty_bytes;
                sizes.written_bytes += workload->written_bytes;
                sizes.grown_bytes += share_of(members->tick, workload)->grown_bytes;
        }
        return sizes;
}

static double part_of(double bytes, double whole_bytes) {
        return bytes > 0 && whole_bytes > 0 ? lesser(bytes / whole_bytes, 1) : 0;
}

/* Everybody loses pages in proportion to what they have. Returns what that frees. */
static double evict(const Members *members, double written_bytes, double cache_bytes, double heap_bytes) {
        Tick *tick = members->tick;
        Sizes sizes = sizes_of(members);
        double freed_bytes = 0;

        if (heap_bytes > 0)
                heap_bytes = lesser(heap_bytes, machine_swap_free_bytes(tick->machine));
        for (unsigned i = 0; i < members->count; i++) {
                Workload *workload = members->list[i];
                double written = workload->written_bytes * part_of(written_bytes, sizes.written_bytes);
                double cache = workload->cache_bytes * part_of(cache_bytes, sizes.cache_bytes);
                double heap = workload->heap_bytes * part_of(heap_bytes, sizes.heap_bytes);

                workload->written_bytes -= written;
                workload->cache_bytes -= cache;
                workload->heap_bytes -= heap;
                workload->swap_bytes += heap;
                workload->swap_out_bytes_per_sec += heap / tick->seconds;
                share_of(tick, workload)->counters[COUNTER_RECLAIMED_BYTES] +=
                        written + cache + (tick->machine->swap_queue_bytes > 0 ? 0 : heap);
                freed_bytes += written + cache + heap;
        }
        return freed_bytes;
}

static void grow(Tick *tick, Workload *workload) {
        const Demand *demand = &workload->demand;
        double before = workload->heap_bytes;

        workload->swap_out_bytes_per_sec = 0;
        workload->swap_bytes = lesser(workload->swap_bytes, demand->heap_bytes);
        workload->heap_bytes =
                lesser(before + (workload->frozen ? 0 : demand->growth_bytes_per_sec) * tick->seconds,
                       demand->heap_bytes - workload->swap_bytes);
        if (workload->heap_bytes > before + 0.001)
                share_of(tick, workload)->grown_bytes = workload->heap_bytes - before;
}

static void enforce_limit(Tick *tick, Slot slot, double limit_bytes) {
        const Members *members = find_members(tick, slot, false);
        Sizes sizes = sizes_of(members);
        double excess =
                sizes.heap_bytes + sizes.cache_bytes + sizes.dirty_bytes + sizes.written_bytes - limit_bytes;

        if (excess <= 0.001)
                return;
        excess -= evict(members, excess, excess - sizes.written_bytes,
                        excess - sizes.written_bytes - sizes.cache_bytes);
        for (unsigned i = 0; i < members->count; i++) {
                Workload *workload = members->list[i];
                Share *share = share_of(tick, workload);
                bool allocates = share->grown_bytes > 0 || share->counters[COUNTER_REFAULT_BYTES] > 0 ||
                                 members->count == 1;

                if (!allocates || workload->frozen || !workload->running)
                        continue;
                tick->shares[slot].counters[COUNTER_LIMIT_HITS] = HITS_PER_SEC * tick->seconds;
                tick->shares[slot].counters[COUNTER_OWN_LIMIT_HITS] = HITS_PER_SEC * tick->seconds;
                workload_stall(workload, RESOURCE_MEMORY, RECLAIM_STALL_SHARE);
                /* Above memory.high with nothing to reclaim, it crawls. */
                if (excess > 1) {
                        double bytes = lesser(share->grown_bytes * part_of(excess, sizes.grown_bytes),
                                              workload->heap_bytes);

                        workload->heap_bytes -= bytes;
                        share->grown_bytes -= bytes;
                        workload_stall(workload, RESOURCE_MEMORY, 1);
                }
        }
}

static void oom_kill(const Members *members) {
        Machine *machine = members->tick->machine;
        const Workload *largest = NULL;

        for (unsigned i = 0; i < members->count; i++)
                if (members->list[i]->running &&
                    (!largest || workload_largest_process_bytes(members->list[i]) >
                                         workload_largest_process_bytes(largest)))
                        largest = members->list[i];
        if (!largest)
                return;
        machine->n_oom_kills++;
        machine_end_largest_process(machine, machine_slot(machine, largest));
}

/* Returns what is still missing. */
static double take_from(const Members *members, double missing) {
        missing -= evict(members, missing, 0, 0);
        for (unsigned pass = 0; pass < RECLAIM_PASSES && missing >= 1; pass++) {
                Sizes sizes = sizes_of(members);
                double heap = machine_swap_free_bytes(members->tick->machine) >= 1
                                      ? HEAP_RECLAIM_WEIGHT * sizes.heap_bytes
                                      : 0;
                double pool = 1 + sizes.cache_bytes + heap;

                missing -= evict(members, 0, missing * sizes.cache_bytes / pool, missing * heap / pool);
        }
        return missing;
}

static Members *without_protected(Members *members) {
        unsigned count = 0;

        for (unsigned i = 0; i < members->count; i++)
                if (members->list[i]->our_low_bytes == 0 ||
                    workload_resident_bytes(members->list[i]) > members->list[i]->our_low_bytes)
                        members->list[count++] = members->list[i];
        members->count = count;
        return members;
}

static void reclaim(Tick *tick, bool on_node) {
        Machine *machine = tick->machine;
        double watermark_bytes = FREE_WATERMARK_SHARE * (on_node ? machine->node_bytes : machine->ram_bytes);
        double free_bytes =
                on_node ? machine_node_free_bytes(machine) : machine_free_bytes(machine) - machine->oom_bytes;
        double missing = watermark_bytes - free_bytes;

        if (missing < 1)
                return;
        if (machine->config->prevents != 0)
                missing = take_from(without_protected(find_members(tick, SLOT_ROOT, on_node)), missing);
        const Members *members = find_members(tick, SLOT_ROOT, on_node);
        missing = take_from(members, missing);
        machine->reclaimed_bytes += watermark_bytes - free_bytes - missing;
        /* The kernel waits for write-back before it kills. */
        if (missing > watermark_bytes + sizes_of(members).dirty_bytes)
                oom_kill(members);
}

void share_memory(Tick *tick) {
        Machine *machine = tick->machine;

        FOREACH_WORKLOAD(workload, machine)
                grow(tick, workload);
        FOREACH_WORKLOAD(workload, machine)
                if (workload->our_hard_limit_bytes > 0 &&
                    workload->heap_bytes > workload->our_hard_limit_bytes)
                        machine_end(machine, machine_slot(machine, workload));
        for (unsigned i = machine->n_live; i-- > 0;) {
                Workload *workload = &machine->workloads[machine->order[i]];
                double limit_bytes =
                        stricter(workload->own_caps.memory_bytes, workload->our_caps.memory_bytes);

                if (limit_bytes > 0)
                        enforce_limit(tick, machine->order[i], limit_bytes);
                if (workload->reclaim_bytes > 0) {
                        take_from(find_members(tick, machine->order[i], false), workload->reclaim_bytes);
                        share_of(tick, workload)->counters[COUNTER_ACTIVATED_BYTES] += lesser(
                                ACTIVATED_PER_RECLAIMED * workload->reclaim_bytes, workload->cache_bytes);
                }
                workload->reclaim_bytes = 0;
        }
        FOREACH_WORKLOAD(workload, machine)
                workload->grown_bytes_per_sec = share_of(tick, workload)->grown_bytes / tick->seconds;
        if (machine->node_bytes > 0)
                reclaim(tick, true);
        reclaim(tick, false);
}
