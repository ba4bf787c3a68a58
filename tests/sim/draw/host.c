/* SPDX-License-Identifier: MIT */
#include "tests/sim/draw/host.h"

#include <stdio.h>

#include "tests/sim/random.h"

#define RAM_MAX_BYTES GIB(2048)
#define CPUS_MOST 256
#define RAM_PER_CPU_MAX_BYTES GIB(16)
#define REFILL_SECONDS 30 /* the service's disk reads all its cache in this time */

static const MachineDisk disk_kinds[] = {
        { .operations_per_sec = 150, .bytes_per_sec = MIB(150), .parallelism = 1 }, /* rotating */
        { .operations_per_sec = 500, .bytes_per_sec = MIB(40), .parallelism = 1 },  /* volumes in a cloud */
        { .operations_per_sec = 3000, .bytes_per_sec = MIB(125), .parallelism = 2 },
        { .operations_per_sec = 50000, .bytes_per_sec = MIB(500), .parallelism = 4 }, /* SSD */
        { .operations_per_sec = 500000, .bytes_per_sec = GIB(3), .parallelism = 8 },  /* NVMe */
};

static double read_bytes_per_sec(const MachineDisk *disk) {
        return disk_capacity(disk, DISK_OPERATION_BYTES) * DISK_OPERATION_BYTES;
}

/* Fast enough to hold a cache that matters, and not so fast that one tick writes all dirty pages. */
static bool disk_suits(const MachineDisk *disk, double ram_bytes) {
        return REFILL_SECONDS * read_bytes_per_sec(disk) >= 0.02 * ram_bytes &&
               disk->bytes_per_sec <= 0.3 * ram_bytes;
}

static void draw_disks(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;

        machine->n_disks =
                chance(random, 0.6) ? 1 : 2 + below(random, chance(random, 0.6) ? 2 : MACHINE_DISKS - 1);
        scenario->service_demand.disk = below(random, machine->n_disks);
        for (unsigned i = 0; i < machine->n_disks; i++) {
                MachineDisk *disk = &machine->disks[i];

                do
                        *disk = disk_kinds[below(random, ELEMENTSOF(disk_kinds))];
                while (i == scenario->service_demand.disk &&
                       !disk_suits(disk, machine->ram_bytes / scenario->scale));
                disk->operations_per_sec *= scenario->scale;
                disk->bytes_per_sec *= scenario->scale;
                disk->lacks_cgroup_write_back = chance(random, 0.12);
        }
}

/* From 128 CPUs on, the two pinned pools are the same modulo 64. */
static void pin_cpus(Machine *machine) {
        unsigned count = machine->n_cpus / 4;

        machine->n_cpu_pools = MACHINE_CPU_POOLS;
        machine->cpu_pools[POOL_SERVICE] = cpu_set_of(0, count);
        machine->cpu_pools[POOL_ELSEWHERE] = cpu_set_of(machine->n_cpus >= 128 ? 64 : count, count);
        for (unsigned cpu = count; cpu < machine->n_cpus; cpu++)
                if (!cpu_set_has(&machine->cpu_pools[POOL_ELSEWHERE], cpu))
                        cpu_set_add(&machine->cpu_pools[0], cpu);
}

void draw_host(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        unsigned doublings = below(random, chance(random, 0.5) ? 5 : 13);
        uint64_t ram_bytes = MIB(512) << doublings;
        unsigned n_cpus = 1U << below(random, chance(random, 0.7) ? 3 : 9);

        n_cpus = max_u64(n_cpus, ram_bytes / RAM_PER_CPU_MAX_BYTES);
        scenario->can_be_scaled = ram_bytes * SCALE_MAX <= RAM_MAX_BYTES && n_cpus * SCALE_MAX <= CPUS_MOST;
        machine->ram_bytes = (double)(ram_bytes * scenario->scale);
        machine->n_cpus = n_cpus * scenario->scale;
        machine->reserve_bytes = uniform(random, 0.003, 0.02) * machine->ram_bytes;
        machine->oom_bytes = uniform(random, 0, 0.9) * machine->reserve_bytes;
        machine->has_probes = chance(random, 0.7);
        if (chance(random, 0.4) && n_cpus >= 4) {
                pin_cpus(machine);
                scenario->service_demand.cpu_pool = POOL_SERVICE;
        }
        draw_disks(scenario);
        machine->swap_bytes = chance(random, 0.3) ? machine->ram_bytes / 2 : 0;
        machine->swap_is_on_disk = chance(random, 0.35);
        machine->swap_disk = scenario->service_demand.disk;
        scenario->sim->actuator.delay_usec = (uint64_t)uniform(random, MSEC(1), MSEC(20));
}

Slot start_steady(Scenario *scenario, const char *path, Demand demand) {
        Slot slot = machine_start(&scenario->sim->machine, path, demand);

        machine_warm_up(&scenario->sim->machine, slot);
        return slot;
}

static double draw_service_operations(Scenario *scenario, unsigned disk) {
        return uniform(&scenario->random, 0.03, 0.06) *
               disk_capacity(&scenario->sim->machine.disks[disk], DISK_OPERATION_BYTES);
}

void draw_service(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        Demand *demand = &scenario->service_demand;
        double read_rate = read_bytes_per_sec(&machine->disks[demand->disk]);
        double size_bytes = uniform(random, 0.3, 0.45) * machine->ram_bytes;

        demand->file_bytes = lesser(size_bytes - 0.05 * machine->ram_bytes, REFILL_SECONDS * read_rate);
        if (scenario->troubles[0].kind == TROUBLE_FULL)
                demand->file_bytes = 0.004 * machine->ram_bytes;
        demand->heap_bytes = size_bytes - demand->file_bytes;
        demand->touch_bytes_per_sec = 6 * read_rate;
        demand->direct_operations_per_sec = draw_service_operations(scenario, demand->disk);
        for (unsigned disk = 0; disk < machine->n_disks; disk++)
                if (disk != demand->disk && chance(random, 0.5))
                        demand->other_operations_per_sec[disk] = draw_service_operations(scenario, disk);
        demand->cpus = uniform(random, 0.2, 0.45) * machine_pool_cpus(machine, demand->cpu_pool);
        demand->syncs = chance(random, 0.7);
        demand->is_synchronous = chance(random, 0.7);
        demand->is_bound_to_node = scenario->stock == STOCK_NODE;

        scenario->service = start_steady(scenario,
                                         scenario->stock == STOCK_SUBTREE ? "/shared.slice/web.service"
                                                                          : "/system.slice/web.service",
                                         *demand);
        scenario->service_id = machine->cgroups[scenario->service].id;
        scenario->stock_bytes = size_bytes + uniform(random, 0.08, 0.15) * machine->ram_bytes;
        if (scenario->stock == STOCK_NODE)
                machine->node_bytes = scenario->stock_bytes;
        else if (scenario->stock == STOCK_SUBTREE)
                machine->workloads[machine->cgroups[scenario->service].parent].own_caps.memory_bytes =
                        scenario->stock_bytes;
}

/* `weight` is 1 for a bystander on its own, and less for one of many. */
static Slot start_bystander(Scenario *scenario, const char *path, double most_ram_share, double weight) {
        Machine *machine = &scenario->sim->machine;
        Demand demand = { .disk = scenario->service_demand.disk };

        demand.heap_bytes = weight * uniform(&scenario->random, 0.002, most_ram_share) * machine->ram_bytes;
        demand.cpus = weight * uniform(&scenario->random, 0, 0.02) * machine_pool_cpus(machine, 0);
        demand.direct_operations_per_sec = weight * uniform(&scenario->random, 0, 0.006) *
                                           disk_capacity(&machine->disks[demand.disk], DISK_OPERATION_BYTES);
        scenario->n_bystanders++;
        return start_steady(scenario, path, demand);
}

/* Large hosts are rare, because each takes as long to play as a hundred small ones. */
static unsigned draw_number_of_units(Scenario *scenario) {
        double rarity = uniform(&scenario->random, 0, 1);

        return below(&scenario->random, rarity < 0.01 ? 1780 : rarity < 0.08 ? 100 : 3);
}

void draw_bystanders(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        unsigned n_units = draw_number_of_units(scenario);
        char path[MACHINE_PATH_MAX];

        machine_set_traits(machine, start_bystander(scenario, "/init.scope", 0.01, 1), TRAIT_UNTOUCHABLE);
        start_bystander(scenario, "/batch.slice/quiet.service", 0.06, 1);
        if (chance(&scenario->random, 0.3))
                start_bystander(scenario, "/system.slice/ssh.service", 0.01, 1);
        if (chance(&scenario->random, 0.5))
                start_bystander(scenario, "/other.slice/quiet.service", 0.06, 1);
        if (scenario->batch_is_mixed)
                start_bystander(scenario, "/batch.slice/never-quiet.service", 0.01, 1);
        for (unsigned i = 0; i < n_units; i++) {
                snprintf(path, sizeof(path), "/%s.slice/quiet-%u.service", i % 3 == 0 ? "batch" : "other", i);
                start_bystander(scenario, path, 0.05, 1.0 / n_units);
        }
}
