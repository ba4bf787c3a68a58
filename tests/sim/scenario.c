/* SPDX-License-Identifier: MIT */
#include "tests/sim/scenario.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "config/load.h"
#include "config/roles.h"

#define ROLES_MAX 16
#define HOLD_TYPES (BIT(ACTION_THROTTLE) | BIT(ACTION_FREEZE))
#define END_TYPES (BIT(ACTION_TERMINATE) | BIT(ACTION_KILL))

static const struct {
        const char *words;
        unsigned types;
} allowances[] = {
        { "throttle, freeze, terminate, kill", HOLD_TYPES | END_TYPES },
        { "throttle, freeze", HOLD_TYPES },
        { "freeze, terminate, kill", BIT(ACTION_FREEZE) | END_TYPES },
};

static const char *const trouble_names[TROUBLE_COUNT] = {
        "none", "own-limit", "leak", "plateau", "scan", "flood", "spin",
};

static const char *const job_paths[PLACE_COUNT] = {
        [PLACE_BATCH] = "/batch.slice/job.service",
        [PLACE_UNLISTED] = "/other.slice/job.service",
        [PLACE_NEVER] = "/batch.slice/mixed.slice/never-job.service",
        [PLACE_UNTOUCHABLE] = "/batch.slice/omitted-job.service",
};

/* An operator's rule that wakes together with the role's own, so that two rules compete for one step. */
static const char *const extra_rules[] = {
        "",
        "[rule extra]\nwatch = web.service\nwhen = io some 150ms/500ms, cpu some 150ms/500ms\n"
        "cause = io, cpu\ntargets = @batch\nsteps = throttle, freeze\n",
};

static Config *configs[ROLES_MAX * ELEMENTSOF(allowances) * ELEMENTSOF(extra_rules)];

bool path_is_off_limits(const char *path) {
        return strstr(path, "/never-") || strstr(path, "/omitted-") || strstr(path, "/init.scope") ||
               strstr(path, "/ssh.service") || strstr(path, "/web.service");
}

/* SplitMix64: the same numbers with every libc. */
static double uniform(Scenario *scenario, double low, double high) {
        uint64_t bits = scenario->random += UINT64_C(0x9e3779b97f4a7c15);

        bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
        bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
        return low + (high - low) * (double)((bits ^ bits >> 31) >> 11) / (double)BIT(53);
}

static unsigned below(Scenario *scenario, unsigned count) {
        return (unsigned)uniform(scenario, 0, count);
}

static bool chance(Scenario *scenario, double probability) {
        return uniform(scenario, 0, 1) < probability;
}

static const Config *config_for(unsigned role, unsigned allowance, unsigned extra) {
        char text[512];

        assert(role < ROLES_MAX);
        Config **config =
                &configs[(role * ELEMENTSOF(allowances) + allowance) * ELEMENTSOF(extra_rules) + extra];
        if (!*config) {
                snprintf(text, sizeof(text),
                         "[daemon]\nrole = %s\nmode = enforce\n"
                         "[group never]\ncgroups += never-*.service\n"
                         "[group protected]\ncgroups += web.service\n"
                         "[group batch]\ncgroups += batch.slice/*\nallow = %s\n%s",
                         shipped_roles[role].name, allowances[allowance].words, extra_rules[extra]);
                *config = config_from_text(text);
        }
        return *config;
}

void scenario_free_configs(void) {
        for (unsigned i = 0; i < ELEMENTSOF(configs); i++) {
                if (configs[i])
                        config_free(configs[i]);
                configs[i] = NULL;
        }
}

static Slot start_bystander(Scenario *scenario, const char *path, double most_ram_share) {
        Machine *machine = &scenario->sim->machine;
        Demand demand = { .heap_bytes = uniform(scenario, 0.002, most_ram_share) * machine->ram_bytes };

        demand.cpus = uniform(scenario, 0, 0.03) * machine->n_cpus;
        demand.direct_operations_per_sec = uniform(scenario, 0, 4);
        Slot slot = machine_start(machine, path, demand);
        machine_warm_up(machine, slot);
        return slot;
}

static void populate(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        Demand service = { .heap_bytes = 0.05 * machine->ram_bytes, .touch_bytes_per_sec = MIB(200) };

        service.file_bytes = uniform(scenario, 0.25, 0.4) * machine->ram_bytes;
        service.direct_operations_per_sec = uniform(scenario, 15, 30);
        service.cpus = uniform(scenario, 0.2, 0.45) * machine->n_cpus;
        scenario->service = machine_start(machine, "/system.slice/web.service", service);
        machine_warm_up(machine, scenario->service);

        machine_set_traits(machine, start_bystander(scenario, "/init.scope", 0.01), TRAIT_UNTOUCHABLE);
        start_bystander(scenario, "/batch.slice/quiet.service", 0.06);
        if (chance(scenario, 0.3))
                start_bystander(scenario, "/system.slice/ssh.service", 0.01);
        if (chance(scenario, 0.5))
                start_bystander(scenario, "/other.slice/quiet.service", 0.08);
}

static Demand draw_job(Scenario *scenario) {
        const Machine *machine = &scenario->sim->machine;
        double ram = machine->ram_bytes, free_bytes = machine_free_bytes(machine);
        Demand job = { .heap_bytes = 0.01 * ram, .cpus = 0.1 };

        job.growth_bytes_per_sec = uniform(scenario, 0.03, 0.1) * ram;
        switch (scenario->trouble) {
        case TROUBLE_LEAK:
                job.heap_bytes = 100 * ram;
                if (chance(scenario, 0.25))
                        job.growth_bytes_per_sec = uniform(scenario, 0.1, 0.5) * GIB(1) * machine->n_cpus / 2;
                break;
        case TROUBLE_PLATEAU:
                job.heap_bytes = free_bytes + uniform(scenario, 0.08, 0.17) * ram;
                break;
        case TROUBLE_SCAN:
                job.file_bytes = uniform(scenario, 1.5, 4) * ram;
                job.touch_bytes_per_sec = uniform(scenario, 0.1, 0.4) * ram;
                job.file_is_sparse = true;
                break;
        case TROUBLE_FLOOD:
                job.direct_operations_per_sec = uniform(scenario, 1, 2) * DISK_OPERATIONS_PER_SEC;
                break;
        case TROUBLE_SPIN:
                job.cpus = 4 * machine->n_cpus;
                job.outweighs_others = true;
                break;
        default:
                /* Short of the highest headroom threshold of any role. */
                job.heap_bytes = uniform(scenario, 0.1, 0.6) * free_bytes;
                job.direct_operations_per_sec = uniform(scenario, 0, 0.2) * DISK_OPERATIONS_PER_SEC;
                job.cpus = uniform(scenario, 0, 0.4) * machine->n_cpus;
        }
        return job;
}

static void draw_faults(Scenario *scenario) {
        static const ActionType types[] = { ACTION_THROTTLE, ACTION_FREEZE, ACTION_TERMINATE, ACTION_KILL };
        Actuator *actuator = &scenario->sim->actuator;
        ActionType type = types[below(scenario, ELEMENTSOF(types))];
        bool lasting = (BIT(type) & HOLD_TYPES) && chance(scenario, 0.5);

        scenario->has_faults = true;
        actuator->failures[type] = lasting ? OUTCOME_UNAVAILABLE : OUTCOME_FAILED;
        actuator->n_failures[type] = lasting ? DEEDS_MAX : 1;
}

Scenario scenario_new(uint64_t seed) {
        Scenario scenario = { .random = seed, .job = SLOT_NONE };
        unsigned role = below(&scenario, n_shipped_roles);
        unsigned allowance = chance(&scenario, 0.7) ? 0 : below(&scenario, ELEMENTSOF(allowances));

        scenario.sim = sim_new(config_for(role, allowance, chance(&scenario, 0.25)));
        scenario.allowed_types = allowances[allowance].types;
        scenario.trouble = below(&scenario, TROUBLE_COUNT);
        scenario.place = chance(&scenario, 0.7) ? PLACE_BATCH : below(&scenario, PLACE_COUNT);
        scenario.start_usec = (uint64_t)uniform(&scenario, SEC(1), SEC(4));
        scenario.stop_usec = scenario.start_usec + (chance(&scenario, 0.15) ? SEC(100) : SEC(30));

        Machine *machine = &scenario.sim->machine;
        machine->ram_bytes = GIB(1) << below(&scenario, 3);
        machine->n_cpus = 2 << below(&scenario, 3);
        machine->swap_bytes = chance(&scenario, 0.3) ? machine->ram_bytes / 2 : 0;
        machine->has_probes = chance(&scenario, 0.7);
        scenario.sim->actuator.delay_usec = (uint64_t)uniform(&scenario, MSEC(1), MSEC(20));
        if (chance(&scenario, 0.15))
                draw_faults(&scenario);
        populate(&scenario);
        scenario.job_demand = draw_job(&scenario);
        return scenario;
}

void scenario_free(Scenario *scenario) {
        sim_free(scenario->sim);
}

static void limit_service(Scenario *scenario) {
        Workload *service = &scenario->sim->machine.workloads[scenario->service];

        switch (below(scenario, 3)) {
        case 0:
                service->own_caps.cpus = service->demand.cpus / 4;
                break;
        case 1:
                service->own_caps.memory_bytes = service->heap_bytes + service->cache_bytes / 2;
                break;
        default:
                service->demand.waits_on_ring = true;
        }
}

static void start_trouble(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;

        scenario->job = machine_start(machine, job_paths[scenario->place], scenario->job_demand);
        scenario->job_id = machine->cgroups[scenario->job].id;
        if (scenario->place == PLACE_UNTOUCHABLE)
                machine_set_traits(machine, scenario->job, TRAIT_UNTOUCHABLE);
        if (scenario->trouble == TROUBLE_OWN_LIMIT)
                limit_service(scenario);

        Workload *job = &machine->workloads[scenario->job];
        job->ignores_sigterm = chance(scenario, 0.3);
        job->exit_delay_usec = (uint64_t)uniform(scenario, MSEC(20), SEC(2));
        job->never_freezes = scenario->has_faults && chance(scenario, 0.3);
}

/* The job stays, so that its holds have to be released and do not just vanish with it. */
static void stop_trouble(Scenario *scenario) {
        Machine *machine = &scenario->sim->machine;
        Workload *service = &machine->workloads[scenario->service];

        service->own_caps = (Caps){ 0 };
        service->demand.waits_on_ring = false;
        if (scenario_job_runs(scenario)) {
                machine->workloads[scenario->job].demand = (Demand){ .heap_bytes = MIB(4) };
                machine->workloads[scenario->job].cache_bytes = 0;
        }
}

void scenario_direct(Scenario *scenario) {
        uint64_t uptime_usec = sim_uptime_usec(scenario->sim);

        if (scenario->job == SLOT_NONE && uptime_usec >= scenario->start_usec)
                start_trouble(scenario);
        else if (uptime_usec >= scenario->stop_usec)
                stop_trouble(scenario);
}

void scenario_print(const Scenario *scenario) {
        const Machine *machine = &scenario->sim->machine;

        printf("role %s, trouble %s in %s, RAM %.0fM, swap %.0fM, %u CPUs%s%s\n", machine->config->role,
               trouble_names[scenario->trouble], job_paths[scenario->place], machine->ram_bytes / MIB(1),
               machine->swap_bytes / MIB(1), machine->n_cpus,
               scenario->allowed_types != allowances[0].types ? ", some steps not allowed" : "",
               scenario->has_faults ? ", failing actions" : "");
}
