/* SPDX-License-Identifier: MIT */
#include "tests/unit/policy/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/load.h"

Sim *sim;
Workload *web;

const Demand leak = { .heap_bytes = GIB(100), .growth_bytes_per_sec = MIB(30) };
const Demand plateau = { .heap_bytes = MIB(800), .growth_bytes_per_sec = MIB(60) };
const Demand scan = { .file_bytes = MIB(1500), .touch_bytes_per_sec = MIB(300), .file_is_sparse = true };
const Demand flood = { .direct_operations_per_sec = 2 * DISK_OPERATIONS_PER_SEC };
const Demand spin = { .cpus = 16, .outweighs_others = true };

static Config *config;
static Told told[8192];
static unsigned n_told, n_expected;

static Config *load(const char *ini) {
        char text[2048];

        snprintf(text, sizeof(text),
                 "[daemon]\nrole = server\nmode = enforce\n"
                 "[group protected]\ncgroups += web.service\n"
                 "[group batch]\ncgroups += batch.slice/*\n%s",
                 ini);
        return config_from_text(text);
}

static void record(Sim *observed, void *userdata) {
        (void)userdata;
        for (unsigned i = 0; i < observed->decisions.n_events; i++) {
                assert_true(n_told < ELEMENTSOF(told));
                told[n_told++] = (Told){ observed->decisions.events[i], sim_uptime_usec(observed) };
        }
}

void boot(const char *ini) {
        config = load(ini);
        sim = sim_new(config);
        sim->observe = record;
        sim->trace = getenv("SIM_TRACE") != NULL;
        web = start(WEB, (Demand){ .heap_bytes = MIB(50),
                                   .file_bytes = MIB(350),
                                   .touch_bytes_per_sec = MIB(200),
                                   .direct_operations_per_sec = 20,
                                   .cpus = 0.6 });
        machine_warm_up(&sim->machine, slot_of(web));
        sim_boot(sim);
        run(SEC(1));
}

void reload(const char *ini) {
        Config *old = config;

        config = load(ini);
        sim_reconfigure(sim, config);
        config_free(old);
}

int shut_down(void **state) {
        (void)state;
        sim_free(sim);
        config_free(config);
        n_told = n_expected = 0;
        return 0;
}

Workload *start(const char *path, Demand demand) {
        return &sim->machine.workloads[machine_start(&sim->machine, path, demand)];
}

Workload *start_container(const char *path, Identity identity, Demand demand) {
        static Identity identities[MACHINE_SLOTS];
        Workload *workload = start(path, demand);
        Slot slot = slot_of(workload), parent = sim->machine.cgroups[slot].parent;

        if (identity.names.pod[0]) {
                identity.pod_length = strrchr(path, '/') - path;
                identities[parent] = identity;
                identities[parent].names.container[0] = '\0';
                sim->machine.cgroups[parent].identity = &identities[parent];
        }
        identity.container_length = strlen(path);
        identities[slot] = identity;
        sim->machine.cgroups[slot].identity = &identities[slot];
        machine_set_traits(&sim->machine, slot, TRAIT_CONTAINER | (identity.names.pod[0] ? TRAIT_POD : 0));
        machine_set_config(&sim->machine, config);
        return workload;
}

Slot slot_of(const Workload *workload) {
        return workload - sim->machine.workloads;
}

void run(uint64_t duration_usec) {
        sim_run(sim, duration_usec);
}

static const char *words_of(const Event *event) {
        static char text[128];

        snprintf(text, sizeof(text), "%s%s%s %s", event_type_names[event->type], event->has_action ? " " : "",
                 event->action_name, reason_words[event->reason]);
        return text;
}

static bool matches(const Told *entry, const char *words) {
        return strncmp(words_of(&entry->event), words, strlen(words)) == 0;
}

uint64_t sampling_usec_of_next(uint64_t usec) {
        uint64_t before_usec = sim->machine.sampling_usec;

        run(usec);
        return sim->machine.sampling_usec - before_usec;
}

unsigned count_told(const char *words) {
        unsigned count = 0;

        for (unsigned i = 0; i < n_told; i++)
                count += matches(&told[i], words);
        return count;
}

const Told *find_told(const char *words, const char *rule) {
        for (unsigned i = 0; i < n_told; i++)
                if (matches(&told[i], words) && strcmp(told[i].event.rule, rule) == 0)
                        return &told[i];
        return NULL;
}

const Told *expect(const char *words, uint64_t within_usec) {
        for (uint64_t end_usec = sim_uptime_usec(sim) + within_usec;; sim_advance(sim)) {
                while (n_expected < n_told)
                        if (matches(&told[n_expected++], words))
                                return &told[n_expected - 1];
                if (sim_uptime_usec(sim) >= end_usec)
                        break;
        }
        for (unsigned i = 0; i < n_told; i++)
                print_error("%8.3f %s: %s %s\n", (double)told[i].uptime_usec / SEC(1), told[i].event.rule,
                            words_of(&told[i].event), told[i].event.target);
        fail_msg("No \"%s\" by %.3f s; SIM_TRACE=1 shows every frame.", words,
                 (double)sim_uptime_usec(sim) / SEC(1));
        abort();
}
