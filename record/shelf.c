/* SPDX-License-Identifier: MIT */
#include "record/shelf.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "record/format.h"

RecordPath record_path(const char *folder, RecordName name, const char *suffix) {
        RecordPath path;

        snprintf(path.text, sizeof(path.text), "%s/%06" PRIu64 "-%016" PRIx64 "%s", folder, name.number,
                 name.incident, suffix);
        return path;
}

static bool parse_name(const char *file, RecordName *ret) {
        char *end;

        ret->number = strtoull(file, &end, 10);
        ret->incident = *end == '-' ? strtoull(end + 1, NULL, 16) : 0;
        return strcmp(record_path("", *ret, STORY_SUFFIX).text + 1, file) == 0;
}

int shelf_init(Shelf *shelf, const char *folder) {
        struct dirent **entries;
        int count = or_errno(scandir(folder, &entries, NULL, versionsort));

        *shelf = (Shelf){ 0 };
        if (count < 0)
                return count;
        shelf->records = calloc(count + 1, sizeof(RecordName));
        for (int i = 0; i < count; i++) {
                if (shelf->records && parse_name(entries[i]->d_name, &shelf->records[shelf->n_records]))
                        shelf->n_records++;
                free(entries[i]);
        }
        free(entries);
        return shelf->records ? 0 : -ENOMEM;
}

void shelf_deinit(Shelf *shelf) {
        free(shelf->records);
}
