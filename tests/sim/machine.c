/* SPDX-License-Identifier: MIT */
#include "tests/sim/machine.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static Slot make_cgroup(Machine *machine, const char *path, int length, Slot parent) {
        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                if (strncmp(machine->paths[slot], path, length) == 0 && machine->paths[slot][length] == '\0')
                        return slot;

        Slot slot = 0;
        while (machine->cgroups[slot].id != 0) {
                slot++;
                assert(slot < MACHINE_SLOTS);
        }
        machine->n_slots = max_u64(machine->n_slots, slot + 1);
        snprintf(machine->paths[slot], sizeof(machine->paths[slot]), "%.*s", length, path);
        machine->totals[slot] = (Totals){ 0 };
        machine->workloads[slot] = (Workload){ 0 };
        machine->cgroups[slot] = (Cgroup){
                .id = ++machine->last_id,
                .path = machine->paths[slot],
                .parent = parent,
                .has_memory_controller = true,
                .born_usec = machine->now_usec,
                .membership = membership_of(machine->config, machine->paths[slot], NULL, 0),
                .populated = true,
        };
        return slot;
}

Slot machine_start(Machine *machine, const char *path, Demand demand) {
        Slot slot = make_cgroup(machine, "/", 1, SLOT_NONE);

        for (const char *end = path; *end;) {
                end = strchrnul(end + 1, '/');
                slot = make_cgroup(machine, path, (int)(end - path), slot);
        }
        machine->workloads[slot] =
                (Workload){ .running = true, .demand = demand, .exit_delay_usec = MSEC(100) };
        inherited_traits_refresh(machine->cgroups, machine->n_slots, machine->config);
        return slot;
}

void machine_warm_up(Machine *machine, Slot slot) {
        Workload *workload = &machine->workloads[slot];

        workload->heap_bytes = workload->demand.heap_bytes;
        workload->cache_bytes = workload->demand.file_bytes;
        machine->cgroups[slot].born_usec = 0;
}

void machine_end(Machine *machine, Slot slot) {
        FOREACH_CGROUP(inner, machine->cgroups, machine->n_slots) {
                Workload *workload = &machine->workloads[inner];

                if (!slot_is_within(machine->cgroups, inner, slot))
                        continue;
                if (workload->demand.heap_is_tmpfs)
                        machine->orphaned_tmpfs_bytes += workload->heap_bytes;
                *workload = (Workload){ 0 };
                machine->cgroups[inner].gone = true;
                machine->cgroups[inner].populated = false;
        }
        inherited_traits_refresh(machine->cgroups, machine->n_slots, machine->config);
}

void machine_set_traits(Machine *machine, Slot slot, uint8_t traits) {
        machine->cgroups[slot].traits = traits;
        inherited_traits_refresh(machine->cgroups, machine->n_slots, machine->config);
}

void machine_set_config(Machine *machine, const Config *config) {
        machine->config = config;
        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                machine->cgroups[slot].membership =
                        membership_of(config, machine->paths[slot], machine->cgroups[slot].identity, 0);
        inherited_traits_refresh(machine->cgroups, machine->n_slots, config);
}

double machine_free_bytes(const Machine *machine) {
        double bytes = machine->ram_bytes - machine->kernel_bytes - machine->orphaned_tmpfs_bytes;

        FOREACH_WORKLOAD(workload, machine)
                bytes -= workload->heap_bytes + workload->cache_bytes;
        return bytes;
}

double machine_swap_free_bytes(const Machine *machine) {
        double bytes = machine->swap_bytes;

        FOREACH_WORKLOAD(workload, machine)
                bytes -= workload->swap_bytes;
        return greater(bytes, 0);
}

double machine_headroom_bytes(const Machine *machine) {
        double bytes = machine->ram_bytes - machine->kernel_bytes - machine->orphaned_tmpfs_bytes +
                       machine_swap_free_bytes(machine);

        FOREACH_WORKLOAD(workload, machine)
                bytes -= workload->heap_bytes;
        return greater(bytes, 0);
}

static void add_memory(Memory *memory, const Workload *workload) {
        *(workload->demand.heap_is_tmpfs ? &memory->shared_bytes : &memory->private_bytes) +=
                (uint64_t)workload->heap_bytes;
        memory->cache_bytes += (uint64_t)workload->cache_bytes;
        memory->swap_bytes += (uint64_t)workload->swap_bytes;
}

static void sample_sizes(Machine *machine) {
        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots) {
                machine->cgroups[slot].memory = (Memory){ 0 };
                machine->cgroups[slot].sized_usec = machine->now_usec;
        }
        FOREACH_WORKLOAD(workload, machine)
                for (Slot up = workload - machine->workloads; up != SLOT_NONE;
                     up = machine->cgroups[up].parent)
                        add_memory(&machine->cgroups[up].memory, workload);
}

static DiskUse disk_use_of(const Totals *totals) {
        return (DiskUse){
                .device = MACHINE_DISK,
                .operations = (uint64_t)totals->disk_operations,
                .bytes = (uint64_t)totals->disk_bytes,
        };
}

static void sample_counters(Machine *machine, Host *host) {
        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots) {
                Cgroup *cgroup = &machine->cgroups[slot];
                const Totals *totals = &machine->totals[slot];

                for (Counter c = 0; c < COUNTER_COUNT; c++)
                        cgroup->counters[c] = (uint64_t)totals->counters[c];
                /* As in io.stat, a disk is listed from its first use. */
                if (totals->disk_operations > 0)
                        cgroup->disks[0] = disk_use_of(totals);
                cgroup->has_io_limit = machine->workloads[slot].own_caps.operations_per_sec > 0;
                cgroup->counted_usec = machine->now_usec;
        }
        host->reclaimed_bytes = (uint64_t)machine->reclaimed_bytes;
        host->own_cpus = machine->daemon_cpus;
        host->own_cpu_usec = (uint64_t)(machine->daemon_cpu_share * machine->now_usec);
        host->disks[host->n_disks++] = (Disk){
                .use = disk_use_of(&machine->totals[SLOT_ROOT]),
                .family = MACHINE_DISK,
                .busy_usec = (uint64_t)machine->disk_busy_usec,
        };
}

void machine_sample(Machine *machine, Sampling sampling, Frame *frame) {
        Memory all = { .shared_bytes = (uint64_t)machine->orphaned_tmpfs_bytes };

        FOREACH_WORKLOAD(workload, machine)
                add_memory(&all, workload);
        *frame = (Frame){
                .now_usec = machine->now_usec,
                .sampling = sampling,
                .has_probes = machine->has_probes,
                .host.ram_bytes = (uint64_t)machine->ram_bytes,
                .host.headroom_bytes = (uint64_t)machine_headroom_bytes(machine),
                .host.free_bytes = (uint64_t)greater(machine_free_bytes(machine), 0),
                .host.cache_bytes = all.cache_bytes,
                .host.shared_bytes = all.shared_bytes,
                .host.swap_free_bytes = (uint64_t)machine_swap_free_bytes(machine),
                .host.n_cpus = machine->n_cpus,
                .cgroups = machine->cgroups,
                .n_slots = machine->n_slots,
        };
        if (sampling >= SAMPLE_SIZES)
                sample_sizes(machine);
        if (sampling == SAMPLE_FULL)
                sample_counters(machine, &frame->host);
}

void machine_forget_gone(Machine *machine) {
        for (Slot slot = 0; slot < machine->n_slots; slot++)
                if (machine->cgroups[slot].gone)
                        machine->cgroups[slot] = (Cgroup){ .parent = SLOT_NONE };
}
