/* SPDX-License-Identifier: MIT */
#include "record/recorder.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "config/load.h"

/* So that a chronic stall costs nothing for long. */
#define FRAMES_MAX_USEC MINUTES(5)

/* Frames leave one part in this many of the spool to the logs. */
#define LOG_RESERVE_DIVISOR 4

/* A budget may change for hours, which must not crowd the steps out of the log. */
#define BUDGET_CHANGES_BYTES_MAX KIB(256)

#define USUAL_CHECKPOINT_BYTES KIB(32)

/* Samples thin out as an incident ages: they are this part of its age apart. */
#define SAMPLES_PER_AGE 100

#define FOREACH_RECORDING(recording, recorder)                                                               \
        for (Recording * (recording) = (recorder)->recordings;                                               \
             (recording) < (recorder)->recordings + INCIDENTS_MAX; (recording)++)                            \
                if ((recording)->incident != 0)

void recorder_init(Recorder *recorder) {
        recorder->spool = (Spool){ recorder->spool_words, SPOOL_BASE_BYTES / sizeof(uint64_t), 0 };
        recorder->checkpoint.spool =
                (Spool){ recorder->checkpoint_words, ELEMENTSOF(recorder->checkpoint_words), 0 };
        explicit_bzero(recorder->spool_words, SPOOL_BASE_BYTES);
        explicit_bzero(recorder->checkpoint_words, USUAL_CHECKPOINT_BYTES);
}

void recorder_set_config(Recorder *recorder, const Config *config) {
        char *text = recorder->config.text;

        recorder->with_frames = 0;
        memcpy(recorder->role, config->role, sizeof(recorder->role));
        memset(text, 0, strlen(text));
        FILE *stream = fmemopen(text, sizeof(recorder->config.text) - 1, "w");
        if (!stream)
                return;
        config_print_without_urls(config, stream);
        bool is_cut = ferror(stream);
        if (fclose(stream) != 0 || is_cut) {
                memset(text, 0, strlen(text));
                log_warning(
                        "The merged configuration is over %zu KiB, so incidents are recorded without the frames that a replay needs.",
                        sizeof(recorder->config.text) / 1024);
        }
}

static uint32_t bit_of(const Recorder *recorder, const Recording *recording) {
        return BIT(recording - recorder->recordings);
}

static bool add_to_log(Recorder *recorder, const Recording *recording, PartKind kind, const void *data) {
        return spool_add(&recorder->spool, (PartHeader){ bit_of(recorder, recording), kind, 0 }, data);
}

static void take_evidence(Recorder *recorder, Recording *recording, const Evidence *evidence) {
        recording->culprit = evidence->culprit;
        add_to_log(recorder, recording, PART_EVIDENCE, evidence);
}

/* Returns the new recording's bit, or 0. */
static uint32_t open_recording(Recorder *recorder, const Frame *frame, uint64_t incident,
                               const Evidence *evidence) {
        Recording *recording = recorder->recordings;
        Opening opening = {
                .version = RECORD_VERSION,
                .release = RELIEFD_VERSION,
                .incident = incident,
                .at_usec = frame->now_usec,
                .realtime_usec = clock_read_usec(CLOCK_REALTIME),
                .n_slots = frame->n_slots,
        };

        memcpy(opening.role, recorder->role, sizeof(opening.role));
        while (recording < recorder->recordings + INCIDENTS_MAX && recording->incident != 0)
                recording++;
        if (recording == recorder->recordings + INCIDENTS_MAX ||
            !add_to_log(recorder, recording, PART_OPENING, &opening))
                return 0;
        *recording = (Recording){
                .incident = opening.incident,
                .opened_usec = frame->now_usec,
                .sufferer = evidence->sufferer,
                .sufferer_id = evidence->sufferer != SLOT_NONE ? frame->cgroups[evidence->sufferer].id : 0,
        };
        recorder->log_targets[recording - recorder->recordings].count = 0;
        take_evidence(recorder, recording, evidence);
        return bit_of(recorder, recording);
}

static bool announces(const Decisions *decisions, uint64_t incident) {
        for (unsigned i = 0; i < decisions->n_events; i++)
                if (decisions->events[i].type == EVENT_INCIDENT && decisions->events[i].incident == incident)
                        return true;
        return false;
}

/* The evidence is kept again whenever a step goes against someone new. */
static void follow_culprit(Recorder *recorder, const Evidence *evidence, uint64_t incident,
                           const Decisions *decisions) {
        FOREACH_RECORDING(recording, recorder)
                for (unsigned i = 0; i < decisions->n_begun; i++)
                        if (recording->incident == incident && decisions->begun[i]->incident == incident &&
                            recording->culprit != evidence->culprit)
                                take_evidence(recorder, recording, evidence);
}

typedef struct Visit {
        Recorder *recorder;
        const Frame *frame;
        const Decisions *decisions;
        uint32_t opened;
} Visit;

static void visit_incident(const Event *incident, const Evidence *evidence, void *userdata) {
        Visit *visit = userdata;

        if (announces(visit->decisions, incident->incident))
                visit->opened |= open_recording(visit->recorder, visit->frame, incident->incident, evidence);
        else if (evidence->at_usec == visit->frame->now_usec)
                follow_culprit(visit->recorder, evidence, incident->incident, visit->decisions);
}

static void take_sample(Recorder *recorder, Recording *recording, const Frame *frame) {
        StallSample sample = { .at_usec = frame->now_usec, .headroom_bytes = frame->host.headroom_bytes };
        Slot slot = recording->sufferer;

        if (frame->now_usec < recording->next_sample_usec)
                return;
        if (slot != SLOT_NONE) {
                if (frame->sampling != SAMPLE_FULL || slot >= frame->n_slots ||
                    frame->cgroups[slot].id != recording->sufferer_id)
                        return;
                sample.at_usec = frame_counted_usec(frame, slot);
                sample.resident_bytes = resident_bytes(&frame->cgroups[slot].memory);
                for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                        sample.stall_usec[resource] =
                                frame->cgroups[slot].counters[stall_counter(resource, STALL_SOME)];
        }
        add_to_log(recorder, recording, PART_SAMPLE, &sample);
        recording->next_sample_usec =
                frame->now_usec +
                max_u64(MSEC(90), (frame->now_usec - recording->opened_usec) / SAMPLES_PER_AGE);
}

static bool begin_frames(Recorder *recorder, Spool *spool, uint32_t opened, const Policy *policy) {
        return recorder->config.text[0] &&
               spool_add(spool, (PartHeader){ opened, PART_CONFIG, 0 }, &recorder->config) &&
               checkpoint_finish(&recorder->checkpoint, policy, spool, opened);
}

/* A frame goes in whole or not at all, and none can follow one that is missing. */
static void extend_frames(Recorder *recorder, uint32_t opened, const Policy *policy, const Frame *frame,
                          const Decisions *decisions) {
        Spool spool = recorder->spool;

        spool.capacity -= spool.capacity / LOG_RESERVE_DIVISOR;
        if (opened && begin_frames(recorder, &spool, opened, policy))
                recorder->with_frames |= opened;
        else
                spool.length = recorder->spool.length;

        if (recorder->with_frames && frame_writer_add_frame(&recorder->writer, &spool, recorder->with_frames,
                                                            frame, decisions, recorder->with_frames & opened))
                recorder->spool.length = spool.length;
        else
                recorder->with_frames = 0;
}

void recorder_prepare(Recorder *recorder, const Policy *policy, const Frame *frame) {
        recorder->checkpoint.is_taken = false;
        if (frame->sampling != SAMPLE_HEADROOM)
                checkpoint_begin(&recorder->checkpoint, policy);
}

static void grow_spool(Recorder *recorder, Slot n_slots) {
        Slot n_new = less_by(n_slots, recorder->most_slots);

        recorder->spool.capacity += n_new * SPOOL_BYTES_PER_CGROUP / sizeof(uint64_t);
        recorder->most_slots += n_new;
}

void recorder_take_frame(Recorder *recorder, const Policy *policy, const Frame *frame,
                         const Decisions *decisions) {
        Visit visit = { recorder, frame, decisions, 0 };

        grow_spool(recorder, frame->n_slots);
        policy_each_incident(policy, frame, visit_incident, &visit);
        FOREACH_RECORDING(recording, recorder) {
                take_sample(recorder, recording, frame);
                if (frame->now_usec - recording->opened_usec > FRAMES_MAX_USEC)
                        recorder->with_frames &= ~bit_of(recorder, recording);
        }
        extend_frames(recorder, visit.opened, policy, frame, decisions);
        recorder_take_events(recorder, frame->now_usec, decisions);
}

static void take_event(Recorder *recorder, Recording *recording, uint64_t now_usec, const Event *event) {
        bool is_budget_change = event->is_minor && event->type == EVENT_ACTION;
        size_t length = recorder->spool.length;
        DatedEvent dated = { now_usec, *event };

        if (is_budget_change && recording->budget_changes_bytes > BUDGET_CHANGES_BYTES_MAX)
                return;
        if (target_writer_add(&recorder->log_targets[recording - recorder->recordings], &recorder->spool,
                              bit_of(recorder, recording), PART_TARGET, event->targets))
                add_to_log(recorder, recording, PART_EVENT, &dated);
        if (is_budget_change)
                recording->budget_changes_bytes += (recorder->spool.length - length) * sizeof(uint64_t);
}

void recorder_take_events(Recorder *recorder, uint64_t now_usec, const Decisions *decisions) {
        for (const Event *event = decisions->events; event < decisions->events + decisions->n_events;
             event++) {
                FOREACH_RECORDING(recording, recorder) {
                        if (event->incident != recording->incident && event->type != EVENT_OPERATOR)
                                continue;
                        take_event(recorder, recording, now_usec, event);
                        if (event->type == EVENT_RESOLVED) {
                                recording->incident = 0;
                                recorder->with_frames &= ~bit_of(recorder, recording);
                        }
                }
        }
}
