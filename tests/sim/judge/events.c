/* SPDX-License-Identifier: MIT */
#include "tests/sim/judge/events.h"

#define NOTICE_USEC SEC(1) /* a younger stall may not show in the rates yet */
#define RELAPSE_USEC MINUTES(1)
#define TOLD_PER_INCIDENT 12
#define TOLD_PER_MINUTE 6 /* a freeze has to be lifted now and then, to see whether it is still needed */

void note_stalls(EventJudge *judge, const Referee *referee) {
        const Machine *machine = referee->machine;

        for (unsigned r = 0; r < machine->config->n_rules; r++)
                if (!service_breaches(referee, &machine->config->rules[r], WELL_OVER))
                        judge->stalled_usec[r] = 0;
                else if (judge->stalled_usec[r] == 0)
                        judge->stalled_usec[r] = machine->now_usec;
}

static void judge_easing(EventJudge *judge, Referee *referee, const Event *event, const Rule *rule) {
        CauseRecord *record = &judge->causes[event->cause];
        uint64_t now_usec = referee->machine->now_usec;
        uint64_t stalled_usec = judge->stalled_usec[rule - referee->machine->config->rules];

        /* A write limit may have to rise during a stall, for the journal's sake; a cache refills by itself.
         */
        if (event->cause != RESOURCE_MEMORY &&
            event->cause == trouble_resource(&referee->scenario->troubles[0]) &&
            referee->scenario->troubles[0].kind != TROUBLE_WRITE_FLOOD)
                check(referee, PROPERTY_NO_FLAPPING,
                      stalled_usec == 0 ||
                              now_usec - stalled_usec < NOTICE_USEC + referee->sim->lateness_usec,
                      "eased in the middle of the stall");
        if (event->type != EVENT_RELEASED)
                return;
        check(referee, PROPERTY_NO_FLAPPING, now_usec - record->stepped_usec >= rule->release_after_usec,
              "released before release-after");
        if (record->has_relapsed && !referee->scenario->has_stopped)
                check(referee, PROPERTY_NO_FLAPPING,
                      now_usec - record->stepped_usec >= 2 * rule->release_after_usec,
                      "a relapse did not lengthen the hold");
        record->released_usec = now_usec;
}

static void note_step(CauseRecord *record, const Referee *referee, const Event *event) {
        const Deed *deed = actuator_find(&referee->sim->actuator, event->result.token);

        if (!deed || is_ending(deed->type) || deed->asked_usec < record->stepped_usec)
                return;
        if (record->released_usec != 0)
                record->has_relapsed = less_by(deed->asked_usec, record->released_usec) < RELAPSE_USEC;
        record->released_usec = 0;
        record->stepped_usec = deed->asked_usec;
}

static bool gives_up_step(const Event *event) {
        return event->reason == REASON_NO_EFFECT || event->reason == REASON_BACKFIRED ||
               event->reason == REASON_MADE_WORSE || event->reason == REASON_NO_BITE;
}

static void judge_event(EventJudge *judge, Referee *referee, const Event *event) {
        const Scenario *scenario = referee->scenario;
        const Rule *rule = rule_of_name(referee->machine->config, event->rule);
        bool is_release = event->type == EVENT_RELEASED;

        if (gives_up_step(event))
                referee->undone_usec = referee->machine->now_usec;
        if (event->type == EVENT_INCIDENT)
                judge->causes[event->cause].n_incidents++;
        /* Jobs that take turns are frozen and thawed one by one, by design. */
        bool is_turn = rule && rule->pick == PICK_NEWEST && event->has_action;
        if (!event->is_minor && !is_turn && !(event->type == EVENT_ACTION && is_ending(event->action)))
                judge->n_told++;
        if (is_release && event->reason == REASON_HOLD_LIMIT) {
                referee->hold_has_lapsed = true;
                check(referee, PROPERTY_HOLDS_END,
                      sim_uptime_usec(referee->sim) < scenario->stop_usec + MINUTES(2) ||
                              scenario->stop_usec > MINUTES(5) || machine_dirty_bytes(referee->machine) > 0,
                      "only hold-limit ended a hold");
        }

        /* With several troubles, a stall cannot be laid at the door of one hold. */
        if (!rule || rule->pick == PICK_NEWEST || count_troubles_with_culprits(scenario) != 1)
                return;
        if (event->type == EVENT_ACTION && event->reason == REASON_OK && !event->is_minor)
                note_step(&judge->causes[event->cause], referee, event);
        else if ((is_release && event->reason == REASON_CALM) || event->reason == REASON_EASED)
                judge_easing(judge, referee, event, rule);
}

void judge_events(EventJudge *judge, Referee *referee) {
        for (unsigned i = 0; i < referee->sim->decisions.n_events; i++)
                judge_event(judge, referee, &referee->sim->decisions.events[i]);
}

void judge_telling(const EventJudge *judge, Referee *referee) {
        const Scenario *scenario = referee->scenario;
        const Trouble *trouble = &scenario->troubles[0];

        if (scenario->n_troubles != 1 || !trouble_has_culprits(trouble))
                return;
        /* An ending may end a shortage, which then comes again. So may a hold on memory that grows. */
        unsigned n_shortages = 1 + referee->hold_has_lapsed;
        if (trouble_takes_memory(trouble))
                n_shortages += referee->fates[1].was_held +
                               (trouble->crowd.count > 1 || trouble->crowd.life != LIFE_ONCE ||
                                                trouble->place == PLACE_LOGIN
                                        ? referee->n_ended + referee->machine->n_oom_kills
                                        : 0);
        unsigned n_incidents = judge->causes[trouble_resource(trouble)].n_incidents;
        check(referee, PROPERTY_ONE_INCIDENT, n_incidents <= n_shortages,
              "opened %u incidents for %u shortages", n_incidents, n_shortages);

        unsigned n_minutes = min_u64(sim_uptime_usec(referee->sim) / MINUTES(1), 5);
        unsigned most = TOLD_PER_INCIDENT * max_u64(min_u64(n_incidents, n_shortages), 1) +
                        TOLD_PER_MINUTE * n_minutes;
        check(referee, PROPERTY_ONE_INCIDENT, judge->n_told <= most,
              "told %u events apart from endings, not %u at most", judge->n_told, most);
}
