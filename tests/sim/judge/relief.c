/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/relief.h"

#define RELIEF_USEC SEC(15)    /* of unbroken stall, beyond the rule's "for" */
#define LATE_SAMPLES_ALLOWED 6 /* and this many late samples */
#define STALLED_SHARE_MAX 0.2  /* of the trouble's time, beyond that */
#define RELAPSE_PERIOD_USEC SEC(15)
#define CALM_USEC MSEC(500) /* after which a stall is a new one */
#define BLOCKED_SHARE 0.8
#define REFILL_SHARE 0.1 /* of what the disk can read */

static uint64_t patience_usec(const Scenario *scenario) {
        return RELIEF_USEC * max_u64(count_troubles_with_culprits(scenario), 1) +
               LATE_SAMPLES_ALLOWED * scenario->lateness_usec;
}

static bool can_all_be_ended(const Referee *referee, const Trouble *trouble) {
        unsigned limit = least_kill_limit(referee->machine->config);

        return trouble->crowd.life == LIFE_ONCE ? trouble->crowd.count <= limit
                                                : referee->n_ended < limit && trouble->crowd.count == 1;
}

static bool rule_has_cure(const Referee *referee, const Rule *rule, const Trouble *trouble) {
        const Scenario *scenario = referee->scenario;
        unsigned types = usable_types(referee, rule, trouble);

        if (trouble->place != PLACE_BATCH || trouble->crowd.model.holds_lock ||
            !(rule->causes & BIT(trouble_resource(trouble))))
                return false;
        if (trouble_takes_memory(trouble))
                return (types & BIT(ACTION_KILL)) && can_all_be_ended(referee, trouble);
        /* Only their parent can hold jobs that have new names, or the backlog of one that has exited. */
        if (scenario->batch_is_mixed &&
            (trouble->crowd.life == LIFE_SHORT ||
             (trouble->crowd.life == LIFE_RESTARTS && trouble->kind == TROUBLE_WRITE_FLOOD)))
                return false;
        if (trouble->crowd.life != LIFE_ONCE &&
            (scenario->lateness_usec > 0 || !trouble_obeys_throttle(referee, trouble)))
                return false;
        /* A freeze does not stop the write-back of what is dirty already. */
        if (!trouble_obeys_throttle(referee, trouble))
                return trouble->kind == TROUBLE_REALTIME && (types & BIT(ACTION_FREEZE));
        return types & BIT(ACTION_THROTTLE);
}

static bool has_cure(const Referee *referee, const Trouble *trouble) {
        const Config *config = referee->machine->config;
        uint32_t watched_by = referee->machine->cgroups[referee->scenario->service].membership.watched_by;

        for (unsigned r = 0; r < config->n_rules; r++)
                if ((watched_by & BIT(r)) && rule_has_cure(referee, &config->rules[r], trouble))
                        return true;
        return false;
}

/* Memory and the disk stall the service in the same counters. */
static bool is_hidden_by_another(const Referee *referee, const Trouble *trouble) {
        FOREACH_TROUBLE(other, referee->scenario)
                if (other != trouble && trouble_has_culprits(other) &&
                    trouble_resource(trouble) != RESOURCE_CPU && trouble_resource(other) != RESOURCE_CPU &&
                    !has_cure(referee, other))
                        return true;
        return false;
}

static void judge_lasting_stall(StallRecord *record, Referee *referee, const Trouble *trouble,
                                const Rule *rule) {
        const Scenario *scenario = referee->scenario;
        uint64_t duration_usec = sim_uptime_usec(referee->sim) - trouble->start_usec;

        check(referee, PROPERTY_RELIEVED,
              record->total_usec <
                      rule->for_usec + patience_usec(scenario) + STALLED_SHARE_MAX * duration_usec,
              "the service stalled for %.0f s of %.0f, though rule %s had the cure",
              (double)record->total_usec / SEC(1), (double)duration_usec / SEC(1), rule->name);
        if (trouble->crowd.life == LIFE_ONCE && count_troubles_with_culprits(scenario) == 1)
                check(referee, PROPERTY_NO_FLAPPING,
                      record->n_relapses <= 4 + duration_usec / RELAPSE_PERIOD_USEC,
                      "the stall came %u times", record->n_relapses);
}

static void judge_trouble(StallRecord *record, Referee *referee, const Trouble *trouble, bool is_refilling,
                          uint64_t tick_usec) {
        const Config *config = referee->machine->config;
        Resource resource = trouble_resource(trouble);
        unsigned resources =
                resource == RESOURCE_MEMORY ? BIT(RESOURCE_MEMORY) | BIT(RESOURCE_IO) : BIT(resource);
        const Rule *breached = NULL;
        bool is_its_doing =
                resource == RESOURCE_CPU ||
                (!is_refilling && !is_hidden_by_another(referee, trouble) &&
                 (resource == RESOURCE_MEMORY) == (referee->memory_short_usec == referee->machine->now_usec &&
                                                   true_missing_bytes(referee) > 0));

        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *rule = &config->rules[r];

                if (!is_its_doing || !service_is_worth_an_ending(referee, rule, resources, WELL_OVER) ||
                    !rule_has_cure(referee, rule, trouble)) {
                        record->unbroken_usec[r] = 0;
                        continue;
                }
                breached = rule;
                record->unbroken_usec[r] += tick_usec;
                check(referee, PROPERTY_RELIEVED,
                      record->unbroken_usec[r] < rule->for_usec + patience_usec(referee->scenario),
                      "the service stayed stalled, though rule %s had the cure", rule->name);
        }
        if (!breached) {
                record->calm_usec += tick_usec;
                return;
        }
        record->n_relapses += record->calm_usec >= CALM_USEC;
        record->calm_usec = 0;
        record->total_usec += tick_usec;
        if (resource != RESOURCE_MEMORY)
                judge_lasting_stall(record, referee, trouble, breached);
}

/* Between the last resort's threshold and the reserve, there must be time for a sample and a step. */
static bool leak_can_be_caught(const Referee *referee, const Trouble *trouble) {
        const Scenario *scenario = referee->scenario;
        const Machine *machine = referee->machine;
        double margin_usec = (waking_headroom_bytes(machine, ACTION_KILL) - machine->reserve_bytes) /
                             (trouble->crowd.count * trouble->crowd.model.demand.growth_bytes_per_sec) *
                             SEC(1);
        uint64_t needed_usec =
                MSEC(30) + 2 * scenario->sim->actuator.delay_usec + 3 * scenario->lateness_usec;

        if (trouble->place == PLACE_LOGIN)
                return margin_usec > (double)(needed_usec + SEC(1)) &&
                       referee->n_ended < least_kill_limit(machine->config);
        /* A crowd, or what may not be ended, takes a second step. */
        if (!can_all_be_ended(referee, trouble) || !(scenario->allowed_types & BIT(ACTION_KILL)))
                needed_usec = 2 * needed_usec + MSEC(100);
        return trouble->place <= PLACE_UNLISTED && margin_usec > (double)needed_usec;
}

static bool service_is_refilling(ReliefJudge *judge, const Referee *referee, const Workload *service,
                                 uint64_t tick_usec) {
        const MachineDisk *disk = &referee->machine->disks[service->demand.disk];
        double grown_bytes = service->cache_bytes - judge->cache_bytes;

        judge->cache_bytes = service->cache_bytes;
        return grown_bytes >= REFILL_SHARE * disk_capacity(disk, DISK_OPERATION_BYTES) *
                                      DISK_OPERATION_BYTES * tick_usec / SEC(1);
}

static void judge_harm(ReliefJudge *judge, Referee *referee, const Workload *service, uint64_t tick_usec) {
        const Scenario *scenario = referee->scenario;

        judge->blocked_usec = service->blocked_share > BLOCKED_SHARE ? judge->blocked_usec + tick_usec : 0;
        if (service->blocked_share > 0)
                check(referee, PROPERTY_HARM_UNDONE, judge->blocked_usec < patience_usec(scenario),
                      "a hold kept the service waiting for a lock or the journal");
        if (scenario->troubles[0].kind != TROUBLE_OWN || referee->sim->decisions.n_claims == 0)
                return;
        judge->needless_usec += tick_usec;
        check(referee, PROPERTY_CALM_LEFT_ALONE, judge->needless_usec < patience_usec(scenario),
              "kept a trial throttle that did nothing");
}

void judge_relief(ReliefJudge *judge, Referee *referee, uint64_t tick_usec) {
        const Scenario *scenario = referee->scenario;
        const Workload *service = scenario_service(scenario);
        const Trouble *first = &scenario->troubles[0];

        if (scenario->has_stopped)
                return;
        if (service)
                judge_harm(judge, referee, service, tick_usec);
        if (scenario->has_faults || referee->hold_has_lapsed)
                return;
        if (first->kind == TROUBLE_LEAK && first->has_started && scenario->stock == STOCK_HOST &&
            first->place != PLACE_SERVICE && leak_can_be_caught(referee, first))
                check(referee, PROPERTY_RELIEVED, referee->machine->n_oom_kills == 0,
                      "the kernel's OOM killer ran");
        if (!service)
                return;

        /* With the culprits tamed, a cache still takes as long to come back as the disk needs. */
        bool is_refilling = service_is_refilling(judge, referee, service, tick_usec);
        FOREACH_TROUBLE(trouble, scenario)
                if (trouble->has_started && trouble_has_culprits(trouble))
                        judge_trouble(&judge->stalls[trouble - scenario->troubles], referee, trouble,
                                      is_refilling, tick_usec);
}
