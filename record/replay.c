/* SPDX-License-Identifier: MIT */
#include "record/replay.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "record/scene.h"

typedef struct Run {
        Scene scene;
        Decisions decisions;
        const Config *config;
        Config carried_config;
        Rule carried_rules[RULES_MAX];
} Run;

static const Rule *namesake(const Config *config, const Rule *rule) {
        for (const Rule *other = config->rules; other < config->rules + config->n_rules; other++)
                if (strcmp(other->name, rule->name) == 0)
                        return other;
        return NULL;
}

static bool holds_would_carry_over(const Run *run, unsigned index, const Rule *rule) {
        const Config *recorded = run->scene.recorded_config;
        const Rule *old = &recorded->rules[index];
        const Action *awaited = run->scene.policy->incidents[index].step.action;
        bool has_namesake = !awaited;

        for (unsigned a = 0; awaited && a < run->config->n_actions; a++)
                has_namesake |= strcmp(run->config->actions[a].name, awaited->name) == 0;
        FOREACH_HOLD(hold, run->scene.policy)
                for (unsigned step = 0; hold->rule == index && step <= hold->step; step++)
                        if (step >= old->n_steps || step >= rule->n_steps ||
                            recorded->actions[old->steps[step]].type !=
                                    run->config->actions[rule->steps[step]].type)
                                return false;
        return has_namesake;
}

/* Like a reload, but a changed rule keeps what it has seen so far: it would have seen the same. */
static void switch_config(Run *run) {
        Scene *scene = &run->scene;

        run->carried_config = *scene->recorded_config;
        run->carried_config.rules = run->carried_rules;
        for (unsigned r = 0; r < run->carried_config.n_rules; r++) {
                const Rule *rule = namesake(run->config, &scene->recorded_config->rules[r]);

                run->carried_rules[r] = scene->recorded_config->rules[r];
                if (rule && rule->mode != MODE_OFF && holds_would_carry_over(run, r, rule))
                        run->carried_rules[r].fingerprint = rule->fingerprint;
        }
        scene->policy->config = &run->carried_config;
        policy_reconfigure(scene->policy, run->config, &scene->frame, &run->decisions);
}

/* Only the recorded rules had triggers, so those of another are estimated from the rates. */
static bool would_fire(const Scene *scene, const Rule *rule, unsigned index) {
        FOREACH_CGROUP(slot, scene->cgroups, scene->frame.n_slots) {
                if (!(scene->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(slot == SLOT_ROOT && rule_watches_host(rule)))
                        continue;
                for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++)
                        if (!when->is_headroom && rate_share(&scene->policy->rates, slot,
                                                             stall_counter(when->resource, when->kind)) *
                                                                  when->window_usec >=
                                                          when->threshold_usec)
                                return true;
        }
        return false;
}

static bool has_same_triggers(const Run *run, const Rule *old, const Rule *rule, unsigned index) {
        const Scene *scene = &run->scene;
        const Config *recorded = scene->recorded_config;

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
        FOREACH_CGROUP(slot, scene->cgroups, scene->frame.n_slots)
                if ((scene->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(cgroup_membership(&scene->cgroups[slot], recorded).watched_by &
                      BIT(old - recorded->rules)))
                        return false;
        return true;
}

static void translate_triggers(Run *run) {
        const Config *recorded = run->scene.recorded_config;
        Frame *frame = &run->scene.frame;
        uint32_t fired_rules = 0;

        for (unsigned r = 0; r < run->config->n_rules && frame->sampling == SAMPLE_FULL; r++) {
                const Rule *rule = &run->config->rules[r], *old = namesake(recorded, rule);

                if ((old && (frame->fired_rules & BIT(old - recorded->rules))) ||
                    (!(old && has_same_triggers(run, old, rule, r)) && would_fire(&run->scene, rule, r)))
                        fired_rules |= BIT(r);
        }
        if (frame->fired_rules == 0)
                frame->fired_usec = frame->now_usec;
        frame->fired_rules = fired_rules;
}

static bool is_same_decision(const Event *a, const Event *b) {
        return a->type == b->type && a->reason == b->reason && a->cause == b->cause &&
               strcmp(a->sufferer, b->sufferer) == 0 && strcmp(a->target, b->target) == 0 &&
               strcmp(a->action_name, b->action_name) == 0 && a->action == b->action &&
               a->signal == b->signal && a->limit.amount == b->limit.amount &&
               a->limit.operations == b->limit.operations;
}

static const Event *decision_at(const Decisions *decisions, unsigned index) {
        return index < decisions->n_events ? &decisions->events[index]
                                           : decisions->begun[index - decisions->n_events];
}

static void find_unmatched(const Decisions *these, const Decisions *those, Differences *ret) {
        bool is_taken[EVENTS_MAX + RULES_MAX] = { 0 };
        unsigned n_those = those->n_events + those->n_begun;

        for (unsigned i = 0; i < these->n_events + these->n_begun && ret->count < DIFFERENCES_MAX; i++) {
                unsigned j = 0;

                while (j < n_those &&
                       (is_taken[j] || !is_same_decision(decision_at(these, i), decision_at(those, j))))
                        j++;
                if (j < n_those)
                        is_taken[j] = true;
                else
                        ret->events[ret->count++] = *decision_at(these, i);
        }
}

int replay_run(const char *frames_path, const Config *config, Replay *ret) {
        _cleanup_(reader_deinit) Reader reader = { 0 };
        int r = reader_init(&reader, frames_path);
        Run *run = r < 0 ? NULL : calloc(1, sizeof(*run));

        *ret = (Replay){ 0 };
        if (!run)
                return r ?: -ENOMEM;
        Scene *scene = &run->scene;
        while (!replay_differs(ret) && scene_read_frame(scene, &reader)) {
                run->config = config ?: scene->recorded_config;
                scene_apply_config(scene, run->config);
                if (config && ret->n_frames == 0)
                        switch_config(run);
                if (config)
                        translate_triggers(run);
                policy_step(scene->policy, &scene->frame, &run->decisions);

                find_unmatched(&scene->recorded, &run->decisions, &ret->recorded);
                find_unmatched(&run->decisions, &scene->recorded, &ret->replayed);
                ret->n_same_decisions += replay_differs(ret) ? 0 : scene->recorded.n_events;
                ret->last_usec = scene->frame.now_usec;
                ret->n_frames++;
        }
        ret->is_damaged = reader.is_damaged;
        scene_deinit(scene);
        free(run);
        return ret->n_frames > 0 ? 0 : -ENODATA;
}
