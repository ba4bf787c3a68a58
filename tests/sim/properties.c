/* SPDX-License-Identifier: MIT */
#include "tests/sim/properties.h"

#include <string.h>

#include "tests/sim/kernel.h"

#define NOTICE_USEC SEC(1) /* a younger stall may not show in the rates yet */
#define WELL_OVER 1.1
#define RELAPSE_USEC MINUTES(1)
#define WIND_DOWN_USEC MINUTES(5) /* half the default hold-limit, which must not be what ends the holds */
#define RELIEF_USEC SEC(15)       /* of unbroken stall, beyond the rule's "for" */

const char *const property_names[PROPERTY_COUNT] = {
        "never-touched", "right-culprit", "gentlest-step",   "one-step-at-a-time",
        "no-flapping",   "holds-end",     "calm-left-alone", "relieved",
};

typedef struct RuleRecord {
        uint64_t stepped_usec;
        uint64_t eased_usec;
        bool relapsed;
        uint64_t stalled_usec;    /* since when the service is well over a threshold of the rule; or 0 */
        uint64_t unrelieved_usec; /* since when the rule owes it relief; or 0 */
} RuleRecord;

typedef struct Referee {
        const Scenario *scenario;
        const Sim *sim;
        const Machine *machine;
        Judgement judgement;
        unsigned n_deeds_seen;
        bool was_urgent[DEEDS_MAX];
        const Deed *last_step[RESOURCE_COUNT];
        const Rule *last_rule[RESOURCE_COUNT];
        RuleRecord rules[RULES_MAX];
        double service_cache_bytes;
        uint64_t tick_usec;
} Referee;

static void check(Referee *referee, Property property, bool holds, const char *how) {
        Judgement *judgement = &referee->judgement;

        judgement->tested |= BIT(property);
        if (holds || (judgement->broken & BIT(property)))
                return;
        judgement->broken |= BIT(property);
        judgement->how[property] = how;
        judgement->uptime_usec[property] = sim_uptime_usec(referee->sim);
}

static unsigned rule_index(const Config *config, const char *name) {
        unsigned r = 0;

        while (strcmp(config->rules[r].name, name) != 0)
                r++;
        return r;
}

/* The types of step that the rule has and may use on the job. */
static unsigned usable_types(const Referee *referee, const Rule *rule) {
        unsigned types = 0;

        for (unsigned i = 0; i < rule->n_steps; i++)
                types |= BIT(referee->machine->config->actions[rule->steps[i]].type);
        return referee->scenario->place == PLACE_BATCH ? types & referee->scenario->allowed_types : types;
}

static bool is_calm(const Scenario *scenario) {
        return scenario->trouble == TROUBLE_NONE || scenario->trouble == TROUBLE_OWN_LIMIT;
}

static bool memory_is_running_out(const Referee *referee) {
        const Scenario *scenario = referee->scenario;

        return (scenario->trouble == TROUBLE_LEAK || scenario->trouble == TROUBLE_PLATEAU) &&
               machine_headroom_bytes(referee->machine) <
                       0.03 * referee->machine->ram_bytes + scenario->job_demand.growth_bytes_per_sec;
}

static bool was_tried(const Referee *referee, ActionType type, const Deed *before) {
        for (const Deed *deed = referee->sim->actuator.deeds; deed < before; deed++)
                if (deed->type == type && deed->cgroup_id == before->cgroup_id)
                        return true;
        return false;
}

static bool has_failed(const Referee *referee, ActionType type) {
        const Actuator *actuator = &referee->sim->actuator;

        for (unsigned i = 0; i < actuator->n_deeds; i++)
                if (actuator->deeds[i].type == type && actuator->deeds[i].failed)
                        return true;
        return false;
}

static void judge_target(Referee *referee, const Deed *deed) {
        const Machine *machine = referee->machine;
        const Scenario *scenario = referee->scenario;

        FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                if (slot_is_within(machine->cgroups, slot, deed->slot))
                        check(referee, PROPERTY_NEVER_TOUCHED, !path_is_off_limits(machine->paths[slot]),
                              "acted on a cgroup that is off limits");
        check(referee, PROPERTY_NEVER_TOUCHED,
              !path_is_within(machine->paths[deed->slot], "/batch.slice") ||
                      (scenario->allowed_types & BIT(deed->type)),
              "took a step that the group does not allow");
        if (is_calm(scenario))
                check(referee, PROPERTY_CALM_LEFT_ALONE, false, "acted though nobody is to blame");
        else
                check(referee, PROPERTY_RIGHT_CULPRIT, deed->cgroup_id == scenario->job_id,
                      "acted on a bystander");
}

static void judge_ending(Referee *referee, const Order *order) {
        const Config *config = referee->machine->config;
        const Deed *deed = actuator_find(&referee->sim->actuator, order->token);
        unsigned types = usable_types(referee, &config->rules[rule_index(config, order->context.rule)]);
        Trouble trouble = referee->scenario->trouble;

        if (deed->cgroup_id != referee->scenario->job_id)
                return;
        /* Only memory that it has taken for good is a reason to end it. */
        if (trouble != TROUBLE_LEAK && trouble != TROUBLE_PLATEAU)
                for (ActionType type = 0; type < ACTION_TYPE_COUNT; type++)
                        if ((type == ACTION_THROTTLE || type == ACTION_FREEZE) && (types & BIT(type)))
                                check(referee, PROPERTY_GENTLEST_STEP, has_failed(referee, type),
                                      "ended a job that a hold would have tamed");
        if ((types & BIT(ACTION_THROTTLE)) &&
            machine_swap_free_bytes(referee->machine) > referee->machine->workloads[deed->slot].heap_bytes)
                check(referee, PROPERTY_GENTLEST_STEP, was_tried(referee, ACTION_THROTTLE, deed),
                      "ended a job that could have been pushed into swap");
        if (deed->type == ACTION_KILL && (types & BIT(ACTION_TERMINATE)) && !memory_is_running_out(referee))
                check(referee, PROPERTY_GENTLEST_STEP, was_tried(referee, ACTION_TERMINATE, deed),
                      "killed without asking, with time to spare");
}

static void judge_pace(Referee *referee, const Deed *deed, const Rule *rule, Resource cause) {
        const Deed *last = referee->last_step[cause];

        if (last && !referee->was_urgent[deed - referee->sim->actuator.deeds]) {
                bool settled = last->settled_usec != 0 && last->settled_usec <= deed->asked_usec;
                /* A request to terminate may never be heeded: its wait counts from the signal. */
                uint64_t since_usec = settled                          ? last->settled_usec
                                      : last->type == ACTION_TERMINATE ? last->started_usec
                                                                       : USEC_NEVER;

                check(referee, PROPERTY_ONE_STEP_AT_A_TIME,
                      (settled && last->failed) || less_by(deed->asked_usec, since_usec) >=
                                                           referee->last_rule[cause]->step_after_usec,
                      "took a step before the last one had its time");
        }
        referee->last_step[cause] = deed;
        referee->last_rule[cause] = rule;
}

static bool service_breaches(const Referee *referee, const Rule *rule, double factor) {
        const Workload *service = &referee->machine->workloads[referee->scenario->service];

        for (const Condition *condition = rule->when; condition < rule->when + rule->n_when; condition++)
                if (!condition->is_headroom &&
                    service->stall_share[condition->resource] * condition->window_usec *
                                    (condition->kind == STALL_FULL ? KERNEL_FULL_PART : 1) >
                            factor * condition->threshold_usec)
                        return true;
        return false;
}

static void judge_event(Referee *referee, const Event *event) {
        const Config *config = referee->machine->config;
        unsigned r = rule_index(config, event->rule);
        RuleRecord *record = &referee->rules[r];
        uint64_t now_usec = referee->machine->now_usec;

        if (event->result.token != 0) {
                const Deed *deed = actuator_find(&referee->sim->actuator, event->result.token);

                judge_pace(referee, deed, &config->rules[r], event->cause);
                if (record->eased_usec != 0)
                        record->relapsed = deed->asked_usec - record->eased_usec < RELAPSE_USEC;
                record->eased_usec = 0;
                record->stepped_usec = deed->asked_usec;
        } else if ((event->type == EVENT_RELEASED && event->reason == REASON_CALM) ||
                   (event->reason == REASON_EASED && event->cause != RESOURCE_MEMORY)) {
                check(referee, PROPERTY_NO_FLAPPING,
                      now_usec - record->stepped_usec >=
                              config->rules[r].release_after_usec * (record->relapsed ? 2 : 1),
                      record->relapsed ? "a relapse did not lengthen the hold"
                                       : "eased before release-after");
                check(referee, PROPERTY_NO_FLAPPING,
                      record->stalled_usec == 0 || now_usec - record->stalled_usec < NOTICE_USEC,
                      "eased in the middle of the stall");
                record->eased_usec = now_usec;
        } else if (event->type == EVENT_RELEASED && event->reason == REASON_HOLD_LIMIT) {
                check(referee, PROPERTY_HOLDS_END, false, "only hold-limit ended a hold");
        }
}

static void observe(Sim *sim, void *userdata) {
        Referee *referee = userdata;
        const Decisions *decisions = &sim->decisions;

        for (; referee->n_deeds_seen < sim->actuator.n_deeds; referee->n_deeds_seen++) {
                referee->was_urgent[referee->n_deeds_seen] = memory_is_running_out(referee);
                judge_target(referee, &sim->actuator.deeds[referee->n_deeds_seen]);
        }
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders; order++)
                if (order->action->type == ACTION_TERMINATE || order->action->type == ACTION_KILL)
                        judge_ending(referee, order);
        for (unsigned i = 0; i < decisions->n_events; i++)
                judge_event(referee, &decisions->events[i]);
}

static bool rule_has_cure(const Referee *referee, const Rule *rule) {
        Trouble trouble = referee->scenario->trouble;
        Resource cause = trouble == TROUBLE_FLOOD  ? RESOURCE_IO
                         : trouble == TROUBLE_SPIN ? RESOURCE_CPU
                                                   : RESOURCE_MEMORY;
        bool must_end = trouble == TROUBLE_LEAK || trouble == TROUBLE_PLATEAU;

        return (rule->causes & BIT(cause)) &&
               (usable_types(referee, rule) & BIT(must_end ? ACTION_KILL : ACTION_THROTTLE));
}

/* With the job tamed, a cache still takes as long to come back as the disk needs. */
static bool service_is_refilling(Referee *referee) {
        double before = referee->service_cache_bytes;

        referee->service_cache_bytes = referee->machine->workloads[referee->scenario->service].cache_bytes;
        return referee->service_cache_bytes - before >=
               DISK_OPERATIONS_PER_SEC * DISK_OPERATION_BYTES / 10 * referee->tick_usec / SEC(1);
}

static void judge_relief(Referee *referee) {
        const Scenario *scenario = referee->scenario;
        const Machine *machine = referee->machine;

        if (is_calm(scenario) || scenario->has_faults || scenario->job == SLOT_NONE)
                return;
        if (scenario->trouble == TROUBLE_LEAK &&
            (scenario->place == PLACE_UNLISTED ||
             (scenario->place == PLACE_BATCH && (scenario->allowed_types & BIT(ACTION_KILL)))))
                check(referee, PROPERTY_RELIEVED, machine->n_oom_kills == 0, "the kernel's OOM killer ran");
        if (scenario->place != PLACE_BATCH)
                return;

        bool refilling = service_is_refilling(referee);
        for (unsigned r = 0; r < machine->config->n_rules; r++) {
                const Rule *rule = &machine->config->rules[r];
                RuleRecord *record = &referee->rules[r];

                if (!(machine->cgroups[scenario->service].membership.watched_by & BIT(r)) ||
                    !service_breaches(referee, rule, 1) || !rule_has_cure(referee, rule) || refilling) {
                        record->unrelieved_usec = 0;
                        continue;
                }
                record->unrelieved_usec = record->unrelieved_usec ?: machine->now_usec;
                check(referee, PROPERTY_RELIEVED,
                      machine->now_usec - record->unrelieved_usec < rule->for_usec + RELIEF_USEC,
                      "the service stayed stalled though a rule had the cure");
        }
}

static void note_stalls(Referee *referee) {
        const Machine *machine = referee->machine;

        for (unsigned r = 0; r < machine->config->n_rules; r++) {
                RuleRecord *record = &referee->rules[r];

                if (!service_breaches(referee, &machine->config->rules[r], WELL_OVER))
                        record->stalled_usec = 0;
                else if (record->stalled_usec == 0)
                        record->stalled_usec = machine->now_usec;
        }
}

static bool is_at_rest(const Sim *sim) {
        for (unsigned r = 0; r < sim->machine.config->n_rules; r++)
                if (policy_rule_state(sim->policy, r) != INCIDENT_IDLE)
                        return false;
        return sim->decisions.n_claims == 0 && sim->decisions.n_undos == 0;
}

Judgement play_and_judge(Scenario *scenario) {
        Sim *sim = scenario->sim;
        Referee referee = { .scenario = scenario, .sim = sim, .machine = &sim->machine };

        sim->observe = observe;
        sim->userdata = &referee;
        sim_boot(sim);
        while (sim_uptime_usec(sim) < scenario->stop_usec + (is_at_rest(sim) ? 0 : WIND_DOWN_USEC)) {
                scenario_direct(scenario);
                uint64_t before_usec = sim->machine.now_usec;
                sim_advance(sim);
                referee.tick_usec = sim->machine.now_usec - before_usec;
                note_stalls(&referee);
                judge_relief(&referee);
        }
        if (sim->actuator.n_deeds > 0 || !is_at_rest(sim))
                check(&referee, PROPERTY_HOLDS_END, is_at_rest(sim),
                      "a hold or an incident outlived the trouble");
        if (is_calm(scenario))
                referee.judgement.tested |= BIT(PROPERTY_CALM_LEFT_ALONE);
        sim->observe = NULL;
        sim->userdata = NULL;
        return referee.judgement;
}
