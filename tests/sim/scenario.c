/* SPDX-License-Identifier: MIT */
#include "tests/sim/scenario.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "config/load.h"
#include "config/roles.h"
#include "tests/sim/draw/host.h"
#include "tests/sim/draw/troubles.h"
#include "tests/sim/random.h"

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

/* An operator's rule that wakes together with the role's own, so that two rules compete for one step. */
static const char *const extra_rules[] = {
        "",
        "[rule extra]\nwatch = web.service\nwhen = io some 150ms/500ms, cpu some 150ms/500ms\n"
        "cause = io, cpu\ntargets = @batch\nsteps = throttle, freeze\n",
};

static Config *configs[ROLES_MAX * ELEMENTSOF(allowances) * ELEMENTSOF(extra_rules) * 2];

bool path_is_off_limits(const char *path) {
        return strstr(path, "/never-") || strstr(path, "/omitted-") || strstr(path, "/init.scope") ||
               strstr(path, "/ssh.service") || strstr(path, "/web.service");
}

bool path_is_batch(const char *path) {
        return strstr(path, "/batch");
}

static const Config *config_for(unsigned role, unsigned allowance, unsigned extra, bool prevents) {
        char text[512];

        assert(role < ROLES_MAX);
        Config **config =
                &configs[((role * ELEMENTSOF(allowances) + allowance) * ELEMENTSOF(extra_rules) + extra) * 2 +
                         prevents];
        if (!*config) {
                snprintf(text, sizeof(text),
                         "[daemon]\nrole = %s\nmode = enforce\nprevent = %s\n"
                         "[group never]\ncgroups += never-*.service\n"
                         "[group protected]\ncgroups += web.service\ntrim = %s\n"
                         "[group batch]\ncgroups += batch.slice/*, batch-*.service\nallow = %s\n%s",
                         shipped_roles[role].name, prevents ? "yes" : "no", prevents && extra ? "yes" : "no",
                         allowances[allowance].words, extra_rules[extra]);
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

static void draw_faults(Scenario *scenario) {
        static const ActionType types[] = { ACTION_THROTTLE, ACTION_FREEZE, ACTION_TERMINATE, ACTION_KILL };
        Actuator *actuator = &scenario->sim->actuator;
        ActionType type = types[below(&scenario->random, ELEMENTSOF(types))];
        bool lasting = (BIT(type) & HOLD_TYPES) && chance(&scenario->random, 0.5);

        scenario->has_faults = true;
        actuator->failures[type] = lasting ? OUTCOME_UNAVAILABLE : OUTCOME_FAILED;
        actuator->n_failures[type] = lasting ? DEEDS_MAX : 1;
}

Scenario scenario_new_scaled(uint64_t seed, unsigned scale) {
        Scenario scenario = { .random = seed % PLAIN_SEEDS_MAX, .scale = scale };
        uint64_t *random = &scenario.random;
        unsigned role = below(random, n_shipped_roles);
        unsigned allowance = chance(random, 0.7) ? 0 : below(random, ELEMENTSOF(allowances));

        scenario.sim = sim_new(config_for(role, allowance, chance(random, 0.25), seed > PLAIN_SEEDS_MAX));
        scenario.allowed_types = allowances[allowance].types;
        if (chance(random, 0.1))
                draw_faults(&scenario);
        if (chance(random, 0.1))
                scenario.lateness_usec = (uint64_t)uniform(random, MSEC(300), SEC(4));
        draw_host(&scenario);
        draw_trouble_kinds(&scenario);
        draw_service(&scenario);
        draw_bystanders(&scenario);
        draw_trouble_demands(&scenario);
        return scenario;
}

Scenario scenario_new(uint64_t seed) {
        return scenario_new_scaled(seed, 1);
}

void scenario_free(Scenario *scenario) {
        sim_free(scenario->sim);
}

static void stall_service(Scenario *scenario, Workload *service) {
        switch (below(&scenario->random, 5)) {
        case 0:
                service->own_caps.cpus = service->demand.cpus / 4;
                break;
        case 1:
                service->own_caps.memory_bytes = service->heap_bytes + service->cache_bytes / 2;
                break;
        case 2:
                service->demand.compaction_share = uniform(&scenario->random, 0.25, 0.6);
                break;
        case 3:
                service->demand.remote_wait_share = uniform(&scenario->random, 0.4, 0.9);
                break;
        default:
                service->demand.waits_on_ring = true;
        }
}

static void start_trouble(Scenario *scenario, Trouble *trouble) {
        Workload *service = scenario_service(scenario);
        const Workload *model = &trouble->crowd.model;

        trouble->has_started = true;
        scenario->sim->lateness_usec = scenario->lateness_usec;
        if (!service)
                return;
        if (trouble->kind == TROUBLE_OWN)
                stall_service(scenario, service);
        if (trouble->place == PLACE_SERVICE) {
                service->demand.heap_bytes = model->demand.heap_bytes;
                service->demand.growth_bytes_per_sec = model->demand.growth_bytes_per_sec;
        }
        if (model->holds_lock)
                scenario->sim->machine.lock_waiter = scenario->service;
}

static void stop_troubles(Scenario *scenario) {
        Workload *service = scenario_service(scenario);

        scenario->has_stopped = true;
        scenario->sim->lateness_usec = 0;
        FOREACH_TROUBLE(trouble, scenario)
                crowd_stop(&trouble->crowd, &scenario->sim->machine);
        if (service) {
                service->own_caps = (Caps){ 0 };
                service->demand = scenario->service_demand;
        }
}

void scenario_direct(Scenario *scenario) {
        uint64_t uptime_usec = sim_uptime_usec(scenario->sim);

        if (scenario->has_stopped)
                return;
        if (uptime_usec >= scenario->stop_usec) {
                stop_troubles(scenario);
                return;
        }
        FOREACH_TROUBLE(trouble, scenario) {
                if (!trouble->has_started && uptime_usec >= trouble->start_usec)
                        start_trouble(scenario, trouble);
                if (trouble->has_started)
                        crowd_direct(&trouble->crowd, &scenario->sim->machine);
        }
}

static void print_trouble(const Machine *machine, const Trouble *trouble) {
        static const char *const places[PLACE_COUNT] = { "batch",   "unlisted", "never",
                                                         "omitted", "login",    "protected" };
        static const char *const lives[LIFE_COUNT] = { "", " restarting", " short-lived", " retried" };
        const Workload *model = &trouble->crowd.model;

        printf("%s x%u %s%s", trouble_names[trouble->kind], trouble->crowd.count, places[trouble->place],
               lives[trouble->crowd.life]);
        if (trouble->kind == TROUBLE_LEAK)
                printf(" %.3g%%/s", 100 * model->demand.growth_bytes_per_sec *
                                            greater(trouble->crowd.count, 1) / machine->ram_bytes);
        if (trouble->kind == TROUBLE_WRITE_FLOOD &&
            machine->disks[model->demand.disk].lacks_cgroup_write_back)
                printf(" charged to the root");
        if (model->holds_lock)
                printf(" with %s lock", machine->lock_is_seen ? "a file" : "an unseen");
        printf(", ");
}

void scenario_print(const Scenario *scenario) {
        static const char *const stocks[STOCK_COUNT] = { "", ", shared limit", ", NUMA node" };
        const Machine *machine = &scenario->sim->machine;
        const MachineDisk *disk = &machine->disks[scenario->service_demand.disk];

        FOREACH_TROUBLE(trouble, scenario)
                print_trouble(machine, trouble);
        printf("until %.0f s; %s, %gG%s%s, %u CPUs%s, %u disks (%.0f/s, %.0fM/s), %u bystanders",
               (double)scenario->stop_usec / SEC(1), machine->config->role, machine->ram_bytes / GIB(1),
               machine->swap_bytes == 0   ? ""
               : machine->swap_is_on_disk ? ", swap on its disk"
                                          : ", swap",
               stocks[scenario->stock], machine->n_cpus, machine->n_cpu_pools > 0 ? " pinned" : "",
               machine->n_disks, disk->operations_per_sec, disk->bytes_per_sec / MIB(1),
               scenario->n_bystanders);
        if (scenario->lateness_usec > 0)
                printf(", %.1f s late", (double)scenario->lateness_usec / SEC(1));
        printf("%s%s%s%s\n", scenario->batch_is_mixed ? ", mixed slice" : "",
               scenario->allowed_types & BIT(ACTION_THROTTLE) ? "" : ", no throttle",
               scenario->allowed_types & END_TYPES ? "" : ", no ending",
               scenario->has_faults ? ", failing actions" : "");
}
