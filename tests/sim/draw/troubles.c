/* SPDX-License-Identifier: MIT */
#include "tests/sim/draw/troubles.h"

#include <stdio.h>
#include <string.h>

#include "tests/sim/draw/host.h"
#include "tests/sim/random.h"

#define JOB_HEAP_SHARE 0.01               /* of RAM, for a crowd whose trouble is not memory */
#define GROWTH_PER_CPU_MAX_BYTES MIB(250) /* in a second: pages have to be faulted in */
#define SCANNER_RAM_MIN_BYTES MIB(512)    /* so that the floors of a crowd's throttles fit in RAM */
#define RESTARTING_MAX 12

const char *const trouble_names[TROUBLE_COUNT] = {
        "none", "full",  "elsewhere",   "own",  "leak",     "plateau",
        "scan", "flood", "write-flood", "spin", "realtime",
};

static const char *const place_prefixes[PLACE_COUNT] = {
        [PLACE_BATCH] = "/batch.slice/",
        [PLACE_UNLISTED] = "/other.slice/",
        [PLACE_NEVER] = "/batch.slice/mixed.slice/never-",
        [PLACE_UNTOUCHABLE] = "/batch.slice/omitted-",
        [PLACE_LOGIN] = "/user.slice/user-1000.slice/tmux-",
        [PLACE_SERVICE] = "/system.slice/web-",
};

static Trouble *add_trouble(Scenario *scenario, TroubleKind kind, Place place) {
        Trouble *trouble = &scenario->troubles[scenario->n_troubles++];

        trouble->kind = kind;
        trouble->place = place;
        trouble->start_usec = (uint64_t)uniform(&scenario->random, SEC(2), SEC(5));
        trouble->crowd.count = place != PLACE_SERVICE;
        trouble->crowd.model.label = scenario->n_troubles;
        scenario->batch_is_mixed |= place == PLACE_NEVER || place == PLACE_UNTOUCHABLE;
        return trouble;
}

static unsigned draw_count(Scenario *scenario, TroubleKind kind) {
        double rarity = uniform(&scenario->random, 0, 1);
        unsigned count = 1 + below(&scenario->random, rarity < 0.025  ? CROWD_MAX
                                                      : rarity < 0.14 ? 30
                                                      : rarity < 0.4  ? 5
                                                                      : 1);
        uint64_t ram_bytes = (uint64_t)scenario->sim->machine.ram_bytes / scenario->scale;

        return kind == TROUBLE_SCAN ? min_u64(count, ram_bytes / SCANNER_RAM_MIN_BYTES) : count;
}

static void draw_life(Scenario *scenario, Trouble *trouble) {
        uint64_t *random = &scenario->random;
        Crowd *crowd = &trouble->crowd;

        if (trouble->place == PLACE_LOGIN) {
                crowd->life = chance(random, 0.4) ? LIFE_RETRIES : LIFE_ONCE;
        } else if (trouble->kind == TROUBLE_LEAK && chance(random, 0.2)) {
                crowd->life = LIFE_RESTARTS;
        } else if (trouble_resource(trouble) != RESOURCE_MEMORY && chance(random, 0.25)) {
                crowd->life = chance(random, 0.5) ? LIFE_RESTARTS : LIFE_SHORT;
                crowd->life_usec = (uint64_t)uniform(random, MSEC(1200), SEC(4));
                crowd->count = min_u64(crowd->count, RESTARTING_MAX);
        }
}

static Trouble *add_culprits(Scenario *scenario, TroubleKind kind, double batch_chance) {
        uint64_t *random = &scenario->random;
        Place place = chance(random, batch_chance)
                              ? PLACE_BATCH
                              : below(random, kind == TROUBLE_LEAK ? PLACE_COUNT : PLACE_LOGIN);
        Trouble *trouble = add_trouble(scenario, kind, place);

        if (place < PLACE_LOGIN)
                trouble->crowd.count = draw_count(scenario, kind);
        if (place != PLACE_SERVICE)
                draw_life(scenario, trouble);
        return trouble;
}

static TroubleKind draw_kind(Scenario *scenario, Resource resource) {
        static const TroubleKind kinds[RESOURCE_COUNT][5] = {
                { TROUBLE_LEAK, TROUBLE_LEAK, TROUBLE_LEAK, TROUBLE_PLATEAU, TROUBLE_SCAN },
                { TROUBLE_FLOOD, TROUBLE_FLOOD, TROUBLE_FLOOD, TROUBLE_WRITE_FLOOD, TROUBLE_WRITE_FLOOD },
                { TROUBLE_SPIN, TROUBLE_SPIN, TROUBLE_SPIN, TROUBLE_SPIN, TROUBLE_REALTIME },
        };

        return kinds[resource][below(&scenario->random, ELEMENTSOF(kinds[0]))];
}

static void draw_one_trouble(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        Resource resource = chance(random, 0.45)   ? RESOURCE_MEMORY
                            : chance(random, 0.55) ? RESOURCE_IO
                                                   : RESOURCE_CPU;
        TroubleKind kind = draw_kind(scenario, resource);

        if (resource == RESOURCE_MEMORY && chance(random, 0.16)) {
                scenario->stock = chance(random, 0.5) ? STOCK_SUBTREE : STOCK_NODE;
                machine->swap_bytes = 0;
        }
        Trouble *trouble = add_culprits(scenario, kind,
                                        scenario->stock != STOCK_HOST ? 1
                                        : kind == TROUBLE_LEAK        ? 0.4
                                                                      : 0.75);
        if ((kind == TROUBLE_FLOOD || kind == TROUBLE_SPIN) && trouble->crowd.count == 1 &&
            trouble->crowd.life == LIFE_ONCE && chance(random, 0.25)) {
                trouble->crowd.model.holds_lock = true;
                machine->lock_is_seen = chance(random, 0.5);
        }
}

void draw_trouble_kinds(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        double sort = uniform(random, 0, 1);

        scenario->batch_is_mixed = chance(random, 0.2);
        /* A build host is meant to act at any low headroom. */
        if (sort < 0.03 && strcmp(machine->config->role, "build") != 0) {
                add_trouble(scenario, TROUBLE_FULL, PLACE_BATCH);
                machine->swap_bytes = 0;
        } else if (sort < 0.2) {
                add_trouble(scenario, sort < 0.11 ? TROUBLE_NONE : TROUBLE_OWN, PLACE_BATCH);
        } else if (sort < 0.85) {
                draw_one_trouble(scenario);
        } else {
                unsigned left_out = below(random, RESOURCE_COUNT + 1);

                for (Resource r = 0; r < RESOURCE_COUNT; r++)
                        if (r != left_out)
                                add_culprits(scenario, draw_kind(scenario, r), 0.9);
                if (machine->n_disks > 1 && chance(random, 0.5))
                        add_culprits(scenario, TROUBLE_FLOOD, 1);
        }
        if (chance(random, 0.5) && (machine->n_cpu_pools > 0 || machine->n_disks > 1) &&
            scenario->troubles[0].kind != TROUBLE_FULL)
                add_trouble(scenario, TROUBLE_ELSEWHERE, PLACE_BATCH);
}

/* Tries each disk from a random one on. Returns `fallback` if none is as wanted. */
static unsigned draw_other_disk(Scenario *scenario, bool is_used_by_service, unsigned fallback) {
        unsigned n_disks = scenario->sim->machine.n_disks, first = below(&scenario->random, n_disks);
        const Demand *service = &scenario->service_demand;

        for (unsigned i = 0; i < n_disks; i++) {
                unsigned disk = (first + i) % n_disks;

                if (disk != service->disk &&
                    (service->other_operations_per_sec[disk] > 0) == is_used_by_service)
                        return disk;
        }
        return fallback;
}

static void demand_elsewhere(Scenario *scenario, Demand *demand) {
        const Machine *machine = &scenario->sim->machine;
        unsigned disk = draw_other_disk(scenario, false, MACHINE_DISKS);

        if (disk < MACHINE_DISKS)
                demand->other_operations_per_sec[disk] =
                        2 * disk_capacity(&machine->disks[disk], request_bytes(demand));
        if (machine->n_cpu_pools > 0) {
                demand->cpu_pool = POOL_ELSEWHERE;
                demand->cpus = machine->n_cpus;
        }
}

static void demand_little(Scenario *scenario, Demand *demand) {
        const Machine *machine = &scenario->sim->machine;
        const MachineDisk *disk = &machine->disks[demand->disk];
        uint64_t *random = &scenario->random;
        double spare_bytes =
                lesser(machine_free_bytes(machine) - 0.05 * machine->ram_bytes,
                       machine_headroom_bytes(machine) - machine->swap_bytes - 0.27 * machine->ram_bytes);

        /* Short of the highest headroom threshold of any role. */
        demand->heap_bytes = uniform(random, 0.2, 0.9) * greater(spare_bytes, 0);
        demand->direct_operations_per_sec =
                uniform(random, 0, 0.2) * disk_capacity(disk, DISK_OPERATION_BYTES) / disk->parallelism;
        demand->write_bytes_per_sec =
                uniform(random, 0, 1) *
                lesser(0.04 * disk->bytes_per_sec / disk->parallelism, 0.003 * machine->ram_bytes);
        demand->cpus = uniform(random, 0, 0.4) * machine_pool_cpus(machine, demand->cpu_pool);
}

static void demand_disk(Scenario *scenario, const Trouble *trouble, Demand *demand) {
        const Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        bool is_second = trouble > scenario->troubles && trouble[-1].kind >= TROUBLE_FLOOD;

        if (trouble->kind == TROUBLE_WRITE_FLOOD) {
                demand->write_bytes_per_sec =
                        uniform(random, 1.5, 2.5) * WRITE_BACK_OPERATION_BYTES *
                        disk_capacity(&machine->disks[demand->disk], WRITE_BACK_OPERATION_BYTES);
                return;
        }
        if (is_second || chance(random, 0.3))
                demand->disk = draw_other_disk(scenario, true, demand->disk);
        demand->requests_are_small = chance(random, 0.3);
        demand->direct_operations_per_sec =
                uniform(random, 1, 2) * disk_capacity(&machine->disks[demand->disk], request_bytes(demand));
        /* It may do as much on a disk where that harms nobody. */
        unsigned disk = draw_other_disk(scenario, false, MACHINE_DISKS);
        if (chance(random, 0.5) && disk < MACHINE_DISKS)
                demand->other_operations_per_sec[disk] =
                        0.9 * disk_capacity(&machine->disks[disk], request_bytes(demand));
}

static void start_database(Scenario *scenario, double bytes) {
        start_steady(scenario, "/other.slice/database.service", (Demand){ .heap_bytes = bytes });
}

/* Returns how long the trouble takes to come to a head. */
static uint64_t demand_memory(Scenario *scenario, const Trouble *trouble, Demand *demand) {
        Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        double ram = machine->ram_bytes, file_bytes = scenario->service_demand.file_bytes;

        if (trouble->kind == TROUBLE_SCAN) {
                demand->file_bytes = uniform(random, 1.5, 4) * ram;
                demand->touch_bytes_per_sec = uniform(random, 0.1, 0.4) * ram;
                demand->file_is_sparse = true;
                return SEC(5);
        }
        if (scenario->stock == STOCK_HOST && trouble->kind == TROUBLE_LEAK && chance(random, 0.3))
                start_database(scenario, uniform(random, 0.5, 0.75) * machine_free_bytes(machine));
        double room_bytes = scenario_room_bytes(scenario);
        if (scenario->stock == STOCK_HOST)
                room_bytes -= (scenario->n_troubles - 1) * JOB_HEAP_SHARE * ram;
        if (chance(random, 0.5))
                demand->heap_touch_bytes_per_sec = scenario->service_demand.touch_bytes_per_sec;
        if (trouble->kind == TROUBLE_PLATEAU) {
                demand->heap_bytes = room_bytes + uniform(random, 0.3, 0.5) * file_bytes;
                return (uint64_t)(demand->heap_bytes / demand->growth_bytes_per_sec * SEC(1));
        }

        double all_bytes = room_bytes + file_bytes + machine->swap_bytes, pace = uniform(random, 0, 1);
        bool is_small = scenario->n_bystanders + trouble->crowd.count < 20 && scenario->n_troubles == 1;
        demand->heap_bytes = 100 * ram;
        if (pace < 0.2)
                demand->growth_bytes_per_sec =
                        uniform(random, 0.2, 1) *
                        lesser(GROWTH_PER_CPU_MAX_BYTES * (double)machine->n_cpus, ram / 2);
        else if (pace < 0.6 && is_small)
                demand->growth_bytes_per_sec = all_bytes / uniform(random, 60, pace < 0.23 ? 3 * 3600 : 900);
        if (trouble->place == PLACE_LOGIN) {
                demand->n_growers = 1 + below(random, 4);
                demand->n_steady_processes = 3;
                demand->steady_bytes = 0.03 * ram;
        }
        return (uint64_t)(1.1 * all_bytes / demand->growth_bytes_per_sec * SEC(1));
}

static void divide(Demand *demand, unsigned count) {
        double *amounts[] = {
                &demand->heap_bytes,
                &demand->growth_bytes_per_sec,
                &demand->heap_touch_bytes_per_sec,
                &demand->file_bytes,
                &demand->touch_bytes_per_sec,
                &demand->direct_operations_per_sec,
                &demand->write_bytes_per_sec,
                &demand->cpus,
        };

        for (unsigned i = 0; i < ELEMENTSOF(amounts); i++)
                *amounts[i] /= count;
        for (unsigned disk = 0; disk < MACHINE_DISKS; disk++)
                demand->other_operations_per_sec[disk] /= count;
}

/* Returns how long the trouble takes to come to a head. */
static uint64_t draw_demand(Scenario *scenario, const Trouble *trouble, Demand *demand) {
        const Machine *machine = &scenario->sim->machine;
        uint64_t *random = &scenario->random;
        double pool_cpus = machine_pool_cpus(machine, scenario->service_demand.cpu_pool);

        *demand = (Demand){
                .heap_bytes = JOB_HEAP_SHARE * machine->ram_bytes,
                .growth_bytes_per_sec = lesser(uniform(random, 0.03, 0.1) * machine->ram_bytes,
                                               GROWTH_PER_CPU_MAX_BYTES * (double)machine->n_cpus),
                .is_bound_to_node = scenario->stock == STOCK_NODE && trouble_has_culprits(trouble),
                .disk = scenario->service_demand.disk,
                .cpus = 0.03 * pool_cpus,
                .cpu_pool = scenario->service_demand.cpu_pool,
        };
        if (trouble->kind == TROUBLE_FULL) {
                demand->heap_bytes = 0;
                start_database(scenario, machine_headroom_bytes(machine) -
                                                 uniform(random, 0.032, 0.048) * machine->ram_bytes);
        } else if (trouble->kind == TROUBLE_ELSEWHERE) {
                demand_elsewhere(scenario, demand);
        } else if (!trouble_has_culprits(trouble)) {
                demand_little(scenario, demand);
        } else if (trouble_resource(trouble) == RESOURCE_MEMORY) {
                return demand_memory(scenario, trouble, demand);
        } else if (trouble_resource(trouble) == RESOURCE_IO) {
                demand_disk(scenario, trouble, demand);
        } else {
                demand->cpus = 4 * pool_cpus;
                demand->is_realtime = trouble->kind == TROUBLE_REALTIME;
                demand->outweighs_others = chance(random, 0.6) || trouble->crowd.count < 4;
        }
        return 0;
}

void draw_trouble_demands(Scenario *scenario) {
        uint64_t *random = &scenario->random;
        uint64_t duration_usec = chance(random, 0.12) ? SEC(90) : SEC(28);

        FOREACH_TROUBLE(trouble, scenario) {
                Crowd *crowd = &trouble->crowd;
                bool is_shared = scenario->stock == STOCK_SUBTREE && trouble_has_culprits(trouble);
                uint64_t head_usec = draw_demand(scenario, trouble, &crowd->model.demand);

                divide(&crowd->model.demand, max_u64(crowd->count, 1));
                snprintf(crowd->prefix, sizeof(crowd->prefix), "%s%.7s%u",
                         is_shared ? "/shared.slice/batch-" : place_prefixes[trouble->place],
                         trouble_names[trouble->kind], crowd->model.label % 10);
                crowd->suffix = trouble->place == PLACE_LOGIN ? ".scope" : ".service";
                crowd->traits = trouble->place == PLACE_UNTOUCHABLE ? TRAIT_UNTOUCHABLE : 0;
                crowd->model.ignores_sigterm = chance(random, 0.3);
                crowd->model.exit_delay_usec = (uint64_t)uniform(random, MSEC(20), SEC(2));
                crowd->model.never_freezes = scenario->has_faults && chance(random, 0.3);
                scenario->stop_usec =
                        max_u64(scenario->stop_usec, trouble->start_usec + head_usec + duration_usec);
                if (head_usec > MINUTES(1))
                        scenario->sim->calm_tick_usec = min_u64(head_usec / 500, SEC(2));
        }
}
