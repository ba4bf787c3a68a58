/* SPDX-License-Identifier: MIT */
#include "tests/sim/triggers.h"

#include <assert.h>

static double total_usec(const Trigger *trigger, const Machine *machine) {
        return machine->totals[trigger->slot]
                .counters[stall_counter(trigger->condition->resource, trigger->condition->kind)];
}

static void arm_rule(Triggers *triggers, const Machine *machine, unsigned r, Slot slot) {
        const Rule *rule = &machine->config->rules[r];

        for (const Condition *condition = rule->when; condition < rule->when + rule->n_when; condition++) {
                if (condition->is_headroom ||
                    (slot == SLOT_ROOT && condition_needs_no_trigger(rule, condition)))
                        continue;
                assert(triggers->n_armed < ELEMENTSOF(triggers->armed));
                Trigger *trigger = &triggers->armed[triggers->n_armed++];

                *trigger = (Trigger){ r, condition, slot, machine->cgroups[slot].id,
                                      .window_start_usec = machine->now_usec };
                trigger->start_total_usec = total_usec(trigger, machine);
        }
}

void triggers_arm(Triggers *triggers, const Machine *machine) {
        triggers->n_armed = 0;
        for (unsigned r = 0; r < machine->config->n_rules; r++)
                FOREACH_CGROUP(slot, machine->cgroups, machine->n_slots)
                        if (slot == SLOT_ROOT ? rule_watches_host(&machine->config->rules[r])
                                              : machine->cgroups[slot].membership.watched_by & BIT(r))
                                arm_rule(triggers, machine, r, slot);
}

static bool trigger_fires(Trigger *trigger, const Machine *machine) {
        uint64_t window_usec = trigger->condition->window_usec;
        uint64_t elapsed_usec = machine->now_usec - trigger->window_start_usec;
        double growth_usec = total_usec(trigger, machine) - trigger->start_total_usec;

        if (elapsed_usec >= window_usec) {
                trigger->window_start_usec = machine->now_usec;
                trigger->start_total_usec += growth_usec;
                trigger->previous_growth_usec = growth_usec;
        } else {
                growth_usec += trigger->previous_growth_usec * (window_usec - elapsed_usec) / window_usec;
        }
        if (growth_usec < trigger->condition->threshold_usec ||
            machine->now_usec - trigger->fired_usec < window_usec)
                return false;
        trigger->fired_usec = machine->now_usec;
        return true;
}

uint32_t triggers_poll(Triggers *triggers, const Machine *machine) {
        uint32_t rules = 0;

        for (unsigned i = 0; i < triggers->n_armed; i++)
                if (machine_has(machine, triggers->armed[i].slot, triggers->armed[i].cgroup_id) &&
                    trigger_fires(&triggers->armed[i], machine))
                        rules |= BIT(triggers->armed[i].rule);
        return rules;
}
