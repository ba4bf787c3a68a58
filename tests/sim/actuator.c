/* SPDX-License-Identifier: MIT */
#include "tests/sim/actuator.h"

#include <assert.h>

#define FREEZE_DELAY_USEC MSEC(20)
#define KILL_DELAY_USEC MSEC(30)
#define EXEC_DELAY_USEC MSEC(200)

const Deed *actuator_find(const Actuator *actuator, uint32_t token) {
        for (unsigned i = actuator->n_deeds; i-- > 0;)
                if (actuator->deeds[i].token == token)
                        return &actuator->deeds[i];
        return NULL;
}

static void add_deed(Actuator *actuator, const Machine *machine, Deed deed) {
        assert(actuator->n_deeds < DEEDS_MAX);
        deed.cgroup_id = machine->cgroups[deed.slot].id;
        deed.asked_usec = machine->now_usec;
        actuator->deeds[actuator->n_deeds++] = deed;
}

void actuator_accept(Actuator *actuator, const Machine *machine, const Decisions *decisions) {
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                if (claim->token != 0 && !actuator_find(actuator, claim->token))
                        add_deed(actuator, machine,
                                 (Deed){ .token = claim->token,
                                         .type = claim->knob == KNOB_FREEZE ? ACTION_FREEZE : ACTION_THROTTLE,
                                         .slot = claim->slot });
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders; order++)
                add_deed(actuator, machine,
                         (Deed){ .token = order->token,
                                 .undo_id = order->undo_id,
                                 .type = order->action->type,
                                 .slot = order->slot });
}

void actuator_report(Actuator *actuator, const Machine *machine, uint32_t token, Outcome outcome) {
        assert(actuator->n_results < RESULTS_MAX);
        actuator->results[actuator->n_results++] =
                (Result){ .token = token, .outcome = outcome, .at_usec = machine->now_usec };
}

static bool target_is_gone(const Machine *machine, const Deed *deed) {
        return machine->cgroups[deed->slot].id != deed->cgroup_id || machine->cgroups[deed->slot].gone;
}

static uint64_t due_usec(const Actuator *actuator, const Machine *machine, const Deed *deed) {
        const Workload *workload = &machine->workloads[deed->slot];

        if (deed->settled_usec != 0)
                return USEC_NEVER;
        if (deed->started_usec == 0)
                return deed->asked_usec + actuator->delay_usec;
        if (target_is_gone(machine, deed))
                return machine->now_usec;
        switch (deed->type) {
        case ACTION_FREEZE:
                return workload->never_freezes ? USEC_NEVER : deed->started_usec + FREEZE_DELAY_USEC;
        case ACTION_TERMINATE:
                return workload->ignores_sigterm || workload->frozen
                               ? USEC_NEVER
                               : deed->started_usec + workload->exit_delay_usec;
        case ACTION_KILL:
                return deed->started_usec + KILL_DELAY_USEC;
        default:
                return deed->started_usec + EXEC_DELAY_USEC;
        }
}

uint64_t actuator_next_usec(const Actuator *actuator, const Machine *machine) {
        uint64_t next_usec = USEC_NEVER;

        for (unsigned i = actuator->first_unsettled; i < actuator->n_deeds; i++)
                next_usec = min_u64(next_usec, due_usec(actuator, machine, &actuator->deeds[i]));
        return next_usec;
}

static void settle(Actuator *actuator, const Machine *machine, Deed *deed, Outcome outcome) {
        deed->settled_usec = machine->now_usec;
        deed->failed = outcome != OUTCOME_DONE;
        actuator_report(actuator, machine, deed->token, outcome);
}

static void start(Actuator *actuator, Machine *machine, Deed *deed) {
        if (target_is_gone(machine, deed)) {
                settle(actuator, machine, deed, OUTCOME_GONE);
        } else if (actuator->n_failures[deed->type] > 0) {
                actuator->n_failures[deed->type]--;
                settle(actuator, machine, deed, actuator->failures[deed->type]);
        } else {
                deed->started_usec = machine->now_usec;
                /* It runs no further, though its memory takes a while to come back. */
                if (deed->type == ACTION_KILL)
                        machine->workloads[deed->slot].demand.growth_bytes_per_sec = 0;
                if (BIT(deed->type) &
                    (BIT(ACTION_FREEZE) | BIT(ACTION_TERMINATE) | BIT(ACTION_KILL) | BIT(ACTION_EXEC)))
                        actuator_report(actuator, machine, deed->token, OUTCOME_STARTED);
                else
                        settle(actuator, machine, deed, OUTCOME_DONE);
        }
}

static void finish(Actuator *actuator, Machine *machine, Deed *deed) {
        if ((deed->type == ACTION_TERMINATE || deed->type == ACTION_KILL) && !target_is_gone(machine, deed))
                machine_end(machine, deed->slot);
        settle(actuator, machine, deed, OUTCOME_DONE);
}

static bool is_claimed(const Decisions *decisions, uint32_t token) {
        for (unsigned i = 0; i < decisions->n_claims; i++)
                if (decisions->claims[i].token == token)
                        return true;
        return false;
}

static void tighten(double *cap, double amount) {
        *cap = *cap > 0 ? lesser(*cap, amount) : amount;
}

static void set_knob(Workload *workload, const Claim *claim, const Deed *deed) {
        Caps *caps = &workload->our_caps;

        if (claim->knob == KNOB_FREEZE)
                workload->frozen |= deed->settled_usec != 0;
        else if (claim->knob == KNOB_MEMORY_HIGH)
                tighten(&caps->memory_bytes, (double)claim->limit.amount);
        else if (claim->knob == KNOB_CPU_MAX)
                tighten(&caps->cpus, (double)claim->limit.amount / SEC(1));
        else if (claim->knob == KNOB_IO_MAX && claim->device == MACHINE_DISK)
                tighten(&caps->operations_per_sec, lesser((double)claim->limit.operations,
                                                          claim->limit.amount / request_bytes(workload)));
}

static void reconcile_claims(const Actuator *actuator, Machine *machine, const Decisions *decisions) {
        FOREACH_WORKLOAD(workload, machine) {
                workload->our_caps = (Caps){ 0 };
                workload->frozen = false;
        }
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims;
             claim++) {
                const Deed *deed = actuator_find(actuator, claim->token);

                if (!deed || deed->failed || target_is_gone(machine, deed))
                        continue;
                FOREACH_WORKLOAD(workload, machine)
                        if (slot_is_within(machine->cgroups, workload - machine->workloads, claim->slot))
                                set_knob(workload, claim, deed);
        }
}

static void reconcile_undos(const Actuator *actuator, Machine *machine, const Decisions *decisions) {
        FOREACH_WORKLOAD(workload, machine)
                workload->n_signals = 0;
        for (const PendingUndo *undo = decisions->undos; undo < decisions->undos + decisions->n_undos;
             undo++) {
                unsigned left = undo->count;

                for (const Deed *deed = actuator->deeds; deed < actuator->deeds + actuator->n_deeds; deed++) {
                        if (left == 0 || deed->undo_id != undo->id || deed->started_usec == 0 ||
                            target_is_gone(machine, deed))
                                continue;
                        machine->workloads[deed->slot].n_signals++;
                        left--;
                }
        }
}

void actuator_work(Actuator *actuator, Machine *machine, const Decisions *decisions) {
        for (unsigned i = actuator->first_unsettled; i < actuator->n_deeds; i++) {
                Deed *deed = &actuator->deeds[i];

                if (deed->type == ACTION_FREEZE && deed->settled_usec == 0 && deed->started_usec != 0 &&
                    !is_claimed(decisions, deed->token)) {
                        deed->settled_usec = machine->now_usec;
                        deed->failed = true;
                }
                if (due_usec(actuator, machine, deed) > machine->now_usec)
                        continue;
                if (deed->started_usec == 0)
                        start(actuator, machine, deed);
                else
                        finish(actuator, machine, deed);
        }
        while (actuator->first_unsettled < actuator->n_deeds &&
               actuator->deeds[actuator->first_unsettled].settled_usec != 0)
                actuator->first_unsettled++;
        reconcile_claims(actuator, machine, decisions);
        reconcile_undos(actuator, machine, decisions);
}
