/* SPDX-License-Identifier: MIT */

#include "policy/policy.h"

#include <stdlib.h>
#include <string.h>

#include "policy/events.h"
#include "policy/operator.h"
#include "policy/prevention/prevention.h"
#include "policy/reload.h"
#include "policy/response.h"
#include "policy/schedule.h"
#include "policy/step.h"
#include "policy/throttle.h"
#include "policy/upkeep.h"
#include "policy/verify.h"

const char *const incident_state_names[INCIDENT_STATE_COUNT] = {
        "idle", "suspected", "watching", "acting", "verifying", "holding", "easing",
};

/* Each table is its module's. Up to `config` there is no pointer, so that is what a checkpoint holds. */
struct Policy {
        Schedule schedule;
        Dismissals dismissals;
        Operator operator;
        RuleState rules[RULES_MAX];
        Incidents incidents;
        Holds holds;
        Notices notices;
        Prevention prevention;
        Rates rates;
        Growth growth;

        const Config *config;
        Assessment assessment;
        Workspace space;
        Subtrees subtrees;
        Decisions answers; /* to questions between frames */
};

Policy *policy_new(const Config *config, uint64_t seed) {
        Policy *policy = calloc(1, sizeof(*policy));

        if (policy) {
                policy->config = config;
                policy->incidents.last_id = seed;
        }
        return policy;
}

void policy_free(Policy *policy) {
        free(policy);
}

static Context context_of(Policy *policy, const Frame *frame, Decisions *out) {
        out->n_claims = out->n_standing_claims = out->n_measured = out->n_undos = out->n_orders = 0;
        out->n_begun = out->n_events = out->n_target_paths = 0;
        out->wants_log_sender = LOGS_NOWHERE;
        out->overflows = out->patient_rules = 0;
        return (Context){
                .view = {
                        .config = policy->config,
                        .frame = frame,
                        .host = &frame->host,
                        .cgroups = frame->cgroups,
                        .now_usec = frame->now_usec,
                        .rates = &policy->rates,
                        .growth = &policy->growth,
                        .holds = &policy->holds,
                        .held = &policy->space.held,
                        .exemptions = &policy->operator.exemptions,
                        .claimed = &policy->prevention.claimed,
                        .standing = &policy->prevention.standing,
                        .reclaimed = &policy->prevention.sets.reclaimed,
                        .disk_memo = &policy->space.disk_memo,
                },
                .holds = &policy->holds,
                .incidents = &policy->incidents,
                .rules = policy->rules,
                .notices = &policy->notices,
                .space = &policy->space,
                .out = out,
        };
}

void policy_step(Policy *policy, const Frame *frame, Decisions *ret) {
        Context context = context_of(policy, frame, ret);
        uint64_t elapsed_usec =
                frame->sampling == SAMPLE_FULL ? frame->now_usec - policy->schedule.counted_usec : 0;

        rates_update(&policy->rates, frame, policy->schedule.expects_full);
        if (schedule_needs_fresh_rates(&context, &policy->schedule))
                rates_restart(&policy->rates);
        growth_update(&policy->growth, frame);
        policy->space.disk_memo = (DiskMemo){ 0 };
        holds_follow_tree(&context);
        steps_take_results(&context);
        tell_results(&context);
        operator_obey(&context, &policy->operator);
        context.is_paused = policy->operator.paused_until_usec != 0;
        prevention_observe(&policy->prevention, &context, &policy->subtrees);

        FOREACH_INCIDENT(incident, &policy->incidents) {
                upkeep(&context, incident);
                step_follow(&context, incident);
                verify(&context, incident, elapsed_usec);
        }
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                if (policy->config->rules[r].mode != MODE_OFF)
                        respond_for_rule(&context, &policy->dismissals, &policy->assessment, r);
        FOREACH_INCIDENT(incident, &policy->incidents) {
                incident_settle(&context, incident);
                throttle_place_weights(&context, incident);
                throttle_cap_backlogs(&context, incident);
        }

        holds_declare(&policy->holds, &policy->space.held, policy->config, frame->cgroups, ret);
        schedule_next(&context, &policy->schedule,
                      prevention_act(&policy->prevention, &context, &policy->subtrees, &policy->growth));
}

static void change_config(Policy *policy, const Config *config, const Frame *frame, bool keeps_changed,
                          Decisions *ret) {
        Context context = context_of(policy, frame, ret);

        carry_over(&context, config, keeps_changed);
        prevention_carry_over(&policy->prevention, config, ret);
        if (!config)
                return;
        context.view.config = policy->config = config;
        reindex(&context);
        holds_declare(&policy->holds, &policy->space.held, config, frame->cgroups, ret);
        ret->deadline_usec = frame->now_usec;
        ret->sampling = SAMPLE_SIZES;
}

void policy_reconfigure(Policy *policy, const Config *config, const Frame *frame, Decisions *ret) {
        change_config(policy, config, frame, false, ret);
}

void policy_try_config(Policy *policy, const Config *config, const Frame *frame, Decisions *ret) {
        change_config(policy, config, frame, true, ret);
}

void policy_save(const Policy *policy, CheckpointPart part, RegionVisitor visit, void *userdata) {
        const Prevention *prevention = &policy->prevention;
        const struct {
                const void *start;
                const void *end;
                CheckpointPart part;
                bool is_of_prevention;
        } regions[] = {
                { policy, &policy->rules[policy->config->n_rules], CHECKPOINT_INCIDENTS, false },
                { &policy->incidents, &policy->incidents.table[policy->incidents.n_used],
                  CHECKPOINT_INCIDENTS, false },
                { &policy->holds, &policy->holds.table[policy->holds.n_used], CHECKPOINT_INCIDENTS, false },
                { &policy->notices, &policy->notices.table[policy->notices.n_used], CHECKPOINT_INCIDENTS,
                  false },
                { prevention, &prevention->standing.table[prevention->standing.count], CHECKPOINT_INCIDENTS,
                  true },
                { &prevention->sets, &prevention->sets.table[prevention->sets.count], CHECKPOINT_INCIDENTS,
                  true },
                { &prevention->disks, &prevention->disks.table[prevention->disks.count], CHECKPOINT_INCIDENTS,
                  true },
                { &policy->rates, &policy->rates.tracks[policy->rates.n_slots], CHECKPOINT_RATES, false },
                { &policy->growth, &policy->growth.tracks[policy->growth.n_slots], CHECKPOINT_RATES, false },
        };

        for (size_t i = 0; i < ELEMENTSOF(regions); i++)
                if (regions[i].part == part &&
                    (!regions[i].is_of_prevention || config_prevents_or_trims(policy->config)))
                        visit((const char *)regions[i].start - (const char *)policy, regions[i].start,
                              (const char *)regions[i].end - (const char *)regions[i].start, userdata);
}

bool policy_restore(Policy *policy, size_t offset, const void *bytes, size_t size) {
        if (offset > offsetof(Policy, config) || size > offsetof(Policy, config) - offset)
                return false;
        memcpy((char *)policy + offset, bytes, size);
        return true;
}

/* Of the incidents that the rule has a part in, the one that has got furthest. */
static const Incident *incident_of(const Policy *policy, unsigned rule) {
        const Incident *found = NULL;

        FOREACH_INCIDENT(incident, &policy->incidents)
                if ((incident->rule == rule ||
                     (incident->step.last_token != 0 && incident->step.rule == rule)) &&
                    (!found || incident->state > found->state))
                        found = incident;
        return found;
}

IncidentState policy_rule_state(const Policy *policy, unsigned rule) {
        const Incident *incident = incident_of(policy, rule);
        const RuleState *state = &policy->rules[rule];

        if (incident)
                return incident->state;
        return !state->is_awake                                          ? INCIDENT_IDLE
               : state->last_stall_usec - state->woke_usec < SETTLE_USEC ? INCIDENT_SUSPECTED
                                                                         : INCIDENT_WATCHING;
}

/* Asking changes nothing that a decision rests on. */
static Context context_for_answers(const Policy *policy, const Frame *frame) {
        return context_of((Policy *)policy, frame, (Decisions *)&policy->answers);
}

static const Event *announced(const Policy *policy, const Frame *frame, const Incident *incident) {
        if (!incident || incident->about.incident == 0)
                return NULL;
        Context context = context_for_answers(policy, frame);
        Event *event = &context.out->events[0];

        *event = incident->about;
        list_members(&context, event, &incident->members);
        return event;
}

const Event *policy_rule_incident(const Policy *policy, const Frame *frame, unsigned rule) {
        return announced(policy, frame, incident_of(policy, rule));
}

void policy_each_incident(const Policy *policy, const Frame *frame, IncidentVisitor visit, void *userdata) {
        FOREACH_INCIDENT(incident, &policy->incidents)
                if (incident->about.incident != 0)
                        visit(announced(policy, frame, incident), &incident->evidence, userdata);
}

void policy_each_hold(const Policy *policy, const Frame *frame, HoldVisitor visit, void *userdata) {
        Context context = context_for_answers(policy, frame);

        FOREACH_HOLD(hold, &policy->holds) {
                /* A throttle that waits for its unit to restart holds nothing meanwhile. */
                if (!is_in_force(&context, hold) || hold->slot == SLOT_NONE)
                        continue;
                Event event = hold_event(&context, hold, EVENT_ACTION, REASON_OK);

                if (is_throttle(&context, hold))
                        event.limit = hold->limit;
                visit(&event, userdata);
        }
}

uint64_t policy_paused_until_usec(const Policy *policy) {
        return policy->operator.paused_until_usec;
}

bool policy_can_exempt(const Policy *policy, const Frame *frame, Slot slot) {
        return exemptions_have_room(&policy->operator.exemptions, frame->cgroups[slot].path, frame->now_usec);
}

void policy_each_exemption(const Policy *policy, const Frame *frame, ExemptionVisitor visit, void *userdata) {
        exemptions_each(&policy->operator.exemptions, frame->now_usec, visit, userdata);
}

void policy_each_kill(const Policy *policy, KillVisitor visit, void *userdata) {
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                const RuleState *state = &policy->rules[r];

                for (unsigned i = less_by(state->n_kills, KILL_LIMIT_MAX); i < state->n_kills; i++)
                        visit(policy->config->rules[r].name, state->kills_usec[i % KILL_LIMIT_MAX], userdata);
        }
}

uint64_t policy_limits_revision(const Policy *policy) {
        uint64_t revision = policy->operator.exemptions.n_added;

        for (unsigned r = 0; r < policy->config->n_rules; r++)
                revision += policy->rules[r].n_kills;
        return revision;
}

void policy_recall_kill(Policy *policy, const char *rule, uint64_t at_usec) {
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                if (strcmp(policy->config->rules[r].name, rule) == 0)
                        rule_count_kill(&policy->rules[r], at_usec, 0);
}

void policy_recall_exemption(Policy *policy, const char *path, uint64_t now_usec, uint64_t left_usec) {
        if (exemptions_have_room(&policy->operator.exemptions, path, now_usec))
                exemptions_add(&policy->operator.exemptions, path, now_usec, left_usec);
}

void policy_each_standing_claim(const Policy *policy, StandingVisitor visit, void *userdata) {
        FOREACH_STANDING(claim, &policy->prevention.standing)
                visit(claim, userdata);
}

void policy_each_working_set(const Policy *policy, WorkingSetVisitor visit, void *userdata) {
        FOREACH_WORKING_SET(set, &policy->prevention.sets)
                visit(&(WorkingSetSize){ set->slot, set->bytes, set->given_back_bytes,
                                         set->cannot_be_measured },
                      userdata);
}

uint64_t policy_given_back_bytes(const Policy *policy) {
        return policy->prevention.sets.given_back_bytes;
}

void policy_each_disk(const Policy *policy, DiskVisitor visit, void *userdata) {
        FOREACH_DISK_LIMIT(limit, &policy->prevention.disks)
                visit(&(DiskCapacity){ limit->device, disk_model_rates(&limit->model, 1) }, userdata);
}

uint64_t policy_learnt_revision(const Policy *policy) {
        return policy->prevention.sets.n_measurements + policy->prevention.disks.n_lessons;
}

void policy_recall_disk(Policy *policy, const DiskCapacity *capacity) {
        disk_claims_recall(&policy->prevention.disks, capacity);
}
