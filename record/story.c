/* SPDX-License-Identifier: MIT */
#include "record/story.h"

#include "common/base/cleanup.h"
#include "common/protocol/json.h"
#include "record/reader.h"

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

int story_load(Story *story, const char *path) {
        _cleanup_(reader_deinit) Reader reader = { 0 };
        int r = reader_init(&reader, path);

        *story = (Story){ 0 };
        if (r < 0)
                return r;
        if (!reader_next(&reader) || reader.kind != PART_OPENING)
                return -EBADMSG;
        if (integer_at(json_array_get(reader.line, 2), "version") > RECORD_VERSION)
                return -EPROTO;
        reader_decode(&reader, &story->opening);

        while (reader_next(&reader)) {
                if (reader.kind == PART_EVIDENCE)
                        story->evidence = append(&reader, story->evidence, &story->n_evidence);
                else if (reader.kind == PART_EVENT)
                        story->events = append(&reader, story->events, &story->n_events);
                else if (reader.kind == PART_SAMPLE)
                        story->samples = append(&reader, story->samples, &story->n_samples);
                else
                        reader.is_damaged = true;
        }
        story->is_damaged = reader.is_damaged;
        FOREACH_EVENT(dated, story)
                if (!story->incident && dated->event.type == EVENT_INCIDENT)
                        story->incident = &dated->event;
        return story->incident && story->n_evidence > 0 ? 0 : -EBADMSG;
}

void story_deinit(Story *story) {
        free(story->evidence);
        free(story->events);
        free(story->samples);
}

const DatedEvent *story_end(const Story *story) {
        const DatedEvent *last = &story->events[story->n_events - 1];

        return last->event.type == EVENT_RESOLVED ? last : NULL;
}
