/* SPDX-License-Identifier: MIT */
#include "record/reader.h"

#include <stdio_ext.h>
#include <string.h>

#include "common/base/cleanup.h"

int reader_init(Reader *reader, const char *path) {
        *reader = (Reader){ .stream = fopen(path, "re") };
        if (!reader->stream)
                return or_errno(-1);
        /* Or the daemon's exit() could wait for a read from a hung disk. */
        __fsetlocking(reader->stream, FSETLOCKING_BYCALLER);
        return 0;
}

void reader_deinit(Reader *reader) {
        json_decref(reader->line);
        if (reader->stream)
                fclose(reader->stream);
}

static bool read_line(Reader *reader) {
        _cleanup_free_ char *text = NULL;
        size_t size = 0;

        ssize_t length = reader->is_damaged ? -1 : getline(&text, &size, reader->stream);
        if (length < 0)
                return false;
        json_decref(reader->line);
        reader->line = json_loadb(text, length, 0, NULL);
        return true;
}

/* Version 1 spelt out the state of its policy, which is of no use to any other. */
static bool is_state_of_version_1(const char *name) {
        static const char *const names[] = { "policy",  "incident", "hold",       "reprieve",   "dismissal",
                                             "pending", "rates",    "host-track", "disk-track", "track" };

        for (size_t i = 0; i < ELEMENTSOF(names); i++)
                if (strcmp(name, names[i]) == 0)
                        return true;
        return false;
}

bool reader_next(Reader *reader) {
        const char *name;
        int index = -1;

        do {
                if (!read_line(reader))
                        return false;
                if (json_unpack(reader->line, "[s i {}]", &name, &index) < 0)
                        name = "";
        } while (is_state_of_version_1(name));
        reader->index = index;
        for (reader->kind = 0; reader->kind < PART_KIND_COUNT; reader->kind++)
                if (strcmp(name, part_types[reader->kind].name) == 0 &&
                    reader->index < part_types[reader->kind].n_places)
                        return true;
        reader->is_damaged = true;
        return false;
}

bool reader_decode(Reader *reader, void *ret) {
        const PartType *type = &part_types[reader->kind];

        memset(ret, 0, type->size);
        reader->is_damaged |= !codec_decode(type->fields, json_array_get(reader->line, 2), ret);
        return !reader->is_damaged;
}
