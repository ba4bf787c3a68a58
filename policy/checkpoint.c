/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "policy/state.h"

#define SAVE(member)                                                                                         \
        visit((const char *)&(member) - (const char *)policy, &(member), sizeof(member), userdata)

void policy_save(const Policy *policy, CheckpointPart part, RegionVisitor visit, void *userdata) {
        uint64_t step_actions[RULES_MAX] = { 0 };

        if (part == CHECKPOINT_RATES) {
                SAVE(policy->rates.host);
                for (Slot slot = 0; slot < CGROUPS_MAX; slot++)
                        if (policy->rates.tracks[slot].id != 0)
                                SAVE(policy->rates.tracks[slot]);
                return;
        }
        visit(offsetof(Policy, last_incident_id), &policy->last_incident_id,
              offsetof(Policy, holds) - offsetof(Policy, last_incident_id), userdata);
        visit(offsetof(Policy, rates), &policy->rates, offsetof(Rates, host), userdata);
        FOREACH_HOLD(hold, policy)
                SAVE(*hold);
        SAVE(policy->exemptions);
        SAVE(policy->dismissals);
        SAVE(policy->pending);
        for (unsigned r = 0; r < policy->config->n_rules; r++) {
                Incident incident = policy->incidents[r];

                step_actions[r] =
                        incident.step.action ? incident.step.action - policy->config->actions + 1 : 0;
                incident.step.action = NULL;
                visit(offsetof(Policy, incidents) + r * sizeof(incident), &incident, sizeof(incident),
                      userdata);
        }
        visit(offsetof(Policy, step_actions), step_actions, sizeof(step_actions), userdata);
}

bool policy_restore(Policy *policy, size_t offset, const void *bytes, size_t size) {
        if (offset < offsetof(Policy, last_incident_id) || offset > sizeof(*policy) ||
            size > sizeof(*policy) - offset)
                return false;
        memcpy((char *)policy + offset, bytes, size);
        for (unsigned r = 0; r < RULES_MAX; r++)
                if (policy->step_actions[r] - 1 < policy->config->n_actions)
                        policy->incidents[r].step.action =
                                &policy->config->actions[policy->step_actions[r] - 1];
        return true;
}

static const Rule *namesake(const Config *config, const Rule *rule) {
        for (const Rule *other = config->rules; other < config->rules + config->n_rules; other++)
                if (strcmp(other->name, rule->name) == 0)
                        return other;
        return NULL;
}

static bool holds_would_carry_over(const Policy *policy, const Config *config, unsigned index,
                                   const Rule *rule) {
        const Config *recorded = policy->config;
        const Rule *old = &recorded->rules[index];
        const Action *awaited = policy->incidents[index].step.action;
        bool has_namesake = !awaited;

        for (unsigned a = 0; awaited && a < config->n_actions; a++)
                has_namesake |= strcmp(config->actions[a].name, awaited->name) == 0;
        FOREACH_HOLD(hold, policy)
                for (unsigned step = 0; hold->rule == index && step <= hold->step; step++)
                        if (step >= old->n_steps || step >= rule->n_steps ||
                            recorded->actions[old->steps[step]].type !=
                                    config->actions[rule->steps[step]].type)
                                return false;
        return has_namesake;
}

static bool has_same_triggers(const Policy *policy, const Frame *frame, const Rule *old, const Rule *rule,
                              unsigned index) {
        const Config *recorded = policy->config;

        if (old->fingerprint == rule->fingerprint)
                return true;
        if (old->mode == MODE_OFF || old->n_when != rule->n_when ||
            rule_watches_host(old) != rule_watches_host(rule))
                return false;
        for (unsigned i = 0; i < rule->n_when; i++)
                if (old->when[i].resource != rule->when[i].resource ||
                    old->when[i].kind != rule->when[i].kind ||
                    old->when[i].threshold_usec != rule->when[i].threshold_usec ||
                    old->when[i].window_usec != rule->when[i].window_usec)
                        return false;
        FOREACH_CGROUP(slot, frame->cgroups, frame->n_slots)
                if ((frame->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(cgroup_membership(&frame->cgroups[slot], recorded).watched_by &
                      BIT(old - recorded->rules)))
                        return false;
        return true;
}

void policy_try_config(Policy *policy, const Config *config, const Frame *frame, Decisions *ret) {
        Config carried = *policy->config;
        Rule rules[RULES_MAX];

        for (unsigned r = 0; r < config->n_rules; r++) {
                const Rule *old = namesake(policy->config, &config->rules[r]);

                if (policy->counted_usec == 0 || !old ||
                    !has_same_triggers(policy, frame, old, &config->rules[r], r))
                        policy->rules_without_triggers |= BIT(r);
        }
        for (unsigned r = 0; r < carried.n_rules; r++) {
                const Rule *rule = namesake(config, &carried.rules[r]);

                rules[r] = carried.rules[r];
                if (rule && rule->mode != MODE_OFF && holds_would_carry_over(policy, config, r, rule))
                        rules[r].fingerprint = rule->fingerprint;
        }
        carried.rules = rules;
        policy->config = &carried;
        policy_reconfigure(policy, config, frame, ret);
        policy->config = config;
}
