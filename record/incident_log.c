/* SPDX-License-Identifier: MIT */
#include "record/incident_log.h"

#include "common/base/cleanup.h"
#include "common/protocol/json.h"
#include "record/reader.h"
#include "record/target_parts.h"

/* Returns the array, which may have moved. */
static void *append(Reader *reader, void *array, size_t *count) {
        size_t size = part_types[reader->kind].size;
        char *longer = reallocarray(array, *count + 1, size);

        if (!longer)
                reader->is_damaged = true;
        else if (reader_decode(reader, longer + *count * size))
                ++*count;
        return longer ?: array;
}

static void append_event(IncidentLog *log, Reader *reader, const TargetReader *targets) {
        log->events = append(reader, log->events, &log->n_events);
        if (!reader->is_damaged &&
            !target_reader_fill(targets, &log->events[log->n_events - 1].event.targets))
                reader->is_damaged = true;
}

int incident_log_load(IncidentLog *log, const char *path) {
        _cleanup_(reader_deinit) Reader reader = { 0 };
        int r = reader_init(&reader, path);

        *log = (IncidentLog){ 0 };
        if (r < 0)
                return r;
        if (!reader_next(&reader) || reader.kind != PART_OPENING)
                return -EBADMSG;
        if (integer_at(json_array_get(reader.line, 2), "version") > RECORD_VERSION)
                return -EPROTO;
        reader_decode(&reader, &log->opening);

        TargetReader *targets = calloc(1, sizeof(*targets));
        if (!targets)
                return -ENOMEM;
        while (reader_next(&reader)) {
                if (reader.kind == PART_EVIDENCE)
                        log->evidence = append(&reader, log->evidence, &log->n_evidence);
                else if (reader.kind == PART_EVENT)
                        append_event(log, &reader, targets);
                else if (reader.kind == PART_TARGET)
                        reader_decode(&reader, &targets->targets[reader.index]);
                else if (reader.kind == PART_SAMPLE)
                        log->samples = append(&reader, log->samples, &log->n_samples);
                else
                        reader.is_damaged = true;
        }
        free(targets);
        log->is_damaged = reader.is_damaged;
        FOREACH_EVENT(dated, log)
                if (!log->incident && dated->event.type == EVENT_INCIDENT)
                        log->incident = &dated->event;
        return log->incident && log->n_evidence > 0 ? 0 : -EBADMSG;
}

void incident_log_deinit(IncidentLog *log) {
        for (size_t i = 0; i < log->n_events; i++)
                target_list_free(&log->events[i].event.targets);
        free(log->evidence);
        free(log->events);
        free(log->samples);
}

const DatedEvent *incident_log_end(const IncidentLog *log) {
        const DatedEvent *last = &log->events[log->n_events - 1];

        return last->event.type == EVENT_RESOLVED ? last : NULL;
}
