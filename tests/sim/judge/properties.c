/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/properties.h"

#include <stdio.h>
#include <string.h>

#include "tests/sim/draw/host.h"
#include "tests/sim/draw/troubles.h"
#include "tests/sim/judge/endings.h"
#include "tests/sim/judge/events.h"
#include "tests/sim/judge/relief.h"
#include "tests/sim/judge/steps.h"
#include "tests/sim/meter.h"

#define WIND_DOWN_USEC MINUTES(5) /* half the default hold-limit, which must not be what ends the holds */
#define AFTERMATH_USEC SEC(20)    /* in which bad seconds still count */
#define BAD_SECONDS_SLACK 2
#define SCALED_EVERY 2 /* of the seeds whose host can be scaled */

const char *const property_names[PROPERTY_COUNT] = {
        "never-touched", "right-culprit", "gentlest-step",   "ending-needed",      "one-step-at-a-time",
        "no-flapping",   "holds-end",     "calm-left-alone", "healthy-left-alone", "relieved",
        "harm-undone",   "never-worse",   "same-at-scale",   "one-incident",
};

typedef struct Run {
        Referee referee;
        StepJudge steps;
        EventJudge events;
        ReliefJudge relief;
        unsigned n_deeds_seen;
        Meter meter;
        bool service_lives;
} Run;

static void observe(Sim *sim, void *userdata) {
        Run *run = userdata;

        judge_events(&run->events, &run->referee);
        judge_steps(&run->steps, &run->referee, run->n_deeds_seen);
        judge_endings(&run->referee);
        run->n_deeds_seen = sim->actuator.n_deeds;
}

static bool is_at_rest(const Sim *sim) {
        for (unsigned r = 0; r < sim->machine.config->n_rules; r++)
                if (policy_rule_state(sim->policy, r) != INCIDENT_IDLE)
                        return false;
        return sim->decisions.n_claims == 0 && sim->decisions.n_undos == 0;
}

static void advance(Run *run, Scenario *scenario) {
        Sim *sim = scenario->sim;
        uint64_t before_usec = sim->machine.now_usec;

        scenario_direct(scenario);
        sim_advance(sim);
        if (sim_uptime_usec(sim) <= scenario->stop_usec + AFTERMATH_USEC)
                meter_read(&run->meter, &sim->machine);
        if (sim->is_unguarded)
                return;
        note_memory_shortage(&run->referee);
        note_stalls(&run->events, &run->referee);
        judge_relief(&run->relief, &run->referee, sim->machine.now_usec - before_usec);
}

static void before_frame(Sim *sim, void *userdata) {
        Run *run = userdata;

        (void)sim;
        note_memory_shortage(&run->referee);
}

static void play(Run *run, Scenario *scenario) {
        Sim *sim = scenario->sim;

        *run = (Run){ .referee = { .scenario = scenario, .sim = sim, .machine = &sim->machine },
                      .meter = meter_new(&sim->machine, scenario->service) };
        sim->prepare = before_frame;
        sim->observe = observe;
        sim->userdata = run;
        sim_boot(sim);
        while (sim_uptime_usec(sim) < scenario->stop_usec + AFTERMATH_USEC)
                advance(run, scenario);
        run->service_lives = meter_workload_lives(&run->meter, &sim->machine);
}

/* A backlog is part of the trouble for as long as hold-limit allows. A full host stays full. */
static void wind_down(Run *run, Scenario *scenario) {
        Sim *sim = scenario->sim;
        uint64_t end_usec = scenario->stop_usec + WIND_DOWN_USEC;

        if (scenario->troubles[0].kind == TROUBLE_FULL)
                return;
        while (!is_at_rest(sim) &&
               sim_uptime_usec(sim) < min_u64(end_usec, scenario->stop_usec + MINUTES(20))) {
                advance(run, scenario);
                if (machine_dirty_bytes(&sim->machine) > 0)
                        end_usec = sim_uptime_usec(sim) + WIND_DOWN_USEC;
        }
        if (sim->actuator.n_deeds > 0 || !is_at_rest(sim))
                check(&run->referee, PROPERTY_HOLDS_END, is_at_rest(sim), "%s outlived the trouble",
                      sim->decisions.n_claims > 0 ? "a hold" : "an incident");
}

/* Where policy may not end a leak, it holds it still. That saves the service from the kernel's choice of
 * victim, but leaves it short of cache for longer. */
static bool holds_what_kernel_would_end(const Referee *referee) {
        const Scenario *scenario = referee->scenario;
        const Trouble *first = &scenario->troubles[0];

        return first->kind == TROUBLE_LEAK &&
               (scenario->has_faults || referee->n_ended >= least_kill_limit(referee->machine->config) ||
                (first->place == PLACE_BATCH && !(scenario->allowed_types & BIT(ACTION_KILL))));
}

/* A leak that starts again sooner, because it was ended sooner, may fit in one more round. */
static unsigned slack_seconds(const Scenario *scenario, const Run *rival) {
        const Trouble *first = &scenario->troubles[0];
        bool comes_back = first->kind == TROUBLE_LEAK && first->crowd.life != LIFE_ONCE;

        return BAD_SECONDS_SLACK + (comes_back ? rival->meter.bad_seconds / 10 : 0);
}

/* Between a leak and late samples it is a race, which the least difference decides. */
static bool is_race(const Scenario *scenario) {
        return scenario->lateness_usec > 0 && scenario->troubles[0].kind == TROUBLE_LEAK;
}

static void compare_with_no_daemon(Run *run, uint64_t seed) {
        Scenario scenario = scenario_new(seed);
        Run rival;

        scenario.sim->is_unguarded = true;
        play(&rival, &scenario);
        if (run->referee.sim->trace)
                printf("Bad seconds: %u; with no daemon, %u.\n", run->meter.bad_seconds,
                       rival.meter.bad_seconds);
        check(&run->referee, PROPERTY_NEVER_WORSE, run->service_lives || !rival.service_lives,
              "the service died, and lives with no daemon");
        if (!holds_what_kernel_would_end(&run->referee))
                check(&run->referee, PROPERTY_NEVER_WORSE,
                      run->meter.bad_seconds <= rival.meter.bad_seconds + slack_seconds(&scenario, &rival),
                      "%u bad seconds, and %u with no daemon", run->meter.bad_seconds,
                      rival.meter.bad_seconds);
        scenario_free(&scenario);
}

static const char *fate_name(Fate fate) {
        return fate.n_ended > 0 ? "ended" : fate.was_held ? "held" : "left alone";
}

static bool was_relieved(const Run *run) {
        return run->service_lives && !(run->referee.judgement.broken & BIT(PROPERTY_RELIEVED));
}

static void compare_at_scale(Run *run, uint64_t seed) {
        Scenario scenario = scenario_new_scaled(seed, SCALE_MAX);
        Run large;

        scenario.sim->trace = run->referee.sim->trace;
        if (scenario.sim->trace) {
                printf("\nThe same, %d times as large: ", SCALE_MAX);
                scenario_print(&scenario);
        }
        play(&large, &scenario);
        for (unsigned label = 0; label <= scenario.n_troubles; label++) {
                Fate ours = run->referee.fates[label], theirs = large.referee.fates[label];
                const char *who =
                        label == 0 ? "bystanders" : trouble_names[scenario.troubles[label - 1].kind];
                unsigned most = max_u64(ours.n_ended, theirs.n_ended);

                check(&run->referee, PROPERTY_SAME_AT_SCALE, strcmp(fate_name(ours), fate_name(theirs)) == 0,
                      "%s: %s, but %s on the larger host", who, fate_name(ours), fate_name(theirs));
                check(&run->referee, PROPERTY_SAME_AT_SCALE,
                      most - min_u64(ours.n_ended, theirs.n_ended) <= 1 + most / 4,
                      "%s: %u ended, but %u on the larger host", who, ours.n_ended, theirs.n_ended);
        }
        check(&run->referee, PROPERTY_SAME_AT_SCALE, was_relieved(run) == was_relieved(&large),
              "relieved only on the %s host", was_relieved(run) ? "smaller" : "larger");
        scenario_free(&scenario);
}

Judgement play_and_judge(Scenario *scenario, uint64_t seed) {
        Run run;

        play(&run, scenario);
        if (scenario->sim->actuator.n_deeds > 0)
                compare_with_no_daemon(&run, seed);
        wind_down(&run, scenario);
        /* Prevention can end a stall for a while, with no step; and only on a disk that is slow enough to
         * queue. */
        bool prevents = scenario->sim->machine.config->prevents != 0;
        if (!prevents)
                judge_telling(&run.events, &run.referee);
        if (count_troubles_with_culprits(scenario) == 0)
                run.referee.judgement.tested |= scenario->troubles[0].kind == TROUBLE_OWN
                                                        ? BIT(PROPERTY_CALM_LEFT_ALONE)
                                                        : BIT(PROPERTY_HEALTHY_LEFT_ALONE);
        if (!prevents && scenario->can_be_scaled && !is_race(scenario) && seed % SCALED_EVERY == 0)
                compare_at_scale(&run, seed);
        scenario->sim->prepare = scenario->sim->observe = NULL;
        scenario->sim->userdata = NULL;
        return run.referee.judgement;
}
