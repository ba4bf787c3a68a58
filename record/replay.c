/* SPDX-License-Identifier: MIT */
#include "record/replay.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "record/frame_reader.h"

typedef struct Run {
        FrameReader frames;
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
        const Config *recorded = run->frames.recorded_config;
        const Rule *old = &recorded->rules[index];
        const Action *awaited = run->frames.policy->incidents[index].step.action;
        bool has_namesake = !awaited;

        for (unsigned a = 0; awaited && a < run->config->n_actions; a++)
                has_namesake |= strcmp(run->config->actions[a].name, awaited->name) == 0;
        FOREACH_HOLD(hold, run->frames.policy)
                for (unsigned step = 0; hold->rule == index && step <= hold->step; step++)
                        if (step >= old->n_steps || step >= rule->n_steps ||
                            recorded->actions[old->steps[step]].type !=
                                    run->config->actions[rule->steps[step]].type)
                                return false;
        return has_namesake;
}

/* Like a reload, but a changed rule keeps what it has seen so far: it would have seen the same. */
static void switch_config(Run *run) {
        FrameReader *frames = &run->frames;

        run->carried_config = *frames->recorded_config;
        run->carried_config.rules = run->carried_rules;
        for (unsigned r = 0; r < run->carried_config.n_rules; r++) {
                const Rule *rule = namesake(run->config, &frames->recorded_config->rules[r]);

                run->carried_rules[r] = frames->recorded_config->rules[r];
                if (rule && rule->mode != MODE_OFF && holds_would_carry_over(run, r, rule))
                        run->carried_rules[r].fingerprint = rule->fingerprint;
        }
        frames->policy->config = &run->carried_config;
        policy_reconfigure(frames->policy, run->config, &frames->frame, &run->decisions);
}

/* Only the recorded rules had triggers, so those of another are estimated from the rates. */
static bool would_fire(const FrameReader *frames, const Rule *rule, unsigned index) {
        FOREACH_CGROUP(slot, frames->cgroups, frames->frame.n_slots) {
                if (!(frames->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(slot == SLOT_ROOT && rule_watches_host(rule)))
                        continue;
                for (const Condition *when = rule->when; when < rule->when + rule->n_when; when++)
                        if (!when->is_headroom && rate_share(&frames->policy->rates, slot,
                                                             stall_counter(when->resource, when->kind)) *
                                                                  when->window_usec >=
                                                          when->threshold_usec)
                                return true;
        }
        return false;
}

static bool has_same_triggers(const Run *run, const Rule *old, const Rule *rule, unsigned index) {
        const FrameReader *frames = &run->frames;
        const Config *recorded = frames->recorded_config;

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
        FOREACH_CGROUP(slot, frames->cgroups, frames->frame.n_slots)
                if ((frames->cgroups[slot].membership.watched_by & BIT(index)) &&
                    !(cgroup_membership(&frames->cgroups[slot], recorded).watched_by &
                      BIT(old - recorded->rules)))
                        return false;
        return true;
}

static void translate_triggers(Run *run) {
        const Config *recorded = run->frames.recorded_config;
        Frame *frame = &run->frames.frame;
        uint32_t fired_rules = 0;

        for (unsigned r = 0; r < run->config->n_rules && frame->sampling == SAMPLE_FULL; r++) {
                const Rule *rule = &run->config->rules[r], *old = namesake(recorded, rule);

                if ((old && (frame->fired_rules & BIT(old - recorded->rules))) ||
                    (!(old && has_same_triggers(run, old, rule, r)) && would_fire(&run->frames, rule, r)))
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
        FrameReader *frames = &run->frames;
        while (!replay_differs(ret) && frame_reader_next(frames, &reader)) {
                run->config = config ?: frames->recorded_config;
                frame_reader_apply_config(frames, run->config);
                if (config && ret->n_frames == 0)
                        switch_config(run);
                if (config)
                        translate_triggers(run);
                policy_step(frames->policy, &frames->frame, &run->decisions);

                find_unmatched(&frames->recorded, &run->decisions, &ret->recorded);
                find_unmatched(&run->decisions, &frames->recorded, &ret->replayed);
                ret->n_same_decisions += replay_differs(ret) ? 0 : frames->recorded.n_events;
                ret->last_usec = frames->frame.now_usec;
                ret->n_frames++;
        }
        ret->is_damaged = reader.is_damaged;
        frame_reader_deinit(frames);
        free(run);
        return ret->n_frames > 0 ? 0 : -ENODATA;
}
