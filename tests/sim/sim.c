/* SPDX-License-Identifier: MIT */
#include "tests/sim/sim.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/load.h"
#include "tests/sim/kernel/kernel.h"
#include "tests/sim/sample.h"

#define TURN_USEC 200 /* the loop is never woken twice in the same instant */
#define CALM_STALL_SHARE 0.08

static void require(bool condition, const char *what) {
        if (!condition) {
                fprintf(stderr, "Cannot %s.\n", what);
                abort();
        }
}

Config *config_from_text(const char *text) {
        char folder[256], path[300];

        /* A folder of its own, because roles/ and conf.d/ are looked for beside the file. */
        snprintf(folder, sizeof(folder), "%s/reliefd-sim.XXXXXX", getenv("TMPDIR") ?: "/tmp");
        require(mkdtemp(folder), "make a temporary folder");
        snprintf(path, sizeof(path), "%s/reliefd.ini", folder);
        FILE *file = fopen(path, "we");
        require(file && fputs(text, file) >= 0 && fclose(file) == 0, "write the configuration");

        Config *config = config_load(&(ConfigSource){ .path = path }, stderr);
        unlink(path);
        rmdir(folder);
        require(config, "load the configuration");
        return config;
}

Sim *sim_new(const Config *config) {
        Sim *sim = calloc(1, sizeof(*sim));

        require(sim, "allocate a simulation");
        sim->machine.config = config;
        sim->machine.now_usec = sim->booted_usec = MINUTES(60);
        sim->machine.ram_bytes = GIB(1);
        sim->machine.n_cpus = 2;
        sim->machine.n_disks = 1;
        for (unsigned disk = 0; disk < MACHINE_DISKS; disk++)
                sim->machine.disks[disk] = (MachineDisk){ .operations_per_sec = DISK_OPERATIONS_PER_SEC,
                                                          .bytes_per_sec = DISK_BYTES_PER_SEC,
                                                          .parallelism = 1 };
        sim->machine.has_probes = true;
        sim->actuator.delay_usec = MSEC(2);
        sim->policy = policy_new(config, 1);
        require(sim->policy, "allocate a policy");
        sim->tracer = (Tracer){ .machine = &sim->machine,
                                .policy = sim->policy,
                                .frame = &sim->frame,
                                .decisions = &sim->decisions,
                                .booted_usec = sim->booted_usec };
        return sim;
}

void sim_free(Sim *sim) {
        policy_free(sim->policy);
        free(sim);
}

static void hand_over(Sim *sim) {
        sim->overflows |= sim->decisions.overflows;
        actuator_accept(&sim->actuator, &sim->machine, &sim->decisions);
        if (sim->trace)
                trace_frame(&sim->tracer);
        if (sim->observe)
                sim->observe(sim, sim->userdata);
}

static void sample_lock_waits(Sim *sim) {
        const Machine *machine = &sim->machine;

        sim->frame.lock_waits = &sim->lock_wait;
        sim->frame.n_lock_waits = sim->n_lock_waits;
        if (!machine->lock_is_seen || machine->workloads[machine->lock_waiter].blocked_share <= 0)
                return;
        FOREACH_WORKLOAD(workload, machine)
                if (workload->holds_lock) {
                        sim->seen_lock_wait =
                                (LockWait){ machine->lock_waiter, machine_slot(machine, workload) };
                        sim->frame.lock_waits = &sim->seen_lock_wait;
                        sim->frame.n_lock_waits = 1;
                }
}

/* No more than those that did change, so that policy fails here if it overlooks the rest. */
static void list_changes(Sim *sim) {
        sim->changed = (SlotSet){ 0 };
        for (Slot slot = 0; slot < sim->machine.n_slots; slot++) {
                const Cgroup *cgroup = &sim->machine.cgroups[slot];
                Cgroup *last = &sim->last_fed[slot];

                last->sized_usec = cgroup->sized_usec;
                last->counted_usec = cgroup->counted_usec;
                // NOLINTNEXTLINE(*-memory-comparison,cert-exp42-c,cert-flp37-c): padding is copied too
                if (memcmp(last, cgroup, sizeof(*last)) != 0) {
                        memcpy(last, cgroup, sizeof(*last));
                        slot_set_add(&sim->changed, slot);
                }
        }
        sim->frame.changed = &sim->changed;
}

static void feed(Sim *sim, Sampling sampling, const Instruction *instruction) {
        Frame *frame = &sim->frame;
        Actuator *actuator = &sim->actuator;

        machine_sample(&sim->machine, sampling, frame);
        if (sampling == SAMPLE_HEADROOM && headroom_is_below(&frame->host, sim->decisions.sizing_marks))
                machine_sample(&sim->machine, SAMPLE_SIZES, frame);
        frame->fired_rules = sim->fired_rules;
        frame->fired_usec = sim->fired_rules ? sim->fired_usec : 0;
        frame->results = actuator->results;
        frame->n_results = min_u64(actuator->n_results, RESULTS_MAX);
        if (sampling == SAMPLE_FULL && sim->decisions.n_claims > 0)
                sample_lock_waits(sim);
        if (sim->decisions.wants_log_sender)
                frame->log_sender = sim->machine.log_sender;
        frame->instruction = instruction;

        if (sim->prepare)
                sim->prepare(sim, sim->userdata);
        list_changes(sim);
        policy_step(sim->policy, frame, &sim->decisions);
        hand_over(sim);

        actuator->n_results -= frame->n_results;
        memmove(actuator->results, actuator->results + frame->n_results,
                actuator->n_results * sizeof(Result));
        sim->fired_rules = 0;
        sim->asleep_until_usec = frame->now_usec + sim->lateness_usec * (5 + sim->n_frames++ * 5 % 6) / 10;
        sim->n_sizes_frames += frame->sampling == SAMPLE_SIZES;
        sim->n_full_frames += frame->sampling == SAMPLE_FULL;
        machine_forget_gone(&sim->machine);
}

void sim_boot(Sim *sim) {
        triggers_arm(&sim->triggers, &sim->machine);
        if (!sim->is_unguarded)
                feed(sim, SAMPLE_FULL, NULL);
}

static uint64_t longest_tick_usec(const Sim *sim) {
        if (sim->calm_tick_usec == 0 || sim->decisions.n_claims > 0)
                return KERNEL_TICK_USEC;
        FOREACH_WORKLOAD(workload, &sim->machine)
                if (workload_worst_stall(workload) > CALM_STALL_SHARE)
                        return KERNEL_TICK_USEC;
        return sim->calm_tick_usec;
}

static bool is_woken(const Sim *sim) {
        return sim->fired_rules & ~sim->decisions.patient_rules;
}

void sim_advance(Sim *sim) {
        Machine *machine = &sim->machine;

        if (sim->is_unguarded) {
                kernel_tick(machine, longest_tick_usec(sim));
                machine_forget_gone(machine);
                return;
        }

        bool has_news = is_woken(sim) || sim->actuator.n_results > 0;
        uint64_t wake_usec = max_u64(has_news ? 0 : sim->decisions.deadline_usec, sim->asleep_until_usec);
        uint64_t next_usec = min_u64(wake_usec, actuator_next_usec(&sim->actuator, machine));

        kernel_tick(machine, min_u64(max_u64(less_by(next_usec, machine->now_usec), TURN_USEC),
                                     longest_tick_usec(sim)));
        actuator_work(&sim->actuator, machine, &sim->decisions);
        if (!is_woken(sim))
                sim->fired_usec = machine->now_usec;
        if (!machine->triggers_are_starved)
                sim->fired_rules |= triggers_poll(&sim->triggers, machine);

        if (machine->now_usec < sim->asleep_until_usec)
                return;
        if (is_woken(sim))
                feed(sim, SAMPLE_FULL, NULL);
        else if (machine->now_usec >= sim->decisions.deadline_usec)
                feed(sim, sim->decisions.sampling, NULL);
        else if (sim->actuator.n_results > 0)
                feed(sim, SAMPLE_HEADROOM, NULL);
}

void sim_run(Sim *sim, uint64_t duration_usec) {
        for (uint64_t end_usec = sim->machine.now_usec + duration_usec; sim->machine.now_usec < end_usec;)
                sim_advance(sim);
}

void sim_instruct(Sim *sim, Instruction instruction) {
        kernel_tick(&sim->machine, TURN_USEC);
        feed(sim, SAMPLE_HEADROOM, &instruction);
}

void sim_reconfigure(Sim *sim, const Config *config) {
        machine_sample(&sim->machine, SAMPLE_HEADROOM, &sim->frame);
        policy_reconfigure(sim->policy, config, &sim->frame, &sim->decisions);
        hand_over(sim);
        if (config) {
                machine_set_config(&sim->machine, config);
                triggers_arm(&sim->triggers, &sim->machine);
        }
}
