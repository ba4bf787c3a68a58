/* SPDX-License-Identifier: MIT */
#include "record/directory.h"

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
        return strcmp(record_path("", *ret, LOG_SUFFIX).text + 1, file) == 0;
}

int record_directory_init(RecordDirectory *directory, const char *folder) {
        struct dirent **entries;
        int count = or_errno(scandir(folder, &entries, NULL, versionsort));

        *directory = (RecordDirectory){ 0 };
        if (count < 0)
                return count;
        directory->records = calloc(count + 1, sizeof(RecordName));
        for (int i = 0; i < count; i++) {
                if (directory->records &&
                    parse_name(entries[i]->d_name, &directory->records[directory->n_records]))
                        directory->n_records++;
                free(entries[i]);
        }
        free(entries);
        return directory->records ? 0 : -ENOMEM;
}

void record_directory_deinit(RecordDirectory *directory) {
        free(directory->records);
}
