/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/referee.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/kernel/kernel.h"

void check(Referee *referee, Property property, bool holds, const char *how, ...) {
        Judgement *judgement = &referee->judgement;
        va_list arguments;

        judgement->tested |= BIT(property);
        if (holds || (judgement->broken & BIT(property)))
                return;
        judgement->broken |= BIT(property);
        judgement->uptime_usec[property] = sim_uptime_usec(referee->sim);
        va_start(arguments, how);
        vsnprintf(judgement->how[property], sizeof(judgement->how[property]), how, arguments);
        va_end(arguments);
}

const Rule *rule_of_name(const Config *config, const char *name) {
        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (strcmp(rule->name, name) == 0)
                        return rule;
        return NULL;
}

static unsigned step_types(const Config *config, const Rule *rule) {
        unsigned types = 0;

        for (unsigned i = 0; i < rule->n_steps; i++)
                types |= BIT(config->actions[rule->steps[i]].type);
        return types;
}

unsigned usable_types(const Referee *referee, const Rule *rule, const Trouble *trouble) {
        unsigned types = step_types(referee->machine->config, rule);

        return trouble->place == PLACE_BATCH ? types & referee->scenario->allowed_types : types;
}

static bool service_stalls_over(const Referee *referee, const Rule *rule, unsigned resources, double factor,
                                double least_share) {
        const Workload *service = scenario_service(referee->scenario);
        uint32_t watched_by = referee->machine->cgroups[referee->scenario->service].membership.watched_by;

        if (!service || !(watched_by & BIT(rule - referee->machine->config->rules)))
                return false;
        for (const Condition *condition = rule->when; condition < rule->when + rule->n_when; condition++)
                if (!condition->is_headroom && (resources & BIT(condition->resource)) &&
                    service->stall_share[condition->resource] * condition->window_usec *
                                    (condition->kind == STALL_FULL ? KERNEL_FULL_PART : 1) >
                            factor * max_u64(condition->threshold_usec, least_share * condition->window_usec))
                        return true;
        return false;
}

bool service_breaches(const Referee *referee, const Rule *rule, double factor) {
        return service_stalls_over(referee, rule, UINT32_MAX, factor, 0);
}

bool service_is_worth_an_ending(const Referee *referee, const Rule *rule, unsigned resources, double factor) {
        return service_stalls_over(referee, rule, resources, factor, rule->end_share);
}

unsigned count_troubles_with_culprits(const Scenario *scenario) {
        unsigned count = 0;

        FOREACH_TROUBLE(trouble, scenario)
                count += trouble_has_culprits(trouble);
        return count;
}

const Trouble *trouble_of(const Referee *referee, Slot slot) {
        unsigned label = referee->machine->workloads[slot].label;
        const Trouble *trouble = label > 0 ? &referee->scenario->troubles[label - 1] : NULL;

        return trouble && trouble_has_culprits(trouble) ? trouble : NULL;
}

bool trouble_obeys_throttle(const Referee *referee, const Trouble *trouble) {
        const MachineDisk *disk = &referee->machine->disks[trouble->crowd.model.demand.disk];

        return trouble->kind != TROUBLE_REALTIME &&
               (trouble->kind != TROUBLE_WRITE_FLOOD || !disk->lacks_cgroup_write_back);
}

unsigned least_kill_limit(const Config *config) {
        unsigned limit = KILL_LIMIT_MAX;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (step_types(config, rule) & BIT(ACTION_KILL))
                        limit = min_u64(limit, rule->kill_limit);
        return limit;
}

double true_growth_bytes_per_sec(const Machine *machine) {
        double rate = 0;

        FOREACH_WORKLOAD(workload, machine)
                rate += workload->grown_bytes_per_sec;
        return rate;
}

double true_seconds_left(const Machine *machine) {
        return greater(machine_headroom_bytes(machine) - machine->reserve_bytes, 0) /
               greater(true_growth_bytes_per_sec(machine), 1);
}

double waking_headroom_bytes(const Machine *machine, ActionType type) {
        const Config *config = machine->config;
        uint64_t bytes = 0;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                for (unsigned i = 0; i < rule->n_when; i++)
                        if (rule->when[i].is_headroom && (step_types(config, rule) & BIT(type)))
                                bytes = max_u64(bytes, amount_bytes(rule->when[i].headroom,
                                                                    (uint64_t)machine->ram_bytes));
        return (double)bytes;
}

double true_missing_bytes(const Referee *referee) {
        const Machine *machine = referee->machine;
        double bytes = -greater(scenario_room_bytes(referee->scenario), 0);

        FOREACH_WORKLOAD(workload, machine) {
                bytes -= workload->written_bytes;
                if (workload->our_caps.memory_bytes == 0 && !workload->frozen)
                        bytes += workload->demand.file_bytes - workload->cache_bytes;
                if (machine->swap_is_on_disk)
                        bytes += workload->swap_bytes;
        }
        return bytes;
}
