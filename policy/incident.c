/* SPDX-License-Identifier: MIT */
#include "policy/incident.h"

#include <stdio.h>
#include <string.h>

#include "policy/finding.h"
#include "policy/hold.h"
#include "policy/ladder.h"
#include "policy/release.h"
#include "policy/step.h"

/* A first impression may be wrong. What leads to no action is told only once it has lasted. */
#define SETTLE_USEC MSEC(1500)

/* Evidence that was at hand, and just short of confirming the first trigger, should not wait a whole tick. */
#define CLOSE_LOOK_USEC MSEC(100)
#define CLOSE_LOOK_TICK_USEC MSEC(20)

/* The same dismissal is told again only after it has not applied for this long. */
#define DISMISSAL_QUIET_USEC MINUTES(10)

const char *const incident_state_names[INCIDENT_STATE_COUNT] = {
        "idle", "suspected", "watching", "acting", "verifying", "holding", "easing",
};

uint64_t incident_tick_usec(const Policy *policy, const Incident *incident) {
        if (incident->state == INCIDENT_SUSPECTED && incident->short_since_usec == 0 &&
            policy->counted_usec < incident->opened_usec + CLOSE_LOOK_USEC && rates_are_ready(&policy->rates))
                return CLOSE_LOOK_TICK_USEC;
        switch (incident->state) {
        case INCIDENT_IDLE:
                return USEC_NEVER;
        case INCIDENT_WATCHING:
                return MSEC(500);
        case INCIDENT_VERIFYING:
        case INCIDENT_HOLDING:
        case INCIDENT_EASING:
                return MSEC(250);
        default:
                return MSEC(100);
        }
}

/* A stall comes in bursts: it has paused, not ended, until a whole window has passed without it. */
static uint64_t pause_usec(const Rule *rule) {
        uint64_t longest = MSEC(500);

        for (unsigned i = 0; i < rule->n_when; i++)
                longest = max_u64(longest, rule->when[i].window_usec);
        return longest;
}

static Event describe(const Turn *turn, const Finding *finding, EventType type) {
        Event event = {
                .type = type,
                .reason = finding->reason,
                .incident = turn->incident->about.incident,
                .mode = turn->rule->mode,
                .cause = finding->cause,
                .confirmed_by = finding->confirmed_by,
                .stalled_on = finding->condition->resource,
                .stall_share = finding->stall_share,
                .stall_usec = (uint64_t)(finding->stall_share * finding->condition->window_usec),
                .headroom_bytes = turn->frame->host.headroom_bytes,
                .use_share = finding->use_share,
                .has_host_steps = rule_count_host_steps(turn->policy->config, turn->rule) > 0,
        };

        memcpy(event.rule, turn->rule->name, sizeof(event.rule));
        if (finding->sufferer != SLOT_NONE) {
                snprintf(event.sufferer, sizeof(event.sufferer), "%s", turn->cgroups[finding->sufferer].path);
                event.sufferer_names = names_of(turn->cgroups[finding->sufferer].identity);
        }
        if (finding->culprit != SLOT_NONE) {
                const Cgroup *culprit = &turn->cgroups[finding->culprit];

                snprintf(event.target, sizeof(event.target), "%s", culprit->path);
                event.target_names = names_of(culprit->identity);
                event.use_bytes = resident_bytes(&culprit->memory) + culprit->memory.swap_bytes;
                event.growth_bytes_per_sec = growth_bytes_per_sec(turn->rates, finding->culprit);
        }
        return event;
}

static bool dismissal_is_news(const Turn *turn, const Finding *finding) {
        uint64_t cgroup_id = turn->cgroups[finding->sufferer].id;
        Dismissal *entry = turn->policy->dismissals;

        for (Dismissal *known = entry; known < turn->policy->dismissals + DISMISSALS_MAX; known++) {
                if (known->cgroup_id == cgroup_id && known->reason == finding->reason) {
                        bool news = turn->now_usec - known->seen_usec > DISMISSAL_QUIET_USEC;

                        known->seen_usec = turn->now_usec;
                        return news;
                }
                if (known->seen_usec < entry->seen_usec)
                        entry = known;
        }
        *entry = (Dismissal){ cgroup_id, finding->reason, turn->now_usec };
        return true;
}

static void note_dismissal(const Turn *turn, const Finding *finding) {
        Incident *incident = turn->incident;

        if (incident->dismissal != finding->reason) {
                incident->dismissal = finding->reason;
                incident->dismissal_since_usec = turn->now_usec;
        }
        if (turn->now_usec - incident->dismissal_since_usec >= SETTLE_USEC &&
            dismissal_is_news(turn, finding)) {
                Event event = describe(turn, finding, EVENT_DISMISSED);
                emit(turn->out, &event);
        }
}

static bool is_told_by_another_rule(const Turn *turn, Resource cause) {
        for (unsigned r = 0; r < turn->policy->config->n_rules; r++)
                if (turn->policy->incidents[r].about.incident != 0 &&
                    turn->policy->incidents[r].about.cause == cause)
                        return true;
        return false;
}

static void announce(const Turn *turn, const Finding *finding) {
        Incident *incident = turn->incident;

        if (!finding_has_target(finding) &&
            (turn->now_usec - incident->short_since_usec < SETTLE_USEC ||
             (turn->rule->n_steps == 0 && is_told_by_another_rule(turn, finding->cause))))
                return;
        /* An odd stride visits every value, and consecutive ids differ from their first digit. */
        turn->policy->last_incident_id += UINT64_C(0x9e3779b97f4a7c15);
        incident->about.incident = turn->policy->last_incident_id ?: 1;
        emit(turn->out, &incident->about);
}

static void respond(const Turn *turn, const Finding *finding) {
        Incident *incident = turn->incident;

        if (incident->short_since_usec == 0)
                incident->short_since_usec = turn->now_usec;
        incident->last_short_usec = turn->now_usec;
        incident->about = describe(turn, finding, EVENT_INCIDENT);
        evidence_gather(turn, finding, &turn->policy->evidence[turn->index]);
        if (turn->now_usec - incident->short_since_usec < turn->rule->for_usec)
                return;

        /* Evidence from the time of another rule's step says nothing yet. */
        if (resource_has_unverified_step(turn->policy, finding->cause))
                return;
        if (incident->about.incident == 0)
                announce(turn, finding);
        if (incident->about.incident == 0 || turn->rule->n_steps == 0 || incident->observed)
                return;
        if (finding_has_target(finding))
                ladder_climb(turn, finding);
        else
                ladder_climb_for_host(turn, finding);
}

/* Letting a memory hog go into a shortage makes it worse, whoever is most to blame by then. */
static bool needs_holds(const Turn *turn, const Finding *finding) {
        if (finding->verdict == VERDICT_SHORT && turn->incident->about.has_host_steps)
                return true;
        if (finding->verdict == VERDICT_SHORT)
                return finding->reason == REASON_OK || finding->reason == REASON_NO_STEP_LEFT ||
                       finding->reason == REASON_RELEASED || finding->cause == RESOURCE_MEMORY;
        /* Once the hog is held it looks harmless, and the shortage looks like the sufferer's own doing. */
        if (finding->verdict == VERDICT_ELSEWHERE)
                return finding->reason == REASON_OWN_LOAD && finding->cause == RESOURCE_MEMORY;
        return finding->verdict == VERDICT_DISMISSED && finding->reason == REASON_RECOVERING;
}

static void settle(const Turn *turn, const Finding *finding) {
        Incident *incident = turn->incident;

        if (rule_holds_anything(turn)) {
                if (incident->state != INCIDENT_EASING || needs_holds(turn, finding))
                        incident->state = INCIDENT_HOLDING;
                if (!needs_holds(turn, finding))
                        release_gradually(turn);
                return;
        }

        bool over =
                incident->about.incident != 0
                        ? turn->now_usec - max_u64(incident->last_short_usec, incident->last_needed_usec) >=
                                          turn->rule->release_after_usec &&
                                  turn->now_usec - incident->eased_usec >= 2 * turn->rule->step_after_usec
                        : turn->now_usec - incident->last_stall_usec >= 2 * pause_usec(turn->rule);
        if (over)
                incident_close(turn, REASON_CALM);
        else if (incident->state != INCIDENT_SUSPECTED || turn->now_usec - incident->woke_usec >= SETTLE_USEC)
                incident->state = INCIDENT_WATCHING;
}

static void judge(const Turn *turn) {
        Incident *incident = turn->incident;
        Finding finding = assess(turn);

        if (finding.verdict == VERDICT_UNKNOWN)
                return;
        if (finding.verdict != VERDICT_CALM)
                incident->last_stall_usec = turn->now_usec;
        if (needs_holds(turn, &finding))
                incident->last_needed_usec = turn->now_usec;
        if (finding.verdict != VERDICT_SHORT &&
            turn->now_usec - incident->last_short_usec > pause_usec(turn->rule))
                incident->short_since_usec = 0;

        if (finding.verdict == VERDICT_DISMISSED)
                note_dismissal(turn, &finding);
        else if (finding.verdict != VERDICT_CALM)
                incident->dismissal = REASON_OK;
        if (finding.verdict == VERDICT_SHORT)
                respond(turn, &finding);
        if (incident->state != INCIDENT_ACTING)
                settle(turn, &finding);
}

static void wake(const Turn *turn) {
        Incident *incident = turn->incident;
        bool fired = turn->frame->fired_rules & BIT(turn->index);

        if (!fired && !headroom_breach(turn->rule, &turn->frame->host))
                return;
        if (incident->state == INCIDENT_IDLE) {
                incident->state = INCIDENT_SUSPECTED;
                incident->opened_usec = turn->now_usec;
        } else if (incident->state == INCIDENT_SUSPECTED || incident->short_since_usec != 0) {
                return;
        }
        incident->woke_usec = fired ? turn->frame->fired_usec : turn->now_usec;
        incident->last_stall_usec = turn->now_usec;
}

void incident_advance(const Turn *turn) {
        wake(turn);
        if (turn->incident->state == INCIDENT_IDLE)
                return;
        release_due_holds(turn);
        if (step_follow(turn))
                turn->incident->last_needed_usec = turn->incident->last_short_usec = turn->now_usec;
        else
                judge(turn);
}

void incident_close(const Turn *turn, Reason reason) {
        Incident *incident = turn->incident;
        Event *event = &incident->about;

        FOREACH_HOLD(hold, turn->policy) {
                if (hold->rule == turn->index) {
                        hold_release(turn, hold, reason);
                        hold->id = 0;
                }
        }
        if (event->incident != 0) {
                event->type = EVENT_RESOLVED;
                event->reason = reason;
                event->duration_usec = turn->now_usec - incident->opened_usec;
                emit(turn->out, event);
        }
        if (incident->eased_usec == 0)
                incident->relapses = 0;
        memset(incident, 0, offsetof(Incident, relapses));
}
