/* SPDX-License-Identifier: MIT */
#include "tests/sim/actuator.h"

#include <assert.h>
#include <string.h>

#include "tests/sim/processes.h"

#define FREEZE_DELAY_USEC MSEC(20)
#define KILL_DELAY_USEC MSEC(30)
#define EXEC_DELAY_USEC MSEC(200)

const Deed *actuator_find(const Actuator *actuator, uint32_t token) {
        for (unsigned i = actuator->buckets[token % DEED_BUCKETS]; i != 0;
             i = actuator->deeds[i - 1].next_in_bucket)
                if (actuator->deeds[i - 1].token == token)
                        return &actuator->deeds[i - 1];
        return NULL;
}

static void add_deed(Actuator *actuator, const Machine *machine, Deed deed) {
        assert(actuator->n_deeds < DEEDS_MAX);
        deed.cgroup_id = machine->cgroups[deed.slot].id;
        deed.asked_usec = machine->now_usec;
        deed.next_in_bucket = actuator->buckets[deed.token % DEED_BUCKETS];
        actuator->deeds[actuator->n_deeds++] = deed;
        actuator->buckets[deed.token % DEED_BUCKETS] = actuator->n_deeds;
}

static bool is_foreign(const Machine *machine, const Claim *claim) {
        return claim->knob == KNOB_MEMORY_LOW && machine->workloads[claim->slot].has_own_low;
}

static void answer_standing_claims(Actuator *actuator, const Machine *machine, const Decisions *decisions) {
        uint32_t last_token = actuator->last_standing_token;

        for (unsigned i = 0; i < decisions->n_standing_claims; i++) {
                const Claim *claim = &decisions->standing_claims[i];

                if (claim->token > last_token)
                        actuator_report(actuator, machine, claim->token,
                                        is_foreign(machine, claim) ? OUTCOME_FOREIGN : OUTCOME_DONE);
                actuator->last_standing_token = max_u64(actuator->last_standing_token, claim->token);
        }
}

static void trim(Actuator *actuator, Machine *machine, const Order *order) {
        actuator->n_trims++;
        if (!machine->lacks_memory_reclaim)
                machine->workloads[order->slot].reclaim_bytes += (double)order->amount_bytes;
        actuator_report(actuator, machine, order->token,
                        machine->lacks_memory_reclaim ? OUTCOME_UNAVAILABLE : OUTCOME_DONE);
}

void actuator_accept(Actuator *actuator, Machine *machine, const Decisions *decisions) {
        actuator->has_news = true;
        answer_standing_claims(actuator, machine, decisions);
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                if (claim->token != 0 && !actuator_find(actuator, claim->token))
                        add_deed(actuator, machine,
                                 (Deed){ .token = claim->token,
                                         .type = claim->knob == KNOB_FREEZE ? ACTION_FREEZE : ACTION_THROTTLE,
                                         .knob = claim->knob,
                                         .device = claim->device,
                                         .slot = claim->slot });
        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders; order++)
                if (is_trim(order))
                        trim(actuator, machine, order);
                else
                        add_deed(actuator, machine,
                                 (Deed){ .token = order->token,
                                         .undo_id = order->undo_id,
                                         .type = order->action->type,
                                         .knob = KNOB_COUNT,
                                         .slot = order->slot,
                                         .scope = order->victim.pid != 0 ? SCOPE_LARGEST : order->scope,
                                         .ends_growers = order->ends_growers,
                                         .amount_bytes = (double)order->amount_bytes,
                                         .look_usec = order->ends_growers ? order->look_usec : 0 });
}

void actuator_report(Actuator *actuator, const Machine *machine, uint32_t token, Outcome outcome) {
        const Deed *deed = actuator_find(actuator, token);
        Result result = { .token = token, .outcome = outcome, .at_usec = machine->now_usec };

        if (deed && is_ending(deed->type) && deed->started_usec != 0 && !deed->ends_all) {
                result.process =
                        (Process){ .pid = (int32_t)deed->slot + 100, .start_ticks = 1, .name = "grower" };
                result.n_processes = deed->n_growers > 1 ? deed->n_growers : 0;
        }
        assert(actuator->n_results < RESULTS_QUEUED_MAX);
        actuator->results[actuator->n_results++] = result;
}

static bool target_is_gone(const Machine *machine, const Deed *deed) {
        return !machine_has(machine, deed->slot, deed->cgroup_id);
}

static uint64_t due_usec(const Actuator *actuator, const Machine *machine, const Deed *deed) {
        const Workload *workload = &machine->workloads[deed->slot];

        if (deed->settled_usec != 0)
                return USEC_NEVER;
        if (deed->started_usec == 0)
                return deed->asked_usec + actuator->delay_usec + deed->look_usec;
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

static void choose_victims(const Workload *workload, Deed *deed) {
        if (workload_count_processes(workload) == 1)
                deed->ends_all = true;
        else if (deed->ends_growers)
                deed->n_growers = workload_count_growers_holding(workload, deed->amount_bytes);
        else if (deed->scope == SCOPE_AUTO)
                deed->ends_all = 2 * workload_largest_process_bytes(workload) <=
                                 workload->heap_bytes + workload->swap_bytes;
        else
                deed->ends_all = deed->scope == SCOPE_CGROUP;
}

static void start(Actuator *actuator, Machine *machine, Deed *deed) {
        if (target_is_gone(machine, deed)) {
                settle(actuator, machine, deed, OUTCOME_GONE);
        } else if (actuator->n_failures[deed->type] > 0) {
                actuator->n_failures[deed->type]--;
                settle(actuator, machine, deed, actuator->failures[deed->type]);
        } else {
                deed->started_usec = machine->now_usec;
                if (is_ending(deed->type))
                        choose_victims(&machine->workloads[deed->slot], deed);
                /* It runs no further, though its memory takes a while to come back. */
                if (deed->type == ACTION_KILL && deed->ends_all)
                        machine->workloads[deed->slot].demand.growth_bytes_per_sec = 0;
                if (BIT(deed->type) &
                    (BIT(ACTION_FREEZE) | BIT(ACTION_TERMINATE) | BIT(ACTION_KILL) | BIT(ACTION_EXEC)))
                        actuator_report(actuator, machine, deed->token, OUTCOME_STARTED);
                else
                        settle(actuator, machine, deed, OUTCOME_DONE);
        }
}

static void end_victims(Machine *machine, const Deed *deed) {
        if (deed->ends_all)
                machine_end(machine, deed->slot);
        else if (deed->n_growers > 0)
                machine_end_growers(machine, deed->slot, deed->n_growers);
        else
                machine_end_largest_process(machine, deed->slot);
}

/* A kill that follows an unheeded request ends the same processes, and so answers both. */
static void settle_requests(Actuator *actuator, const Machine *machine, const Deed *kill) {
        for (Deed *deed = actuator->deeds + actuator->first_unsettled; deed < kill; deed++)
                if (deed->type == ACTION_TERMINATE && deed->cgroup_id == kill->cgroup_id &&
                    deed->started_usec != 0 && deed->settled_usec == 0)
                        settle(actuator, machine, deed, OUTCOME_DONE);
}

static void finish(Actuator *actuator, Machine *machine, Deed *deed) {
        if (is_ending(deed->type) && !target_is_gone(machine, deed))
                end_victims(machine, deed);
        if (deed->type == ACTION_KILL && !deed->ends_all)
                settle_requests(actuator, machine, deed);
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

static void tighten_io(uint64_t *limit, uint64_t amount) {
        if (amount > 0)
                *limit = *limit > 0 ? min_u64(*limit, amount) : amount;
}

static void set_knob(Workload *workload, const Claim *claim) {
        unsigned disk = claim->device - MACHINE_DISK;

        if (claim->knob == KNOB_FREEZE) {
                workload->frozen = true;
        } else if (claim->knob == KNOB_MEMORY_HIGH) {
                tighten(&workload->our_caps.memory_bytes, (double)claim->limit.amount);
        } else if (claim->knob == KNOB_MEMORY_MAX) {
                workload->our_hard_limit_bytes = (double)claim->limit.amount;
        } else if (claim->knob == KNOB_CPU_MAX) {
                tighten(&workload->our_caps.cpus, (double)claim->limit.amount / SEC(1));
        } else if (claim->knob == KNOB_CPU_WEIGHT) {
                workload->has_least_weight = true;
        } else if (claim->knob == KNOB_CPU_WEIGHT_RAISED) {
                workload->has_raised_weight = true;
        } else if (claim->knob == KNOB_IO_WEIGHT) {
                workload->has_least_io_weight = true;
        } else if (claim->knob == KNOB_MEMORY_LOW) {
                workload->our_low_bytes = (double)claim->limit.amount;
        } else if (claim->knob == KNOB_IO_MAX && disk < MACHINE_DISKS) {
                Limit *ours = &workload->our_io_limits[disk];

                tighten_io(&ours->amount, claim->limit.amount);
                tighten_io(&ours->operations, claim->limit.operations);
                tighten_io(&ours->write_amount, claim->limit.write_amount);
                tighten_io(&ours->write_operations, claim->limit.write_operations);
        }
}

static bool is_in_force(const Actuator *actuator, const Machine *machine, const Claim *claim) {
        if (claim->token == 0)
                return cgroup_is_live(&machine->cgroups[claim->slot]);
        const Deed *deed = actuator_find(actuator, claim->token);
        return !deed->failed && !target_is_gone(machine, deed) &&
               (claim->knob != KNOB_FREEZE || deed->settled_usec != 0);
}

static void reconcile_claims(const Actuator *actuator, Machine *machine, const Decisions *decisions) {
        for (Slot slot = 0; slot < machine->n_slots; slot++) {
                Workload *workload = &machine->workloads[slot];

                workload->our_caps = (Caps){ 0 };
                workload->our_hard_limit_bytes = 0;
                memset(workload->our_io_limits, 0, machine->n_disks * sizeof(Limit));
                workload->our_low_bytes = 0;
                workload->has_least_weight = workload->has_raised_weight = workload->has_least_io_weight =
                        workload->frozen = false;
        }
        for (unsigned disk = 0; disk < machine->n_disks; disk++)
                machine->disks[disk].our_model = (Limit){ 0 };
        for (unsigned i = 0; i < decisions->n_standing_claims; i++) {
                const Claim *claim = &decisions->standing_claims[i];

                if (claim->knob == KNOB_IO_COST)
                        machine->disks[claim->device - MACHINE_DISK].our_model = claim->limit;
                else if (!is_foreign(machine, claim))
                        set_knob(&machine->workloads[claim->slot], claim);
        }
        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                if (is_in_force(actuator, machine, claim))
                        set_knob(&machine->workloads[claim->slot], claim);
        for (unsigned i = 1; i < machine->n_live; i++) {
                Slot slot = machine->order[i];

                const Workload *parent = &machine->workloads[machine->cgroups[slot].parent];

                machine->workloads[slot].frozen |= parent->frozen;
                machine->workloads[slot].has_least_io_weight |= parent->has_least_io_weight;
                machine->workloads[slot].has_raised_weight |= parent->has_raised_weight;
                if (machine->cgroups[slot].parent != SLOT_ROOT)
                        machine->workloads[slot].our_low_bytes =
                                lesser(machine->workloads[slot].our_low_bytes, parent->our_low_bytes);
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
                actuator->has_news = true;
                if (deed->started_usec == 0)
                        start(actuator, machine, deed);
                else
                        finish(actuator, machine, deed);
        }
        while (actuator->first_unsettled < actuator->n_deeds &&
               actuator->deeds[actuator->first_unsettled].settled_usec != 0)
                actuator->first_unsettled++;
        if (actuator->has_news || actuator->last_cgroup_id != machine->last_id) {
                reconcile_claims(actuator, machine, decisions);
                reconcile_undos(actuator, machine, decisions);
        }
        actuator->has_news = false;
        actuator->last_cgroup_id = machine->last_id;
}
