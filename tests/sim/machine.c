/* SPDX-License-Identifier: MIT */
#include "tests/sim/machine.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static uint8_t traits_of_path(const char *path) {
        const char *suffix = strrchr(path, '.');

        return suffix && strcmp(suffix, ".service") == 0 && !path_is_within(path, "/user.slice")
                       ? TRAIT_SERVICE
                       : 0;
}

static Slot make_cgroup(Machine *machine, const char *path, int length, Slot parent) {
        for (unsigned i = 0; i < machine->n_live; i++) {
                Slot slot = machine->order[i];

                if (machine->cgroups[slot].parent == parent && machine->paths[slot][length] == '\0' &&
                    strncmp(machine->paths[slot], path, length) == 0)
                        return slot;
        }

        Slot slot = 0;
        while (machine->cgroups[slot].id != 0) {
                slot++;
                assert(slot < MACHINE_SLOTS);
        }
        machine->n_slots = max_u64(machine->n_slots, slot + 1);
        machine->order[machine->n_live++] = slot;
        snprintf(machine->paths[slot], sizeof(machine->paths[slot]), "%.*s", length, path);
        machine->totals[slot] = (Totals){ 0 };
        machine->workloads[slot] = (Workload){ 0 };
        machine->cgroups[slot] = (Cgroup){
                .id = ++machine->last_id,
                .path = machine->paths[slot],
                .parent = parent,
                .has_memory_controller = true,
                .traits = traits_of_path(machine->paths[slot]),
                .born_usec = machine->now_usec,
                .membership = membership_of(machine->config, machine->paths[slot], NULL, 0),
                .populated = true,
        };
        return slot;
}

Slot machine_start(Machine *machine, const char *path, Demand demand) {
        Slot slot = make_cgroup(machine, "/", 1, SLOT_NONE);

        assert(strlen(path) < MACHINE_PATH_MAX);
        for (const char *end = path; *end;) {
                end = strchrnul(end + 1, '/');
                slot = make_cgroup(machine, path, (int)(end - path), slot);
        }
        machine->workloads[slot] =
                (Workload){ .running = true, .demand = demand, .exit_delay_usec = MSEC(100) };
        machine->tree_has_changed = true;
        return slot;
}

void machine_warm_up(Machine *machine, Slot slot) {
        Workload *workload = &machine->workloads[slot];

        workload->heap_bytes = workload->demand.heap_bytes;
        workload->cache_bytes = workload->demand.file_bytes;
        machine->cgroups[slot].born_usec = 0;
}

/* Dirty pages outlive their writer, and still count for its ancestors. */
static void leave_backlog(Workload *heir, const Workload *workload) {
        if (workload->dirty_bytes <= 0)
                return;
        heir->dirty_bytes += workload->dirty_bytes;
        if (!heir->running)
                heir->demand.disk = workload->demand.disk;
}

void machine_end(Machine *machine, Slot slot) {
        unsigned n_kept = 0;

        for (unsigned i = 0; i < machine->n_live; i++) {
                Slot inner = machine->order[i];
                Workload *workload = &machine->workloads[inner];

                if (!slot_is_within(machine->cgroups, inner, slot)) {
                        machine->order[n_kept++] = inner;
                        continue;
                }
                if (workload->demand.heap_is_tmpfs)
                        machine->orphaned_tmpfs_bytes += workload->heap_bytes;
                leave_backlog(&machine->workloads[machine->cgroups[slot].parent], workload);
                *workload = (Workload){ 0 };
                machine->cgroups[inner].gone = true;
                machine->cgroups[inner].populated = false;
        }
        machine->n_live = n_kept;
        machine->tree_has_changed = true;
}

void machine_forget_gone(Machine *machine) {
        for (Slot slot = 0; slot < machine->n_slots; slot++)
                if (machine->cgroups[slot].gone)
                        machine->cgroups[slot] = (Cgroup){ .parent = SLOT_NONE };
}

void machine_set_traits(Machine *machine, Slot slot, uint8_t traits) {
        machine->cgroups[slot].traits = traits | traits_of_path(machine->paths[slot]);
        machine->tree_has_changed = true;
}

void machine_set_config(Machine *machine, const Config *config) {
        machine->config = config;
        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                machine->cgroups[slot].membership =
                        membership_of(config, machine->paths[slot], machine->cgroups[slot].identity, 0);
        machine->tree_has_changed = true;
}

double machine_free_bytes(const Machine *machine) {
        double bytes = machine->ram_bytes - machine->kernel_bytes - machine->orphaned_tmpfs_bytes;

        for (Slot slot = 0; slot < machine->n_slots; slot++)
                bytes -= workload_resident_bytes(&machine->workloads[slot]);
        return bytes;
}

double machine_swap_free_bytes(const Machine *machine) {
        double bytes = machine->swap_bytes;

        if (bytes > 0)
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

double machine_dirty_bytes(const Machine *machine) {
        double bytes = 0;

        for (Slot slot = 0; slot < machine->n_slots; slot++)
                bytes += machine->workloads[slot].dirty_bytes;
        return bytes;
}

double machine_node_free_bytes(const Machine *machine) {
        double bytes = machine->node_bytes;

        FOREACH_WORKLOAD(workload, machine)
                if (workload->demand.is_bound_to_node)
                        bytes -= workload_resident_bytes(workload);
        return bytes;
}
