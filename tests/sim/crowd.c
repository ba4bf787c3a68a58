/* SPDX-License-Identifier: MIT */
#include "tests/sim/crowd.h"

#include <stdio.h>

#define RESTART_USEC MSEC(100) /* systemd's default */
#define RETRY_USEC SEC(1)
#define IDLE_HEAP_SHARE 0.004 /* of RAM, for the whole crowd */

static bool job_runs(const Job *job, const Machine *machine) {
        return job->id != 0 && machine_has(machine, job->slot, job->id);
}

static void start_job(Crowd *crowd, Machine *machine, Job *job) {
        unsigned index = job - crowd->jobs;
        char path[MACHINE_PATH_MAX];

        if (crowd->count == 1 && crowd->life != LIFE_SHORT)
                snprintf(path, sizeof(path), "%s%s", crowd->prefix, crowd->suffix);
        else
                snprintf(path, sizeof(path), "%s-%u%s", crowd->prefix,
                         crowd->life == LIFE_SHORT ? crowd->n_started : index, crowd->suffix);
        job->slot = machine_start(machine, path, crowd->model.demand);
        job->id = machine->cgroups[job->slot].id;
        /* The first jobs are out of step, so that they do not all exit at once. */
        job->ran_usec = crowd->n_started++ < crowd->count ? crowd->life_usec * index / crowd->count : 0;
        job->due_usec = 0;
        machine_set_traits(machine, job->slot, crowd->traits);

        Workload *workload = &machine->workloads[job->slot];
        uint64_t exit_delay_usec = crowd->model.exit_delay_usec ?: workload->exit_delay_usec;
        *workload = crowd->model;
        workload->running = true;
        workload->exit_delay_usec = exit_delay_usec;
        workload->heap_bytes = workload->demand.steady_bytes;
}

static void retry(const Crowd *crowd, Machine *machine, Job *job) {
        Workload *workload = &machine->workloads[job->slot];

        if (workload->demand.n_growers > 0 || workload->frozen)
                job->due_usec = machine->now_usec + RETRY_USEC;
        else if (machine->now_usec >= job->due_usec)
                workload->demand = crowd->model.demand;
}

static void direct_job(Crowd *crowd, Machine *machine, Job *job, uint64_t elapsed_usec) {
        if (job->id == 0) {
                if (machine->now_usec >= job->due_usec)
                        start_job(crowd, machine, job);
        } else if (!job_runs(job, machine)) {
                bool has_successor = crowd->life == LIFE_RESTARTS || crowd->life == LIFE_SHORT;

                job->id = 0;
                job->due_usec = has_successor ? machine->now_usec + RESTART_USEC : USEC_NEVER;
        } else if (crowd->life == LIFE_RETRIES) {
                retry(crowd, machine, job);
        } else if (crowd->life_usec != 0 && !machine->workloads[job->slot].frozen) {
                job->ran_usec += elapsed_usec;
                if (job->ran_usec >= crowd->life_usec)
                        machine_end(machine, job->slot);
        }
}

void crowd_direct(Crowd *crowd, Machine *machine) {
        for (unsigned i = 0; i < crowd->count && !crowd->is_stopped; i++)
                direct_job(crowd, machine, &crowd->jobs[i], machine->now_usec - crowd->directed_usec);
        crowd->directed_usec = machine->now_usec;
}

void crowd_stop(Crowd *crowd, Machine *machine) {
        crowd->is_stopped = true;
        for (const Job *job = crowd->jobs; job < crowd->jobs + crowd->count; job++) {
                Workload *workload = &machine->workloads[job->slot];
                Demand busy = workload->demand;

                if (!job_runs(job, machine))
                        continue;
                workload->demand = (Demand){
                        .heap_bytes = busy.steady_bytes + IDLE_HEAP_SHARE * machine->ram_bytes / crowd->count,
                        .n_steady_processes = busy.n_steady_processes,
                        .steady_bytes = busy.steady_bytes,
                        .is_bound_to_node = busy.is_bound_to_node,
                        .disk = busy.disk,
                        .cpu_pool = busy.cpu_pool,
                };
                workload->cache_bytes = 0;
                workload->holds_lock = false;
        }
}

unsigned crowd_count_running(const Crowd *crowd, const Machine *machine) {
        unsigned count = 0;

        for (unsigned i = 0; i < crowd->count; i++)
                count += job_runs(&crowd->jobs[i], machine);
        return count;
}
