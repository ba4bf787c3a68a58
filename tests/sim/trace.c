/* SPDX-License-Identifier: MIT */
#include "tests/sim/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void trace_workload(const Machine *machine, const Workload *workload) {
        const double *stalls = workload->stall_share;

        if (stalls[RESOURCE_MEMORY] + stalls[RESOURCE_IO] + stalls[RESOURCE_CPU] < 0.05 &&
            workload->heap_bytes < machine->ram_bytes / 5 && !workload->frozen)
                return;
        printf(" | %s %.0f+%.0fM stall %.0f/%.0f/%.0f%s",
               strrchr(machine->paths[workload - machine->workloads], '/') + 1, workload->heap_bytes / MIB(1),
               workload->cache_bytes / MIB(1), 100 * stalls[RESOURCE_MEMORY], 100 * stalls[RESOURCE_IO],
               100 * stalls[RESOURCE_CPU], workload->frozen ? " frozen" : "");
}

static void trace_event(double seconds, const Event *event) {
        printf("%8.3f * %s: %s %s (%s) cause=%s sufferer=%s target=%s", seconds, event->rule,
               event_type_names[event->type], event->action_name, reason_words[event->reason],
               resource_names[event->cause], event->sufferer, event->target);
        if (event->limit.amount != 0)
                printf(" limit=%" PRIu64 "/%" PRIu64, event->limit.amount, event->limit.operations);
        printf("\n");
}

void trace_frame(const Sim *sim) {
        const Machine *machine = &sim->machine;
        double seconds = (double)sim_uptime_usec(sim) / SEC(1);

        printf("%8.3f %c headroom %.0fM", seconds, "hsF"[sim->frame.sampling],
               machine_headroom_bytes(machine) / MIB(1));
        for (unsigned r = 0; r < machine->config->n_rules; r++)
                if (policy_rule_state(sim->policy, r) != INCIDENT_IDLE)
                        printf(" %s:%s", machine->config->rules[r].name,
                               incident_state_names[policy_rule_state(sim->policy, r)]);
        FOREACH_WORKLOAD(workload, machine)
                trace_workload(machine, workload);
        printf("\n");
        for (unsigned i = 0; i < sim->decisions.n_events; i++)
                trace_event(seconds, &sim->decisions.events[i]);
}
