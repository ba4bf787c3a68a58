/* SPDX-License-Identifier: MIT */
#include "record/retention.h"

#include <sys/stat.h>

#include "common/base/cleanup.h"
#include "common/protocol/json.h"
#include "record/reader.h"

typedef enum Space {
        SPACE_LOGS,   /* counted */
        SPACE_FRAMES, /* in bytes */
        SPACE_COUNT,
} Space;

typedef struct Bound {
        Space space;
        uint64_t most;
        uint64_t recent; /* the newest stay as far as they add up to this */
} Bound;

typedef struct Entry {
        RatedRecord record;
        bool is_rated;
        bool is_open;
        uint64_t sizes[SPACE_COUNT]; /* 0: removed */
} Entry;

typedef struct Listing {
        const char *folder;
        Entry *entries; /* the oldest first */
        size_t count;
} Listing;

Importance event_importance(const Event *event) {
        if (event->type != EVENT_ACTION || event->is_minor)
                return IMPORTANCE_NO_STEP;
        return event->reason == REASON_OK ? IMPORTANCE_STEP_TAKEN : IMPORTANCE_STEP_CHOSEN;
}

/* A log that cannot be opened, or is of a later format, may hold a step. */
static Importance read_importance(const char *path) {
        _cleanup_(reader_deinit) Reader reader = { 0 };
        Importance importance = IMPORTANCE_NO_STEP;
        DatedEvent dated;

        if (reader_init(&reader, path) < 0 ||
            (reader_next(&reader) && integer_at(json_array_get(reader.line, 2), "version") > RECORD_VERSION))
                return IMPORTANCE_STEP_TAKEN;
        while (importance < IMPORTANCE_STEP_TAKEN && reader_next(&reader))
                if (reader.kind == PART_EVENT && reader_decode(&reader, &dated))
                        importance = max_u64(importance, event_importance(&dated.event));
        return importance;
}

/* Reads the log only if the answer depends on it. */
static bool matters_at_least(const Listing *listing, Entry *entry, Importance importance) {
        if (importance > IMPORTANCE_NO_STEP && !entry->is_rated) {
                entry->record.importance =
                        read_importance(record_path(listing->folder, entry->record.name, LOG_SUFFIX).text);
                entry->is_rated = true;
        }
        return entry->record.importance >= importance;
}

static uint64_t size_at_least(const Listing *listing, Entry *entry, Space space, Importance importance) {
        return entry->sizes[space] > 0 && matters_at_least(listing, entry, importance) ? entry->sizes[space]
                                                                                       : 0;
}

/* Frames are of no use without their log. */
static void remove_from(const Listing *listing, Entry *entry, Space space) {
        unlink(record_path(listing->folder, entry->record.name, FRAMES_SUFFIX).text);
        entry->sizes[SPACE_FRAMES] = 0;
        if (space == SPACE_LOGS)
                unlink(record_path(listing->folder, entry->record.name, LOG_SUFFIX).text);
        entry->sizes[space] = 0;
}

/* Removes records of this importance until they fit beside the more important ones. Returns whether they do.
 */
static bool trim(const Listing *listing, Bound bound, Importance importance) {
        Entry *end = listing->entries + listing->count;
        uint64_t total = 0;

        for (Entry *entry = listing->entries; entry < end; entry++)
                total += size_at_least(listing, entry, bound.space, importance);
        uint64_t left = total; /* of this entry and the newer ones */
        for (Entry *entry = listing->entries; entry < end && total > bound.most && left > bound.recent;
             entry++) {
                uint64_t size = size_at_least(listing, entry, bound.space, importance);

                left -= size;
                if (size == 0 || entry->is_open ||
                    (importance < IMPORTANCE_STEP_TAKEN && matters_at_least(listing, entry, importance + 1)))
                        continue;
                remove_from(listing, entry, bound.space);
                total -= size;
        }
        return total <= bound.most;
}

static const RatedRecord *find(const RatedRecord *records, size_t count, RecordName name) {
        for (const RatedRecord *record = records; record < records + count; record++)
                if (record->name.number == name.number && record->name.incident == name.incident)
                        return record;
        return NULL;
}

static Entry entry_of(const Retention *retention, const char *folder, RecordName name) {
        const RatedRecord *open = find(retention->open, INCIDENTS_MAX, name),
                          *rated = open ?: find(retention->rated, retention->n_rated, name);
        struct stat info;

        return (Entry){
                .record = rated ? *rated : (RatedRecord){ .name = name },
                .is_rated = rated,
                .is_open = open,
                .sizes = { 1, stat(record_path(folder, name, FRAMES_SUFFIX).text, &info) == 0 ? info.st_size
                                                                                              : 0 },
        };
}

void retention_make_room(Retention *retention, const char *folder, unsigned index, Slot n_slots) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;
        const RatedRecord *newcomer = &retention->open[index];
        const Bound bounds[] = { { SPACE_LOGS, RECORDS_KEPT_MAX, RECORDS_RECENT },
                                 { SPACE_FRAMES, all_frames_bytes_max(n_slots),
                                   2 * frames_bytes_max(n_slots) } };

        if (record_directory_init(&directory, folder) < 0)
                return;
        Entry *entries = calloc(directory.n_records + 1, sizeof(Entry));
        if (!entries)
                return;
        Listing listing = { folder, entries, directory.n_records };
        for (size_t i = 0; i < listing.count; i++) {
                entries[i] = entry_of(retention, folder, directory.records[i]);
                if (directory.records[i].number == newcomer->name.number)
                        entries[i].sizes[SPACE_FRAMES] = frames_bytes_max(n_slots);
        }

        for (const Bound *bound = bounds; bound < bounds + ELEMENTSOF(bounds); bound++)
                for (Importance importance = 0; importance <= newcomer->importance; importance++)
                        if (trim(&listing, *bound, importance))
                                break;

        retention->n_rated = 0;
        for (size_t i = listing.count; i-- > 0 && retention->n_rated < ELEMENTSOF(retention->rated);)
                if (entries[i].is_rated && entries[i].sizes[SPACE_LOGS] > 0)
                        retention->rated[retention->n_rated++] = entries[i].record;
        free(entries);
}
