/* SPDX-License-Identifier: MIT */
#include "record/replay.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "record/frame_reader.h"

typedef struct Run {
        FrameReader frames;
        Decisions decisions;
        const Config *config;

        /* Only without a checkpoint. */
        Resource cause;
        Outline recorded;
        Outline replayed;
        uint32_t last_token;
        Result results[CLAIMS_MAX + ORDERS_MAX]; /* that policy has yet to be given */
        unsigned n_results;
} Run;

/* A trigger of a recorded rule wakes the rule of the same name. */
static void translate_triggers(Run *run) {
        const Config *recorded = run->frames.recorded_config;
        Frame *frame = &run->frames.frame;
        uint32_t fired_rules = 0;

        for (unsigned old = 0; old < recorded->n_rules; old++)
                for (unsigned r = 0; (frame->fired_rules & BIT(old)) && r < run->config->n_rules; r++)
                        if (strcmp(recorded->rules[old].name, run->config->rules[r].name) == 0)
                                fired_rules |= BIT(r);
        frame->fired_rules = fired_rules;
}

static void compare_frame(Run *run, Replay *replay) {
        FrameReader *frames = &run->frames;

        policy_step(frames->policy, &frames->frame, &run->decisions);
        differences_add_unmatched(&replay->recorded, &frames->recorded, &run->decisions);
        differences_add_unmatched(&replay->replayed, &run->decisions, &frames->recorded);
        replay->n_same_decisions += replay_differs(replay) ? 0 : frames->recorded.n_events;
}

/* The recorded results answer another policy's tokens, so each step is taken to succeed instead. */
static void step_with_own_results(Run *run) {
        Frame *frame = &run->frames.frame;
        const Decisions *decisions = &run->decisions;
        uint32_t answered_token = run->last_token;

        frame->n_results = min_u64(run->n_results, RESULTS_MAX);
        for (unsigned i = 0; i < frame->n_results; i++)
                run->frames.results[i] = run->results[--run->n_results];
        policy_step(run->frames.policy, frame, &run->decisions);

        for (unsigned i = 0; i < decisions->n_claims + decisions->n_orders; i++) {
                uint32_t token = i < decisions->n_claims ? decisions->claims[i].token
                                                         : decisions->orders[i - decisions->n_claims].token;

                if (token > answered_token && run->n_results < ELEMENTSOF(run->results))
                        run->results[run->n_results++] = (Result){ .token = token,
                                                                   .outcome = OUTCOME_DONE,
                                                                   .at_usec = frame->now_usec };
                run->last_token = max_u64(run->last_token, token);
        }
}

/* Until the frames end, the shorter outline may yet catch up. */
static void compare_outlines(const Run *run, bool has_ended, Replay *replay) {
        unsigned n_same = replay->n_same_decisions = outlines_count_same(&run->recorded, &run->replayed);

        if (!has_ended && (n_same == run->recorded.count || n_same == run->replayed.count))
                return;
        if (n_same < run->recorded.count) {
                differences_add(&replay->recorded, &run->recorded.entries[n_same].event);
                replay->last_usec = min_u64(replay->last_usec, run->recorded.entries[n_same].at_usec);
        }
        if (n_same < run->replayed.count) {
                differences_add(&replay->replayed, &run->replayed.entries[n_same].event);
                replay->last_usec = min_u64(replay->last_usec, run->replayed.entries[n_same].at_usec);
        }
}

static void extend_outlines(Run *run, Replay *replay) {
        uint64_t now_usec = run->frames.frame.now_usec;

        step_with_own_results(run);
        outline_extend(&run->recorded, &run->frames.recorded, run->cause, now_usec);
        outline_extend(&run->replayed, &run->decisions, run->cause, now_usec);
        compare_outlines(run, false, replay);
}

/* The first frame is the one that opened the incident. */
static void begin(Run *run, Replay *replay) {
        FrameReader *frames = &run->frames;

        replay->has_checkpoint = frames->checkpoint.is_restored;
        for (unsigned i = frames->recorded.n_events; i-- > 0;)
                if (frames->recorded.events[i].type == EVENT_INCIDENT)
                        run->cause = frames->recorded.events[i].cause;
        if (run->config != frames->recorded_config || !replay->has_checkpoint)
                policy_try_config(frames->policy, run->config, &frames->frame, &run->decisions);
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
                if (ret->n_frames++ == 0)
                        begin(run, ret);
                translate_triggers(run);
                ret->last_usec = frames->frame.now_usec;
                if (ret->has_checkpoint)
                        compare_frame(run, ret);
                else
                        extend_outlines(run, ret);
        }
        if (!ret->has_checkpoint && !replay_differs(ret))
                compare_outlines(run, true, ret);
        ret->is_damaged = reader.is_damaged;
        outline_deinit(&run->recorded);
        outline_deinit(&run->replayed);
        frame_reader_deinit(frames);
        free(run);
        return ret->n_frames > 0 ? 0 : -ENODATA;
}

void replay_deinit(Replay *replay) {
        differences_deinit(&replay->recorded);
        differences_deinit(&replay->replayed);
}
