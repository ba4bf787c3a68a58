/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/endings.h"

#include "tests/sim/processes.h"

/* Policy acts at about 20 s left. It only estimates the pace and the deficit, hence the margins. */
#define DANGER_SECONDS 45
#define SOON_SECONDS 10 /* room that growth takes in this time will not end a stall */
#define DEFICIT_MARGIN 2
#define RAM_MARGIN_SHARE 0.01
#define STALE_USEC MSEC(600)
#define ASKING_SECONDS 10 /* with this much left, there is time for SIGTERM */
#define REAL_STALL_SHARE 0.08

static bool is_in_danger(const Machine *machine) {
        return machine_headroom_bytes(machine) <= waking_headroom_bytes(machine, ACTION_KILL) &&
               true_seconds_left(machine) < DANGER_SECONDS;
}

/* With prevention, memory is also short once little is left beside the cache that the service really uses. */
static bool is_short_beside_claim(const Referee *referee) {
        const Workload *service = scenario_service(referee->scenario);

        return service && service->our_low_bytes > 0 &&
               machine_headroom_bytes(referee->machine) - service->demand.file_bytes <=
                       waking_headroom_bytes(referee->machine, ACTION_KILL);
}

/* A stall under our own memory.high does not count. */
static bool somebody_stalls_for_memory(const Referee *referee) {
        const Workload *service = scenario_service(referee->scenario);

        FOREACH_WORKLOAD(workload, referee->machine) {
                const double *stalls = workload->stall_share;

                if (workload == service
                            ? greater(stalls[RESOURCE_MEMORY], stalls[RESOURCE_IO]) > REAL_STALL_SHARE
                            : workload->our_caps.memory_bytes == 0 && stalls[RESOURCE_MEMORY] > 0.25)
                        return true_missing_bytes(referee) +
                                       SOON_SECONDS * true_growth_bytes_per_sec(referee->machine) >
                               0;
        }
        return false;
}

void note_memory_shortage(Referee *referee) {
        if (is_in_danger(referee->machine) || is_short_beside_claim(referee) ||
            somebody_stalls_for_memory(referee))
                referee->memory_short_usec = referee->machine->now_usec;
}

/* More than this much is not needed, by any fair estimate. */
static double most_needed_bytes(const Referee *referee) {
        const Machine *machine = referee->machine;
        double below_threshold_bytes =
                waking_headroom_bytes(machine, ACTION_KILL) - machine_headroom_bytes(machine);

        return DEFICIT_MARGIN * greater(greater(true_missing_bytes(referee), below_threshold_bytes), 0) +
               DANGER_SECONDS * true_growth_bytes_per_sec(machine) + RAM_MARGIN_SHARE * machine->ram_bytes;
}

static bool was_tried(const Referee *referee, ActionType type, const Deed *before, bool on_same_target) {
        for (const Deed *deed = referee->sim->actuator.deeds; deed < before; deed++)
                if (deed->type == type && (!on_same_target || deed->cgroup_id == before->cgroup_id))
                        return true;
        return false;
}

static bool is_being_ended(const Referee *referee, const Deed *deed) {
        return is_ending(deed->type) && deed->settled_usec == 0 &&
               machine_has(referee->machine, deed->slot, deed->cgroup_id);
}

/* Returns false if the deed only presses an earlier request. Else adds up what is on its way back. */
static bool is_new_ending(const Referee *referee, const Deed *ending, double *ret_pending_bytes) {
        const Actuator *actuator = &referee->sim->actuator;

        *ret_pending_bytes = 0;
        for (const Deed *deed = actuator->deeds + actuator->first_unsettled; deed < ending; deed++) {
                const Workload *workload = &referee->machine->workloads[deed->slot];

                if (!is_being_ended(referee, deed))
                        continue;
                if (deed->cgroup_id == ending->cgroup_id)
                        return false;
                /* A request that is not heeded in time frees nothing. */
                if (deed->type == ACTION_KILL || deed->asked_usec == ending->asked_usec)
                        *ret_pending_bytes += workload->heap_bytes;
        }
        return true;
}

/* A job that is starting cannot be told from a leak. */
static bool is_growing(const Referee *referee, const Deed *deed) {
        return referee->machine->workloads[deed->slot].grown_bytes_per_sec > 0;
}

/* Named work may go in place of a steady workload that nobody named, if its memory is enough. */
static bool may_stand_in(const Referee *referee, const Deed *deed) {
        const Trouble *first = &referee->scenario->troubles[0];

        return first->kind == TROUBLE_PLATEAU && first->place != PLACE_BATCH &&
               true_growth_bytes_per_sec(referee->machine) == 0 &&
               path_is_batch(referee->machine->paths[deed->slot]) &&
               referee->machine->workloads[deed->slot].heap_bytes >=
                       true_missing_bytes(referee) / DEFICIT_MARGIN;
}

static void judge_login(Referee *referee, const Deed *deed, const Workload *login) {
        bool ends_one = deed->scope == SCOPE_LARGEST ||
                        (deed->scope == SCOPE_AUTO &&
                         2 * workload_largest_process_bytes(login) > login->heap_bytes + login->swap_bytes);

        check(referee, PROPERTY_ENDING_NEEDED,
              login->demand.n_growers > 0 && (deed->ends_growers || ends_one),
              "ended processes of a login that did not grow");
        if (deed->ends_growers)
                check(referee, PROPERTY_ENDING_NEEDED,
                      workload_count_growers_holding(login, deed->amount_bytes) <=
                              workload_count_growers_holding(login, most_needed_bytes(referee)),
                      "ended more of a login's growers than it took");
}

static void judge_need(Referee *referee, const Deed *deed, const Trouble *trouble, double pending_bytes) {
        const Machine *machine = referee->machine;
        const char *path = machine->paths[deed->slot];

        check(referee, PROPERTY_ENDING_NEEDED,
              machine->now_usec - referee->memory_short_usec <= STALE_USEC + referee->sim->lateness_usec,
              "ended %s while memory was not short", path);
        check(referee, PROPERTY_ENDING_NEEDED,
              (trouble && trouble_resource(trouble) == RESOURCE_MEMORY) || is_growing(referee, deed) ||
                      may_stand_in(referee, deed),
              "ended %s, which had not taken the memory", path);
        check(referee, PROPERTY_ENDING_NEEDED, pending_bytes <= most_needed_bytes(referee),
              "ended %s, though those before it were enough", path);
        if (trouble && trouble->place == PLACE_LOGIN)
                judge_login(referee, deed, &machine->workloads[deed->slot]);
}

static void judge_gentleness(Referee *referee, const Deed *deed, const Trouble *trouble, unsigned types) {
        const Machine *machine = referee->machine;
        bool has_time =
                referee->scenario->stock == STOCK_HOST &&
                true_seconds_left(machine) > ASKING_SECONDS + 2.0 * referee->sim->lateness_usec / SEC(1);

        /* Only memory that it has taken for good is a reason to end it. */
        if (!trouble_takes_memory(trouble) && !is_growing(referee, deed) && !referee->scenario->has_faults)
                check(referee, PROPERTY_GENTLEST_STEP, !(types & (BIT(ACTION_THROTTLE) | BIT(ACTION_FREEZE))),
                      "ended a job that a hold would have tamed");
        if ((types & BIT(ACTION_THROTTLE)) && !machine->swap_is_on_disk && has_time &&
            machine_swap_free_bytes(machine) >
                    trouble->crowd.count * machine->workloads[deed->slot].heap_bytes)
                check(referee, PROPERTY_GENTLEST_STEP, was_tried(referee, ACTION_THROTTLE, deed, false),
                      "ended a job that could have been pushed into swap");
        if (deed->type == ACTION_KILL && (types & BIT(ACTION_TERMINATE)) && has_time)
                check(referee, PROPERTY_GENTLEST_STEP, was_tried(referee, ACTION_TERMINATE, deed, true),
                      "killed without asking, with time to spare");
}

void judge_endings(Referee *referee) {
        const Decisions *decisions = &referee->sim->decisions;

        for (const Order *order = decisions->orders; order < decisions->orders + decisions->n_orders;
             order++) {
                if (is_trim(order))
                        continue;
                const Deed *deed = actuator_find(&referee->sim->actuator, order->token);
                const Trouble *trouble = trouble_of(referee, deed->slot);
                const Rule *rule = rule_of_name(referee->machine->config, order->context.rule);
                double pending_bytes;

                if (!is_ending(deed->type) || !is_new_ending(referee, deed, &pending_bytes))
                        continue;
                referee->n_ended++;
                referee->fates[trouble ? trouble->crowd.model.label : 0].n_ended++;
                judge_need(referee, deed, trouble, pending_bytes);
                if (trouble && rule)
                        judge_gentleness(referee, deed, trouble, usable_types(referee, rule, trouble));
        }
}
