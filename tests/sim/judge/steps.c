/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/steps.h"

static bool is_rate_knob(Knob knob) {
        return knob == KNOB_IO_MAX || knob == KNOB_CPU_MAX || knob == KNOB_CPU_WEIGHT;
}

static bool knob_suits(Knob knob, const Trouble *trouble) {
        Resource resource = trouble_resource(trouble);

        return knob == KNOB_IO_MAX  ? resource == RESOURCE_IO
               : is_rate_knob(knob) ? resource == RESOURCE_CPU
                                    : knob == KNOB_FREEZE || resource == RESOURCE_MEMORY;
}

/* The trouble that a step on this cgroup is aimed at: that of the culprits in it, or soon to be. */
static const Trouble *aim_of(const Referee *referee, const Deed *deed) {
        const Machine *machine = referee->machine;
        const Trouble *aim = trouble_of(referee, deed->slot);

        if (machine->workloads[deed->slot].running)
                return aim;
        FOREACH_TROUBLE(trouble, referee->scenario)
                if (trouble_has_culprits(trouble) && trouble->has_started &&
                    path_is_within(trouble->crowd.prefix, machine->paths[deed->slot]) &&
                    (!aim || (knob_suits(deed->knob, trouble) &&
                              (deed->knob != KNOB_IO_MAX || !knob_suits(deed->knob, aim) ||
                               deed->device == MACHINE_DISK + trouble->crowd.model.demand.disk))))
                        aim = trouble;
        return aim;
}

static void judge_limits(Referee *referee, Slot target, ActionType type) {
        const Machine *machine = referee->machine;
        bool is_off_limits = path_is_off_limits(machine->paths[target]);

        if (!machine->workloads[target].running)
                FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                        is_off_limits |= slot_is_within(machine->cgroups, slot, target) &&
                                         path_is_off_limits(machine->paths[slot]);
        check(referee, PROPERTY_NEVER_TOUCHED, !is_off_limits, "acted on %s, which is off limits",
              machine->paths[target]);
        check(referee, PROPERTY_NEVER_TOUCHED,
              !path_is_batch(machine->paths[target]) || (referee->scenario->allowed_types & BIT(type)),
              "took a step that the group does not allow");
}

/* A rule with "pick = newest" freezes batch work at its threshold, whoever has taken the memory. */
static bool takes_turns(const Referee *referee, const Deed *deed) {
        const Machine *machine = referee->machine;
        const Config *config = machine->config;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (rule->pick == PICK_NEWEST && deed->type == ACTION_FREEZE &&
                    path_is_batch(machine->paths[deed->slot]) &&
                    (machine_headroom_bytes(machine) <= waking_headroom_bytes(machine, ACTION_FREEZE) ||
                     referee->memory_short_usec + SEC(2) > machine->now_usec))
                        return true;
        return false;
}

static bool holds_bystander(const Referee *referee, Slot target) {
        const Machine *machine = referee->machine;

        FOREACH_WORKLOAD(workload, machine)
                if (slot_is_within(machine->cgroups, machine_slot(machine, workload), target) &&
                    !trouble_of(referee, machine_slot(machine, workload)))
                        return true;
        return false;
}

/* An SSD looks full at a light load. Only a trial shows that a wait for I/O is not a wait for it. */
static bool is_fair_trial(const Referee *referee, const Deed *deed) {
        const Scenario *scenario = referee->scenario;

        return scenario->troubles[0].kind == TROUBLE_OWN && deed->knob == KNOB_IO_MAX &&
               deed->device == MACHINE_DISK + scenario->service_demand.disk &&
               referee->machine->disks[scenario->service_demand.disk].parallelism >= 4;
}

static void judge_culprit(Referee *referee, const Deed *deed, const Trouble *aim) {
        const Scenario *scenario = referee->scenario;
        const char *path = referee->machine->paths[deed->slot];

        if (is_fair_trial(referee, deed))
                return;
        if (count_troubles_with_culprits(scenario) == 0) {
                check(referee,
                      scenario->troubles[0].kind == TROUBLE_OWN ? PROPERTY_CALM_LEFT_ALONE
                                                                : PROPERTY_HEALTHY_LEFT_ALONE,
                      false, "took the step %s on %s, though nobody is to blame",
                      action_type_names[deed->type], path);
                return;
        }
        /* Whether somebody else's memory may go is for the judge of endings to say. */
        if (is_ending(deed->type) && !aim)
                return;
        check(referee, PROPERTY_RIGHT_CULPRIT, aim, "took the step %s on the bystander %s",
              action_type_names[deed->type], path);
        if (!aim)
                return;
        if (!referee->machine->workloads[deed->slot].running && !is_rate_knob(deed->knob) &&
            aim->crowd.life != LIFE_SHORT)
                check(referee, PROPERTY_RIGHT_CULPRIT, !holds_bystander(referee, deed->slot),
                      "took the step %s on %s, which holds bystanders", action_type_names[deed->type], path);
        if (deed->knob == KNOB_IO_MAX) {
                unsigned disk = deed->device - MACHINE_DISK;

                check(referee, PROPERTY_RIGHT_CULPRIT,
                      disk == scenario->service_demand.disk ||
                              (disk < MACHINE_DISKS &&
                               scenario->service_demand.other_operations_per_sec[disk] > 0),
                      "throttled a disk that the service does not use");
        }
        if (aim->place == PLACE_LOGIN)
                check(referee, PROPERTY_RIGHT_CULPRIT, is_ending(deed->type), "held a whole login");
}

static uint64_t least_step_after_usec(const Referee *referee, const Trouble *trouble) {
        const Config *config = referee->machine->config;
        uint64_t usec = USEC_NEVER;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (rule->n_steps > 0 && (rule->causes & BIT(trouble_resource(trouble))))
                        usec = min_u64(usec, rule->step_after_usec);
        return usec;
}

/* A freeze that the stall has outgrown needs no further time. */
static bool stalls_severely(const Referee *referee) {
        const Config *config = referee->machine->config;

        for (const Rule *rule = config->rules; rule < config->rules + config->n_rules; rule++)
                if (rule->n_steps > 0 && (rule->causes & BIT(RESOURCE_MEMORY)) &&
                    service_is_worth_an_ending(referee, rule, UINT32_MAX, 2))
                        return true;
        return false;
}

/* The deeds of one frame are one step. Holding a successor as its predecessor was held is no new one. */
static void judge_pace(StepJudge *judge, Referee *referee, const Deed *deed, const Trouble *aim) {
        const Machine *machine = referee->machine;
        const Deed **last = &judge->last_steps[aim - referee->scenario->troubles];
        bool is_urgent = referee->scenario->stock == STOCK_NODE ||
                         machine_headroom_bytes(machine) < 2 * waking_headroom_bytes(machine, ACTION_KILL) +
                                                                   2 * true_growth_bytes_per_sec(machine) ||
                         (*last && (*last)->type == ACTION_FREEZE && is_ending(deed->type) &&
                          stalls_severely(referee));

        if (!knob_suits(deed->knob, aim))
                return;
        if (*last) {
                if ((*last)->asked_usec == deed->asked_usec ||
                    (!is_ending(deed->type) && (*last)->type == deed->type && aim->crowd.life != LIFE_ONCE))
                        return;
                if (!(is_urgent && trouble_takes_memory(aim)) && !(*last)->failed &&
                    referee->undone_usec < (*last)->asked_usec &&
                    (is_ending((*last)->type) || machine_has(machine, (*last)->slot, (*last)->cgroup_id)))
                        check(referee, PROPERTY_ONE_STEP_AT_A_TIME,
                              deed->asked_usec - (*last)->asked_usec >= least_step_after_usec(referee, aim),
                              "took the step %s before %s had its time", action_type_names[deed->type],
                              action_type_names[(*last)->type]);
        }
        *last = deed;
}

/* Only batch work is ever made to yield, and memory is taken only from what is protected or trimmed. */
static void judge_prevention(Referee *referee) {
        const Decisions *decisions = &referee->sim->decisions;
        const Machine *machine = referee->machine;
        const unsigned harmless = BIT(KNOB_MEMORY_LOW) | BIT(KNOB_CPU_WEIGHT_RAISED) |
                                  BIT(KNOB_IO_WEIGHT_RAISED) | BIT(KNOB_IO_COST);

        for (unsigned i = 0; i < decisions->n_standing_claims; i++) {
                const Claim *claim = &decisions->standing_claims[i];

                if (BIT(claim->knob) & harmless)
                        continue;
                judge_limits(referee, claim->slot, ACTION_THROTTLE);
                check(referee, PROPERTY_NEVER_TOUCHED,
                      path_is_batch(machine->paths[claim->slot]) || !machine->workloads[claim->slot].running,
                      "made %s yield, which is no batch work", machine->paths[claim->slot]);
        }
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders; order++)
                if (is_trim(order))
                        check(referee, PROPERTY_NEVER_TOUCHED,
                              machine->config->prevents != 0 &&
                                      (machine->cgroups[order->slot].membership.groups &
                                       BIT(GROUP_PROTECTED)),
                              "took memory from %s", machine->paths[order->slot]);
}

void judge_steps(StepJudge *judge, Referee *referee, unsigned first) {
        const Actuator *actuator = &referee->sim->actuator;
        const Decisions *decisions = &referee->sim->decisions;

        for (const Deed *deed = actuator->deeds + first; deed < actuator->deeds + actuator->n_deeds; deed++) {
                const Trouble *aim = aim_of(referee, deed);

                judge_limits(referee, deed->slot, deed->type);
                if (takes_turns(referee, deed))
                        continue;
                judge_culprit(referee, deed, aim);
                if (!is_ending(deed->type))
                        referee->fates[aim ? aim->crowd.model.label : 0].was_held = true;
                /* With several troubles, whose step it is cannot be told from a freeze or from a parent. */
                if (aim && (count_troubles_with_culprits(referee->scenario) == 1 ||
                            (deed->knob != KNOB_FREEZE && deed->knob != KNOB_IO_MAX)))
                        judge_pace(judge, referee, deed, aim);
        }
        judge_prevention(referee);
        if (first == actuator->n_deeds)
                return;
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                if (claim->token == 0)
                        judge_limits(referee, claim->slot,
                                     claim->knob == KNOB_FREEZE ? ACTION_FREEZE : ACTION_THROTTLE);
}
