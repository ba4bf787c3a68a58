/* SPDX-License-Identifier: MIT */
#include "tests/sim/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define SHOWN_MAX 4 /* workloads or claims on a line */
#define STATE_PERIOD_USEC MSEC(500)
#define STATE_PERIODS_IN_UPTIME 100 /* so a slow leak does not take thousands of lines */

static const char *const knob_names[KNOB_COUNT] = {
        [KNOB_FREEZE] = "freeze",   [KNOB_MEMORY_HIGH] = "memory.high", [KNOB_IO_MAX] = "io.max",
        [KNOB_CPU_MAX] = "cpu.max", [KNOB_CPU_WEIGHT] = "cpu.weight",
};

static double uptime_seconds(const Tracer *tracer) {
        return (double)(tracer->machine->now_usec - tracer->booted_usec) / SEC(1);
}

static const char *name_of(const Machine *machine, Slot slot) {
        return strrchr(machine->paths[slot], '/') + 1;
}

static bool is_notable(const Machine *machine, const Workload *workload) {
        bool is_protected =
                machine->cgroups[machine_slot(machine, workload)].membership.groups & BIT(GROUP_PROTECTED);

        return workload_worst_stall(workload) >= (is_protected ? 0.02 : 0.2) || workload->frozen ||
               workload->blocked_share > 0 || workload->grown_bytes_per_sec > 0 ||
               workload->heap_bytes >= machine->ram_bytes / 5;
}

static void trace_workload(const Machine *machine, const Workload *workload) {
        const double *stalls = workload->stall_share;

        printf(" | %s %.0f+%.0fM stall %.0f/%.0f/%.0f%s", name_of(machine, machine_slot(machine, workload)),
               workload->heap_bytes / MIB(1), workload->cache_bytes / MIB(1), 100 * stalls[RESOURCE_MEMORY],
               100 * stalls[RESOURCE_IO], 100 * stalls[RESOURCE_CPU], workload->frozen ? " frozen" : "");
        if (workload->blocked_share > 0)
                printf(" blocked %.0f", 100 * workload->blocked_share);
        if (workload->swap_bytes >= MIB(1))
                printf(" swap %.0fM", workload->swap_bytes / MIB(1));
}

static void trace_state(const Tracer *tracer) {
        const Machine *machine = tracer->machine;
        unsigned n_notable = 0;

        printf("%8.3f %c headroom %.0fM", uptime_seconds(tracer), "hsF"[tracer->frame->sampling],
               machine_headroom_bytes(machine) / MIB(1));
        if (machine_dirty_bytes(machine) >= MIB(1))
                printf(" dirty %.0fM", machine_dirty_bytes(machine) / MIB(1));
        if (machine->n_oom_kills > 0)
                printf(" oom-kills %u", machine->n_oom_kills);
        for (unsigned r = 0; r < machine->config->n_rules; r++)
                if (policy_rule_state(tracer->policy, r) != INCIDENT_IDLE)
                        printf(" %s:%s", machine->config->rules[r].name,
                               incident_state_names[policy_rule_state(tracer->policy, r)]);
        FOREACH_WORKLOAD(workload, machine)
                if (is_notable(machine, workload) && n_notable++ < SHOWN_MAX)
                        trace_workload(machine, workload);
        if (n_notable > SHOWN_MAX)
                printf(" | and %u more", n_notable - SHOWN_MAX);
        printf("\n");
}

static void trace_event(const Tracer *tracer, const Event *event) {
        printf("%8.3f %c #%02x %s: %s %s (%s) cause=%s sufferer=%s target=%s", uptime_seconds(tracer),
               event->is_minor ? '.' : '*', (unsigned)(event->incident & 0xff), event->rule,
               event_type_names[event->type], event->action_name, reason_words[event->reason],
               resource_names[event->cause], event->sufferer, event->target);
        if (event->targets.count > 1)
                printf(" (%u targets)", event->targets.count);
        if (event->limit.amount != 0)
                printf(" limit=%" PRIu64 "/%" PRIu64, event->limit.amount, event->limit.operations);
        printf("\n");
}

static void trace_claim(const Machine *machine, const Claim *claim) {
        printf(" | %s %s", name_of(machine, claim->slot), knob_names[claim->knob]);
        if (claim->knob == KNOB_MEMORY_HIGH)
                printf(" %.0fM", (double)claim->limit.amount / MIB(1));
        else if (claim->knob == KNOB_CPU_MAX)
                printf(" %.2f CPUs", (double)claim->limit.amount / SEC(1));
        else if (claim->knob == KNOB_IO_MAX)
                printf(" disk %u %.1fM/s %" PRIu64 "/s", claim->device - MACHINE_DISK,
                       (double)claim->limit.amount / MIB(1), claim->limit.operations);
}

static uint64_t hash_claims(const Decisions *decisions) {
        uint64_t hash = 0;

        for (const Claim *claim = decisions->claims; claim < decisions->claims + decisions->n_claims; claim++)
                hash = hash * 31 + 1 + claim->token + claim->limit.amount + claim->limit.operations;
        return hash;
}

void trace_frame(Tracer *tracer) {
        const Decisions *decisions = tracer->decisions;
        uint64_t claims = hash_claims(decisions);
        uint64_t period_usec = max_u64(STATE_PERIOD_USEC, (tracer->machine->now_usec - tracer->booted_usec) /
                                                                  STATE_PERIODS_IN_UPTIME);

        if (decisions->n_orders > 0 || claims != tracer->traced_claims ||
            tracer->machine->now_usec - tracer->traced_usec >= period_usec) {
                trace_state(tracer);
                tracer->traced_usec = tracer->machine->now_usec;
        }
        for (unsigned i = 0; i < decisions->n_events; i++)
                trace_event(tracer, &decisions->events[i]);
        if (claims != tracer->traced_claims) {
                printf("%8.3f = %u claims", uptime_seconds(tracer), decisions->n_claims);
                for (unsigned i = 0; i < decisions->n_claims && i < SHOWN_MAX; i++)
                        trace_claim(tracer->machine, &decisions->claims[i]);
                printf("\n");
                tracer->traced_claims = claims;
        }
        if (decisions->n_orders > 0) {
                printf("%8.3f ! %u orders", uptime_seconds(tracer), decisions->n_orders);
                for (unsigned i = 0; i < decisions->n_orders && i < SHOWN_MAX; i++)
                        printf(" | %s %s%s", decisions->orders[i].action->name,
                               name_of(tracer->machine, decisions->orders[i].slot),
                               decisions->orders[i].ends_growers ? " (growers)" : "");
                printf("\n");
        }
}
