/* SPDX-License-Identifier: MIT */

#include "policy/response.h"

#include "policy/easing.h"
#include "policy/events.h"
#include "policy/evidence.h"
#include "policy/freeze_trial.h"
#include "policy/ladder.h"
#include "policy/release.h"
#include "policy/vitals.h"
#include "policy/yielding.h"

static bool has_steps(const Context *context, unsigned rule) {
        return rule_at(context, rule)->n_steps > 0;
}

/* Sets of CPUs that only overlap are one shortage, unless each needs its own budget. */
static Incident *find_incident(const Context *context, const Finding *finding) {
        Incident *overlapping = NULL;

        FOREACH_INCIDENT(incident, context->incidents) {
                if (contentions_are_same(&incident->contention, &finding->contention))
                        return incident;
                if (contentions_overlap(&incident->contention, &finding->contention) &&
                    (!has_steps(context, finding->symptom.rule) || !has_steps(context, incident->rule)))
                        overlapping = incident;
        }
        return overlapping;
}

/* Rules that only report leave room for those that act, and those for the last resort. */
static Incident *open_incident(const Context *context, const Finding *finding) {
        unsigned rule = finding->symptom.rule;
        unsigned n_allowed =
                !has_steps(context, rule)
                        ? INCIDENTS_MAX / 2
                        : INCIDENTS_MAX - !rule_only_ends(context->view.config, rule_at(context, rule));
        Incidents *incidents = context->incidents;

        for (Incident *incident = incidents->table; incident < incidents->table + n_allowed; incident++) {
                if (incident->state != INCIDENT_IDLE)
                        continue;
                *incident = (Incident){ .state = INCIDENT_SUSPECTED,
                                        .contention = finding->contention,
                                        .rule = rule,
                                        .sufferer.slot = SLOT_NONE };
                incident->opened_usec = context->rules[rule].woke_usec;
                incidents->n_used = max_u64(incidents->n_used, index_of(context, incident) + 1);
                return incident;
        }
        context->out->overflows |= OVERFLOW_INCIDENTS;
        return NULL;
}

static unsigned weight_of(const Context *context, unsigned rule, Reason reason) {
        return has_steps(context, rule) + (reason == REASON_OK);
}

static void describe(const Context *context, Incident *incident, const Blame *blame) {
        const Finding *finding = blame->shortage.finding;
        unsigned rule = finding->symptom.rule;
        uint64_t id = incident->about.incident;

        /* What is held stays what the incident is about, though it looks harmless now. */
        if (blame->reason != REASON_OK && incident->about.reason == REASON_OK &&
            incident->step.last_token != 0)
                return;
        if (rule != incident->rule &&
            weight_of(context, rule, blame->reason) <
                    weight_of(context, incident->rule, incident->about.reason) &&
            is_short_for(context, incident, incident->rule))
                return;
        if (incident->step.last_token == 0)
                incident->contention = finding->contention;
        incident->rule = rule;
        incident->about = finding_event(&context->view, finding, blame, EVENT_INCIDENT);
        incident->about.incident = id;
        incident->members = blame->members;
        evidence_gather(&context->view, blame, context->rules[rule].woke_usec, &incident->evidence);
}

static void tell_finding(const Context *context, Incident *incident, const Blame *blame) {
        Event event = finding_event(&context->view, blame->shortage.finding, blame,
                                    incident->about.incident == 0 ? EVENT_INCIDENT : EVENT_UPDATE);

        /* An odd stride visits every value, and consecutive ids differ from their first digit. */
        if (event.type == EVENT_INCIDENT)
                incident->about.incident = (context->incidents->last_id += UINT64_C(0x9e3779b97f4a7c15)) ?: 1;
        event.incident = incident->about.incident;
        /* A rule that only reports may have another sufferer in mind than one that could act. */
        if (has_steps(context, blame->shortage.finding->symptom.rule) || blame->reason == REASON_LOG_FLOOD)
                incident->told_findings |= BIT(blame->reason);
        list_members(context, &event, &blame->members);
        emit(context, &event);
}

/* A first impression may be wrong, so what leads to no step is told only once it has lasted. */
static bool is_worth_telling(const Context *context, const Incident *incident, const Blame *blame) {
        unsigned rule = blame->shortage.finding->symptom.rule;
        bool is_announced = incident->about.incident != 0;

        if (blame->reason == REASON_OK && has_steps(context, rule))
                return !(incident->told_findings & BIT(REASON_OK));
        /* The kernel is about to end the grower, and then nobody is left to name. */
        if (!is_announced && blame->shortage.measure == BY_GROWTH &&
            blame->shortage.time_left_usec < HURRY_USEC)
                return true;
        if (context->view.now_usec - incident->parts[rule].reason_since_usec < SETTLE_USEC &&
            (is_announced || context->view.now_usec - incident->parts[rule].short_since_usec < SETTLE_USEC))
                return false;
        if (!is_announced)
                return rule == incident->rule;
        /* Another rule has the culprit, which may stall too. */
        if (rule != incident->rule && incident->about.reason == REASON_OK &&
            has_steps(context, incident->rule) && blame->reason == REASON_NOT_A_TARGET)
                return false;
        return (has_steps(context, rule) || blame->reason == REASON_LOG_FLOOD) &&
               !(incident->told_findings & BIT(blame->reason)) && blame->reason != REASON_NO_STEP_LEFT &&
               !holds_anything(context, incident);
}

/* What another incident has just done to them may be enough for this one too. */
static bool awaits_other_incident(const Context *context, const Incident *incident, const Members *members) {
        FOREACH_HOLD(hold, context->holds) {
                const Incident *other = &context->incidents->table[hold->incident];

                bool may_be_undone = other->check.is_open && other->check.suspicion == REASON_BACKFIRED;

                if (other == incident || !(step_is_unverified(other) || may_be_undone) ||
                    !step_has_token(&other->step, hold->token) || hold->slot == SLOT_NONE ||
                    hold->slot == SLOT_ROOT)
                        continue;
                for (unsigned i = 0; i < members->count; i++)
                        if (slots_are_related(context->view.cgroups, members->slots[i], hold->slot))
                                return true;
        }
        return false;
}

static bool are_all_held(const Context *context, const Incident *incident, const Members *members) {
        for (unsigned i = 0; i < members->count; i++) {
                bool is_held = false;

                FOREACH_HOLD_OF(hold, context, incident)
                        is_held |= is_throttle(context, hold) && hold->slot != SLOT_NONE &&
                                   slot_is_within(context->view.cgroups, members->slots[i], hold->slot);
                if (!is_held)
                        return false;
        }
        return true;
}

static bool is_overbooked(const Context *context, const Incident *incident) {
        BudgetBasis basis = basis_of(context, incident);

        return incident->tolerated_stall <= 1 &&
               budget_overbooked_share(&context->view, type_of(incident), &basis) > 0;
}

/* Under a throttle that works, a workload still has its bad moments. */
static bool is_passing(const Context *context, const Incident *incident, const Blame *blame) {
        return blame->shortage.finding->symptom.sufferer != SLOT_NONE && incident->budget.is_set &&
               incident->lasting_stall < larger(incident->tolerated_stall, 1) &&
               are_all_held(context, incident, &blame->members) && !is_overbooked(context, incident);
}

/* Letting a memory hog go into a shortage makes it worse, whoever is most to blame by then. */
static bool needs_holds(const Context *context, const Incident *incident, const Blame *blame) {
        const Rule *rule = rule_at(context, blame->shortage.finding->symptom.rule);

        if (rule->n_steps == 0)
                return false;
        if (rule_count_host_steps(context->view.config, rule) > 0 || !type_of(incident)->is_rate)
                return true;
        return (blame->reason == REASON_OK || blame->reason == REASON_NO_STEP_LEFT ||
                blame->reason == REASON_RELEASED) &&
               !is_passing(context, incident, blame);
}

static bool lacks_queue(const Context *context, const Incident *incident) {
        const ResourceType *type = type_of(incident);

        return type->has_queue && !type->has_queue(&context->view, &incident->contention);
}

static void note_delivery(const Context *context, Incident *incident) {
        uint64_t elapsed_usec = context->view.now_usec - incident->last_short_usec;
        Vitals now = { .total = type_of(incident)->total(&context->view, &incident->contention) };

        /* A stall fades more slowly than a queue goes, and an idle disk says nothing of its capacity. */
        if (lacks_queue(context, incident)) {
                if (incident->while_short.usec == 0 && !incident->budget.is_set)
                        incident->while_short.vitals = now;
                return;
        }
        /* The first rates are partly of the calm before, and another mix of requests has another capacity. */
        incident->while_short.usec *= fade(elapsed_usec, SETTLE_USEC);
        average_add(&incident->while_short, &now, min_u64(elapsed_usec, RATE_FADE_USEC));
}

static void note_shortage(const Context *context, Incident *incident, const Blame *blame) {
        const Symptom *symptom = &blame->shortage.finding->symptom;
        RulePart *part = &incident->parts[symptom->rule];
        uint64_t now_usec = context->view.now_usec;

        if (part->short_since_usec == 0) {
                part->short_since_usec = part->reason_since_usec = now_usec;
                part->past_slight_usec = 0;
        } else if (!blame->shortage.is_slight) {
                part->past_slight_usec += now_usec - part->last_short_usec;
        }
        if (part->reason != blame->reason)
                part->reason_since_usec = now_usec;
        part->reason = blame->reason;
        freeze_trial_note_finding(incident, blame);
        describe(context, incident, blame);
        /* What a disk does of the sufferer's own requests says nothing of the culprits' that come next. */
        if (blame->reason == REASON_OWN_LOAD)
                part->own_load_usec = now_usec;
        else
                note_delivery(context, incident);
        part->last_short_usec = incident->last_short_usec = context->rules[symptom->rule].last_short_usec =
                now_usec;
        if (has_steps(context, symptom->rule) && blame->reason == REASON_OK) {
                incident->last_blamed_usec = now_usec;
                if (symptom->sufferer != SLOT_NONE)
                        incident->found_stall =
                                larger(incident->found_stall,
                                       symptom->stall_share / threshold_share(symptom->condition));
        }
        if (needs_holds(context, incident, blame))
                incident->last_needed_usec = now_usec;
        context->out->wants_log_sender = blame->wants_log_sender ?: context->out->wants_log_sender;
}

static bool are_left_to_weights(const View *view, Device family, const Members *members) {
        for (unsigned i = 0; i < members->count; i++)
                if (!yields_by_weight(view, members->slots[i], RESOURCE_IO))
                        return false;
        return disk_has_weights(view, family);
}

static bool has_lasted(const Context *context, const Incident *incident, const Blame *blame) {
        unsigned rule = blame->shortage.finding->symptom.rule;
        const ResourceType *type = type_of(incident);
        uint64_t certain_usec =
                type->certain_usec && blame->reason == REASON_OK
                        ? type->certain_usec(&context->view, &incident->contention, &blame->members)
                        : 0;

        uint64_t lasted_usec = context->view.now_usec - incident->parts[rule].short_since_usec;

        /* What is left of a stall behind its own requests is nobody else's doing. */
        if (blame->reason == REASON_OK &&
            is_lately(&context->view, incident->parts[rule].own_load_usec, SETTLE_USEC) &&
            lacks_queue(context, incident))
                return false;
        /* A claim that let too much through corrects itself, and leaves the job more than a throttle does. */
        if (lasted_usec < 2 * SETTLE_USEC &&
            are_left_to_weights(&context->view, incident->contention.disk, &blame->members))
                return false;
        return lasted_usec + certain_usec >= rule_at(context, rule)->for_usec;
}

static bool may_step(const Context *context, const Incident *incident, const Blame *blame) {
        const RulePart *part = &incident->parts[blame->shortage.finding->symptom.rule];
        /* Danger does not wait for a step that was only meant to ease a stall, nor for a check. */
        bool is_danger =
                blame->shortage.finding->symptom.sufferer == SLOT_NONE && !blame->shortage.is_no_danger;

        if (part->has_observed || incident->state == INCIDENT_ACTING)
                return false;
        if (must_hurry(context, incident) || ladder_freeze_has_failed(context, incident, blame) ||
            (is_danger && incident->state != INCIDENT_VERIFYING &&
             context->view.now_usec >= part->waits_until_usec))
                return true;
        return incident->state != INCIDENT_VERIFYING && !incident->check.forbids_steps &&
               context->view.now_usec >= part->waits_until_usec &&
               (blame->reason != REASON_OK || !is_passing(context, incident, blame));
}

/* A freeze shows its effect only once what was queued before is done, whichever incident it is of. */
static void give_freeze_time(const Context *context, Incident *incident, const Blame *blame) {
        const View *view = &context->view;
        const ResourceType *type = type_of(incident);
        const Symptom *symptom = &blame->shortage.finding->symptom;
        RulePart *part = &incident->parts[symptom->rule];

        if (blame->reason != REASON_OK || !type->waits_behind_queue)
                return;
        for (unsigned i = 0; i < blame->members.count; i++)
                if (!is_frozen(view, blame->members.slots[i]))
                        return;
        if (!type->waits_behind_queue(view, symptom))
                return;
        FOREACH_HOLD(hold, context->holds)
                if (hold->slot == blame->members.slots[0] && is_in_force(context, hold) &&
                    hold_is_freeze(hold, view->config) && view->now_usec - hold->since_usec < RECENT_USEC)
                        part->waits_until_usec =
                                max_u64(part->waits_until_usec,
                                        view->now_usec + rule_at(context, symptom->rule)->step_after_usec);
}

static void respond(const Context *context, Incident *incident, const Blame *blame) {
        note_shortage(context, incident, blame);
        give_freeze_time(context, incident, blame);
        if (!has_lasted(context, incident, blame) ||
            (blame->reason == REASON_OK && !must_hurry(context, incident) &&
             awaits_other_incident(context, incident, &blame->members)))
                return;
        if (is_worth_telling(context, incident, blame))
                tell_finding(context, incident, blame);
        if (incident->about.incident != 0 && has_steps(context, blame->shortage.finding->symptom.rule) &&
            may_step(context, incident, blame))
                ladder_climb(context, incident, blame);
}

/* A crowd that is being dealt with gets in its own way elsewhere too, which is no news. */
static bool is_among_known_culprits(const Context *context, const Blame *blame) {
        const Finding *finding = blame->shortage.finding;
        const Cgroup *cgroups = context->view.cgroups;

        if (finding->symptom.sufferer == SLOT_NONE || blame->members.count == 0 ||
            cgroups[finding->symptom.sufferer].parent != cgroups[blame->members.slots[0]].parent)
                return false;
        FOREACH_INCIDENT(other, context->incidents)
                if (has_steps(context, other->rule) &&
                    other->contention.resource == finding->contention.resource &&
                    members_have(&other->members, blame->members.slots[0]))
                        return true;
        return false;
}

static void judge_contention(const Context *context, const Sufferers *sufferers) {
        const Rule *rule = rule_at(context, sufferers->worst[0].symptom.rule);
        Incident *incident = find_incident(context, &sufferers->worst[0]);
        Blame blame;

        for (unsigned i = 0; i == 0 || (i < sufferers->count && blame.reason == REASON_OWN_LOAD); i++)
                blame_find(&context->view, &context->space->blame, &sufferers->worst[i],
                           incident ? index_of(context, incident) : INCIDENTS_MAX, &blame);
        if (blame.reason == REASON_OK && blame.shortage.is_no_danger &&
            rule_only_ends(context->view.config, rule))
                blame.reason = REASON_STEADY;
        if (blame.reason == REASON_OWN_LOAD && rule_watches_host(rule)) {
                /* Once the hog is held it looks harmless, and the shortage looks like the sufferer's own
                 * doing. */
                if (incident && rule->n_steps > 0 && !type_of(incident)->is_rate)
                        incident->last_needed_usec = context->view.now_usec;
                return;
        }
        /* Claims hold back batch work alone, and only while it takes them. */
        if (blame.shortage.finding->symptom.is_beside_claims && blame.reason != REASON_OK &&
            !(incident && holds_anything(context, incident)))
                return;
        if (rule->n_steps == 0 && (!incident || !has_steps(context, incident->rule)) &&
            is_among_known_culprits(context, &blame))
                return;
        if (incident || (incident = open_incident(context, blame.shortage.finding)))
                respond(context, incident, &blame);
}

static void note_dismissal(const Context *context, Dismissals *dismissals, const Finding *finding) {
        const View *view = &context->view;
        RuleState *state = &context->rules[finding->symptom.rule];

        if (state->dismissal != finding->dismissal) {
                state->dismissal = finding->dismissal;
                state->dismissal_since_usec = view->now_usec;
        }
        FOREACH_INCIDENT(incident, context->incidents)
                if (finding->dismissal == REASON_RECOVERING &&
                    incident->contention.resource == finding->contention.resource &&
                    incident->parts[finding->symptom.rule].last_short_usec != 0 &&
                    has_steps(context, finding->symptom.rule))
                        incident->last_needed_usec = view->now_usec;
        if (view->now_usec - state->dismissal_since_usec >= SETTLE_USEC &&
            dismissals_add(dismissals, view->cgroups[finding->symptom.sufferer].id, finding->dismissal,
                           view->now_usec)) {
                Event event = finding_event(view, finding, NULL, EVENT_DISMISSED);

                emit(context, &event);
        }
}

static bool is_dismissal_superseded(const Assessment *assessment) {
        for (unsigned i = 0; i < assessment->n_contentions; i++)
                if (resource_type(assessment->contentions[i].worst[0].contention.resource)->stalls &
                    BIT(assessment->dismissed.contention.resource))
                        return true;
        return false;
}

static void wake(const Context *context, unsigned rule, bool has_fired) {
        RuleState *state = &context->rules[rule];
        uint64_t now_usec = context->view.now_usec, pause_usec = rule_pause_usec(rule_at(context, rule));
        uint64_t usec = has_fired ? context->view.frame->fired_usec : now_usec;

        if (!state->is_awake) {
                state->is_awake = true;
                state->awake_since_usec = state->woke_usec = usec;
                state->just_fired_until_usec = has_fired ? now_usec + TICK_USEC : 0;
                state->dismissal = REASON_OK;
        } else if (has_fired && now_usec - state->woke_usec > SETTLE_USEC &&
                   now_usec - state->last_short_usec > pause_usec) {
                state->woke_usec = usec;
        }
        state->last_stall_usec = now_usec;
}

void respond_for_rule(const Context *context, Dismissals *dismissals, Assessment *assessment, unsigned rule) {
        RuleState *state = &context->rules[rule];
        uint64_t now_usec = context->view.now_usec, pause_usec = rule_pause_usec(rule_at(context, rule));
        bool has_fired = context->view.frame->fired_rules & BIT(rule);

        if (has_fired)
                wake(context, rule, true);
        assess(&context->view, rule, now_usec < state->just_fired_until_usec, assessment);
        if (assessment->has_stall)
                wake(context, rule, false);
        if (!assessment->is_conclusive)
                return;
        if (assessment->has_more_contentions)
                context->out->overflows |= OVERFLOW_INCIDENTS;
        for (unsigned i = 0; i < assessment->n_contentions; i++)
                judge_contention(context, &assessment->contentions[i]);
        if (is_dismissal_superseded(assessment))
                state->dismissal = REASON_OK;
        else if (assessment->dismissed.dismissal != REASON_OK)
                note_dismissal(context, dismissals, &assessment->dismissed);

        FOREACH_INCIDENT(incident, context->incidents)
                if (now_usec - incident->parts[rule].last_short_usec > pause_usec)
                        incident->parts[rule].short_since_usec = 0;
        state->is_awake &= now_usec - state->last_stall_usec < 2 * pause_usec;
}

void incident_settle(const Context *context, Incident *incident) {
        const Rule *rule = rule_at(context, incident->rule);
        uint64_t now_usec = context->view.now_usec;
        uint64_t calm_usec = now_usec - max_u64(incident->last_short_usec, incident->last_needed_usec);

        if (step_is_unverified(incident)) {
                incident->last_needed_usec = now_usec;
                return;
        }
        if (context->view.frame->sampling != SAMPLE_FULL)
                return;
        if (holds_anything(context, incident)) {
                if (incident->state != INCIDENT_EASING || incident->last_needed_usec == now_usec)
                        incident->state = INCIDENT_HOLDING;
                ease(context, incident);
        } else if (incident->about.incident == 0
                           ? calm_usec > rule_pause_usec(rule)
                           : calm_usec >= rule->release_after_usec &&
                                     now_usec - incident->eased_usec >= 2 * rule->step_after_usec) {
                incident_close(context, incident, REASON_CALM);
        } else if (incident->state != INCIDENT_SUSPECTED || now_usec - incident->opened_usec >= SETTLE_USEC) {
                incident->state = INCIDENT_WATCHING;
        }
}
