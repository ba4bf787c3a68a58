/* SPDX-License-Identifier: MIT */
#include "policy/policy.h"

#include <stdlib.h>
#include <string.h>

#include "policy/hold.h"
#include "policy/incident.h"
#include "policy/operator.h"
#include "policy/step.h"

/* Headroom is sampled often enough that even at this pace it cannot cross a threshold unseen. */
#define FILL_BYTES_PER_SEC_PER_CPU GIB(1)
#define FILL_CPUS_MAX 8
#define HEADROOM_TICK_MAX_USEC SEC(2)
#define HEADROOM_TICK_MIN_USEC MSEC(100)
#define HEADROOM_TICK_FALLING_USEC MSEC(20)
#define HEADROOM_TICK_CROSSING_USEC MSEC(2)

/* Sizes are sampled when headroom has moved by this share of RAM, so that growth is known when it matters. */
#define HEADROOM_MOVE_SHARE 0.03

/* When memory is being taken and little is free, a stall may be next. Sampling for a while beforehand has
 * the evidence ready when the trigger fires, and every moment saved is cache that need not be read back. */
#define VIGIL_FREE_SHARE 0.2
#define VIGIL_USEC SEC(3)
#define VIGIL_TICK_USEC MSEC(200)

Policy *policy_new(const Config *config, uint64_t seed) {
        Policy *policy = calloc(1, sizeof(*policy));

        if (policy) {
                policy->config = config;
                policy->last_incident_id = seed;
        }
        return policy;
}

void policy_free(Policy *policy) {
        free(policy);
}

static uint64_t headroom_tick_usec(const Policy *policy, const Host *host) {
        double fill = (double)FILL_BYTES_PER_SEC_PER_CPU * min_u64(host->n_cpus, FILL_CPUS_MAX);
        uint64_t margin_bytes = host->headroom_bytes;

        for (const Rule *rule = policy->config->rules; rule < policy->config->rules + policy->config->n_rules;
             rule++) {
                for (unsigned i = 0; i < rule->n_when && rule->mode != MODE_OFF; i++) {
                        uint64_t threshold_bytes = amount_bytes(rule->when[i].headroom, host->ram_bytes);

                        if (threshold_bytes < host->headroom_bytes)
                                margin_bytes = min_u64(margin_bytes, host->headroom_bytes - threshold_bytes);
                }
        }
        double fall = policy->rates.host.fall_bytes_per_sec;
        bool falling = fall / 4 > margin_bytes;

        /* A whole tick past the threshold, a spike has taken what the threshold was meant to keep. */
        if (falling && margin_bytes / fall * SEC(1) < HEADROOM_TICK_FALLING_USEC)
                return max_u64((uint64_t)(margin_bytes / fall * SEC(1)), HEADROOM_TICK_CROSSING_USEC);
        return max_u64(min_u64((uint64_t)(margin_bytes / fill * SEC(1)), HEADROOM_TICK_MAX_USEC),
                       falling ? HEADROOM_TICK_FALLING_USEC : HEADROOM_TICK_MIN_USEC);
}

static uint64_t vigil_deadline_usec(Policy *policy, const Frame *frame) {
        const Host *host = &frame->host;
        uint64_t move_bytes = (uint64_t)(HEADROOM_MOVE_SHARE * host->ram_bytes);
        bool is_taken = host->free_bytes + move_bytes < policy->vigil_free_bytes ||
                        host->headroom_bytes + move_bytes < policy->vigil_headroom_bytes;

        policy->vigil_free_bytes = max_u64(host->free_bytes, is_taken ? 0 : policy->vigil_free_bytes);
        policy->vigil_headroom_bytes =
                max_u64(host->headroom_bytes, is_taken ? 0 : policy->vigil_headroom_bytes);
        if (is_taken && host->free_bytes < VIGIL_FREE_SHARE * host->ram_bytes)
                policy->vigil_until_usec = frame->now_usec + VIGIL_USEC;
        return frame->now_usec < policy->vigil_until_usec ? policy->counted_usec + VIGIL_TICK_USEC
                                                          : USEC_NEVER;
}

static void schedule(Policy *policy, const Frame *frame, Decisions *out) {
        const Host *host = &frame->host;
        uint64_t full_usec = USEC_NEVER;

        if (frame->sampling == SAMPLE_FULL)
                policy->counted_usec = frame->now_usec;
        if (frame->sampling >= SAMPLE_SIZES)
                policy->sized_headroom_bytes = host->headroom_bytes;
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                if (policy->incidents[r].state != INCIDENT_IDLE)
                        full_usec =
                                min_u64(full_usec, policy->counted_usec +
                                                           incident_tick_usec(policy, &policy->incidents[r]));

        uint64_t moved_bytes = llabs((int64_t)(host->headroom_bytes - policy->sized_headroom_bytes));
        bool unsized = frame->sampling == SAMPLE_HEADROOM &&
                       (moved_bytes > HEADROOM_MOVE_SHARE * host->ram_bytes ||
                        (full_usec != USEC_NEVER && host_is_running_out(&policy->rates, host)));

        out->sampling = unsized ? SAMPLE_SIZES : SAMPLE_HEADROOM;
        out->deadline_usec = frame->now_usec + (unsized ? 0 : headroom_tick_usec(policy, host));
        full_usec = min_u64(full_usec, vigil_deadline_usec(policy, frame));
        if (full_usec <= out->deadline_usec) {
                out->sampling = SAMPLE_FULL;
                out->deadline_usec = full_usec;
        }
}

static void decisions_clear(Decisions *decisions) {
        decisions->n_claims = decisions->n_undos = decisions->n_orders = 0;
        decisions->n_begun = decisions->n_events = 0;
}

/* Only the recorded rules had triggers, so those of another are estimated from the rates. */
static bool would_fire(const Policy *policy, const Frame *frame, const Rule *rule, unsigned index) {
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots) {
                if (!(frame->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(slot == SLOT_ROOT && rule_watches_host(rule)))
                        continue;
                for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++)
                        if (!when->is_headroom &&
                            rate_share(&policy->rates, slot, stall_counter(when->resource, when->kind)) *
                                            when->window_usec >=
                                    when->threshold_usec)
                                return true;
        }
        return false;
}

void policy_step(Policy *policy, const Frame *frame, Decisions *ret) {
        Frame estimated;

        if (policy->rules_without_triggers != 0 && frame->sampling == SAMPLE_FULL) {
                estimated = *frame;
                estimated.fired_usec = frame->fired_rules ? frame->fired_usec : frame->now_usec;
                for (unsigned r = 0; r < policy->config->n_rules; r++)
                        if ((policy->rules_without_triggers & BIT(r)) &&
                            would_fire(policy, frame, &policy->config->rules[r], r))
                                estimated.fired_rules |= BIT(r);
                frame = &estimated;
        }
        decisions_clear(ret);
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                if ((frame->fired_rules & BIT(r)) && policy->incidents[r].state == INCIDENT_IDLE)
                        rates_expect_stall(&policy->rates, frame->now_usec);
        rates_update(&policy->rates, frame);
        steps_tell_results(policy, frame, ret);
        operator_obey(policy, frame, ret);
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                Turn turn = turn_of(policy, frame, ret, r);

                if (turn.rule->mode != MODE_OFF)
                        incident_advance(&turn);
        }
        holds_declare(policy, frame->cgroups, ret);
        schedule(policy, frame, ret);
}

static int index_of_unchanged(const Config *config, const Rule *rule) {
        for (unsigned r = 0; config && r < config->n_rules; r++)
                if (strcmp(config->rules[r].name, rule->name) == 0 &&
                    config->rules[r].fingerprint == rule->fingerprint)
                        return (int)r;
        return -1;
}

/* Steps point into the configuration. */
static void rebind_step(Incident *incident, const Config *config) {
        const Action *old = incident->step.action;

        incident->step.action = NULL;
        for (unsigned a = 0; old && a < config->n_actions; a++)
                if (strcmp(config->actions[a].name, old->name) == 0)
                        incident->step.action = &config->actions[a];
}

void policy_reconfigure(Policy *policy, const Config *config, const Frame *frame, Decisions *ret) {
        unsigned n_old = policy->config->n_rules;
        int moves[RULES_MAX];
        Incident old[RULES_MAX];

        decisions_clear(ret);
        for (unsigned r = 0; r < n_old; r++) {
                Turn turn = turn_of(policy, frame, ret, r);

                moves[r] = index_of_unchanged(config, turn.rule);
                if (moves[r] < 0)
                        incident_close(&turn, config ? REASON_RELOAD : REASON_STOPPING);
                old[r] = policy->incidents[r];
                policy->incidents[r] = (Incident){ 0 };
        }
        if (!config)
                return;

        for (unsigned r = 0; r < n_old; r++) {
                if (moves[r] >= 0) {
                        policy->incidents[moves[r]] = old[r];
                        rebind_step(&policy->incidents[moves[r]], config);
                }
        }
        FOREACH_HOLD(hold, policy)
                hold->rule = moves[hold->rule];
        policy->config = config;
        holds_declare(policy, frame->cgroups, ret);
        ret->deadline_usec = frame->now_usec;
        ret->sampling = SAMPLE_SIZES;
}

IncidentState policy_rule_state(const Policy *policy, unsigned rule) {
        return policy->incidents[rule].state;
}

const Event *policy_rule_incident(const Policy *policy, const Frame *frame, unsigned rule) {
        (void)frame;
        return policy->incidents[rule].about.incident != 0 ? &policy->incidents[rule].about : NULL;
}

void policy_each_incident(const Policy *policy, const Frame *frame, IncidentVisitor visit, void *userdata) {
        for (unsigned r = 0; r < policy->config->n_rules; r++)
                if (policy_rule_incident(policy, frame, r))
                        visit(&policy->incidents[r].about, &policy->evidence[r], userdata);
}

void policy_each_hold(const Policy *policy, const Frame *frame, HoldVisitor visit, void *userdata) {
        FOREACH_HOLD(hold, policy) {
                Turn turn = turn_of((Policy *)policy, frame, NULL, hold->rule);

                for (unsigned step = 0; step < LADDER_MAX; step++) {
                        if (!hold_step_is_in_force(policy, hold, step))
                                continue;
                        Event event = hold_event(&turn, hold, step, EVENT_ACTION, REASON_OK);
                        visit(&event, userdata);
                }
        }
}
