/* SPDX-License-Identifier: MIT */
#include "tests/sim/sample.h"

#define NODE_FULL_SHARE 0.02  /* of the node, still free */
#define HOST_PLENTY_SHARE 0.1 /* of RAM */

static void add_memory(Memory *memory, const Workload *workload) {
        *(workload->demand.heap_is_tmpfs ? &memory->shared_bytes : &memory->private_bytes) +=
                (uint64_t)workload->heap_bytes;
        memory->cache_bytes +=
                (uint64_t)(workload->cache_bytes + workload->dirty_bytes + workload->written_bytes);
        memory->swap_bytes += (uint64_t)workload->swap_bytes;
        memory->dirty_bytes += (uint64_t)workload->dirty_bytes;
}

static void sample_sizes(Machine *machine) {
        for (unsigned i = 0; i < machine->n_live; i++) {
                Slot slot = machine->order[i];

                machine->cgroups[slot].memory = (Memory){ 0 };
                machine->cgroups[slot].sized_usec = machine->now_usec;
                for (Slot up = slot; up != SLOT_NONE; up = machine->cgroups[up].parent)
                        add_memory(&machine->cgroups[up].memory, &machine->workloads[slot]);
        }
}

static DiskUse disk_use_of(const Totals *totals, unsigned disk) {
        return (DiskUse){
                .device = MACHINE_DISK + disk,
                .operations = (uint64_t)totals->disk_operations[disk],
                .bytes = (uint64_t)totals->disk_bytes[disk],
        };
}

/* As in io.stat, a disk is listed from its first use. */
static void sample_disk_use(const Machine *machine, Cgroup *cgroup, const Totals *totals) {
        for (unsigned disk = 0; disk < machine->n_disks; disk++) {
                DiskUse *entry = cgroup->disks;

                if (totals->disk_operations[disk] <= 0)
                        continue;
                while (entry->device != 0 && entry->device != MACHINE_DISK + disk)
                        entry++;
                *entry = disk_use_of(totals, disk);
        }
}

/* A cgroup has the CPUs and the nodes of all that runs in it. */
static void sample_placement(Machine *machine, Slot slot) {
        const Demand *demand = &machine->workloads[slot].demand;

        for (Slot up = slot; up != SLOT_NONE; up = machine->cgroups[up].parent) {
                Cgroup *cgroup = &machine->cgroups[up];

                if (machine->node_bytes > 0)
                        cgroup->numa_nodes |= BIT(demand->is_bound_to_node);
                for (unsigned i = 0; machine->n_cpu_pools > 0 && i * 64 < machine->n_cpus; i++)
                        cgroup->cpus.words[i] |= machine->cpu_pools[demand->cpu_pool].words[i];
        }
}

static void sample_cgroups(Machine *machine) {
        for (unsigned i = 0; i < machine->n_live; i++) {
                Slot slot = machine->order[i];
                Cgroup *cgroup = &machine->cgroups[slot];
                const Totals *totals = &machine->totals[slot];

                for (Counter c = 0; c < COUNTER_COUNT; c++)
                        cgroup->counters[c] = (uint64_t)totals->counters[c];
                sample_disk_use(machine, cgroup, totals);
                cgroup->has_io_limit = machine->workloads[slot].own_caps.operations_per_sec > 0;
                cgroup->counted_usec = machine->now_usec;
                cgroup->numa_nodes = 0;
                if (machine->n_cpu_pools > 0)
                        cgroup->cpus = (CpuSet){ 0 };
                if (machine->workloads[slot].running)
                        sample_placement(machine, slot);
        }
}

static void sample_host(const Machine *machine, Host *host) {
        host->reclaimed_bytes = (uint64_t)machine->reclaimed_bytes;
        host->compaction_stalls = (uint64_t)machine->compaction_stalls;
        host->remote_requests = (uint64_t)machine->remote_requests;
        if (machine->node_bytes > 0 &&
            machine_node_free_bytes(machine) < NODE_FULL_SHARE * machine->node_bytes &&
            (double)host->free_bytes > HOST_PLENTY_SHARE * machine->ram_bytes)
                host->full_numa_nodes = BIT(1);
        host->own_cpus = machine->daemon_cpus;
        host->own_cpu_usec =
                (uint64_t)(machine->daemon_cpu_share * machine->now_usec) + machine->sampling_usec;
        for (unsigned disk = 0; disk < machine->n_disks; disk++)
                host->disks[host->n_disks++] = (Disk){
                        .use = disk_use_of(&machine->totals[SLOT_ROOT], disk),
                        .family = MACHINE_DISK + disk,
                        .active_usec = (uint64_t)machine->disks[disk].active_usec,
                        .busy_usec = (uint64_t)machine->disks[disk].busy_usec,
                        /* The growth of a queue is not modelled, so this is the shortest. */
                        .n_in_flight = machine->disks[disk].has_queue ? 2 : 0,
                        .write_operations = (uint64_t)machine->disks[disk].write_operations,
                        .write_bytes = (uint64_t)machine->disks[disk].write_bytes,
                };
}

static void sample_pods(const Machine *machine, Host *host) {
        double limit_bytes = machine->workloads[machine->pods].own_caps.memory_bytes,
               left_bytes = limit_bytes;

        FOREACH_WORKLOAD(workload, machine)
                if (slot_is_within(machine->cgroups, machine_slot(machine, workload), machine->pods))
                        left_bytes -= workload->heap_bytes;
        host->pods = machine->pods;
        host->pods_pool = (MemoryPool){ (uint64_t)limit_bytes, (uint64_t)greater(left_bytes, 0) };
}

void machine_sample(Machine *machine, Sampling sampling, Frame *frame) {
        Memory all = { .shared_bytes = (uint64_t)machine->orphaned_tmpfs_bytes };
        double cpu_stall_usec = machine->totals[SLOT_ROOT].counters[stall_counter(RESOURCE_CPU, STALL_SOME)];

        if (machine->tree_has_changed)
                inherited_traits_refresh(machine->cgroups, machine->n_slots, machine->config);
        machine->tree_has_changed = false;
        machine->sampling_usec += sampling == SAMPLE_FULL ? machine->full_sample_cost_usec : 0;
        for (Slot slot = 0; slot < machine->n_slots; slot++)
                add_memory(&all, &machine->workloads[slot]);
        *frame = (Frame){
                .now_usec = machine->now_usec,
                .sampling = sampling,
                .has_probes = machine->has_probes,
                .host.ram_bytes = (uint64_t)machine->ram_bytes,
                .host.headroom_bytes = (uint64_t)machine_headroom_bytes(machine),
                .host.reserve_bytes = (uint64_t)machine->reserve_bytes,
                .host.free_bytes = (uint64_t)greater(machine_free_bytes(machine), 0),
                .host.cache_bytes = all.cache_bytes,
                .host.shared_bytes = all.shared_bytes,
                .host.dirty_bytes = all.dirty_bytes + (uint64_t)machine->swap_queue_bytes,
                .host.swap_bytes = (uint64_t)machine->swap_bytes,
                .host.swap_free_bytes = (uint64_t)machine_swap_free_bytes(machine),
                .host.cpu_stall_usec = (uint64_t)cpu_stall_usec,
                .host.n_cpus = machine->n_cpus,
                .cgroups = machine->cgroups,
                .n_slots = machine->n_slots,
        };
        if (machine->pods != SLOT_ROOT)
                sample_pods(machine, &frame->host);
        if (sampling >= SAMPLE_SIZES)
                sample_sizes(machine);
        if (sampling == SAMPLE_FULL) {
                sample_cgroups(machine);
                sample_host(machine, &frame->host);
        }
}
