/* SPDX-License-Identifier: MIT */
#include "tests/unit/policy/stage.h"

#include <stdio.h>
#include <string.h>

#define CALM_USEC SEC(5) /* before the trouble, so that policy can know the service's usual pace */
#define NAMED_MAX 256

static struct {
        bool is_booted;
        void (*record)(Sim *sim, void *userdata); /* the fixture's */
        Crowd crowds[3];
        unsigned n_crowds;
        Played played;
        char stepped_paths[DEEDS_MAX][MACHINE_PATH_MAX]; /* slots are reused */
        unsigned n_deeds;
        char named_paths[NAMED_MAX][CGROUP_PATH_MAX];
        unsigned n_named;
        uint64_t named_nodes;
} current;

static void note_event(const Event *event) {
        if (event->is_minor)
                return;
        current.played.n_entries += !(event->type == EVENT_ACTION && is_ending(event->action));
        current.named_nodes |= event->numa_nodes;
        if (current.n_named < NAMED_MAX && !was_named(event->target))
                snprintf(current.named_paths[current.n_named++], CGROUP_PATH_MAX, "%s", event->target);
}

static void observe(Sim *observed, void *userdata) {
        current.record(observed, userdata);
        for (unsigned i = 0; i < observed->decisions.n_events; i++)
                note_event(&observed->decisions.events[i]);
        for (; current.n_deeds < observed->actuator.n_deeds; current.n_deeds++)
                snprintf(current.stepped_paths[current.n_deeds], MACHINE_PATH_MAX, "%s",
                         observed->machine.paths[observed->actuator.deeds[current.n_deeds].slot]);
}

int tear_down_stage(void **state) {
        if (current.is_booted)
                shut_down(state);
        current.is_booted = false;
        current.n_crowds = current.n_deeds = current.n_named = 0;
        current.named_nodes = 0;
        current.played = (Played){ 0 };
        return 0;
}

static Played play(Stage stage, bool is_unguarded) {
        tear_down_stage(NULL);
        boot(stage.ini ?: "");
        current.is_booted = true;
        current.record = sim->observe;
        sim->observe = observe;
        sim->is_unguarded = is_unguarded;
        web->demand.is_synchronous = true;
        run(CALM_USEC);
        stage.set_up();
        triggers_arm(&sim->triggers, &sim->machine);

        Machine *machine = &sim->machine;
        Meter meter = meter_new(machine, slot_of(web));
        for (uint64_t end_usec = machine->now_usec + stage.duration_usec; machine->now_usec < end_usec;) {
                uint64_t before_usec = machine->now_usec;

                for (unsigned i = 0; i < current.n_crowds; i++)
                        crowd_direct(&current.crowds[i], machine);
                sim_advance(sim);
                meter_read(&meter, machine);
                current.played.blocked_seconds +=
                        web->blocked_share * (double)(machine->now_usec - before_usec) / SEC(1);
        }
        current.played.bad_seconds = meter.bad_seconds;
        current.played.web_lives = meter_workload_lives(&meter, machine);
        return current.played;
}

Played play_unguarded(Stage stage) {
        return play(stage, true);
}

Played play_guarded(Stage stage) {
        return play(stage, false);
}

Crowd *add_crowd(Crowd crowd) {
        assert_true(current.n_crowds < ELEMENTSOF(current.crowds));
        crowd.suffix = crowd.suffix ?: ".service";
        current.crowds[current.n_crowds] = crowd;
        return &current.crowds[current.n_crowds++];
}

Workload *start_settled(const char *path, Demand demand) {
        Workload *workload = start(path, demand);

        machine_warm_up(&sim->machine, slot_of(workload));
        return workload;
}

Workload *running_at(const char *path) {
        FOREACH_WORKLOAD(workload, &sim->machine)
                if (strcmp(sim->machine.paths[slot_of(workload)], path) == 0)
                        return workload;
        return NULL;
}

unsigned count_steps(unsigned types, const char *path) {
        unsigned count = 0;

        for (unsigned i = 0; i < current.n_deeds; i++)
                count += (types & BIT(sim->actuator.deeds[i].type)) &&
                         path_is_within(current.stepped_paths[i], path);
        return count;
}

bool was_named(const char *path) {
        for (unsigned i = 0; i < current.n_named; i++)
                if (strcmp(current.named_paths[i], path) == 0)
                        return true;
        return false;
}

uint64_t named_nodes(void) {
        return current.named_nodes;
}
