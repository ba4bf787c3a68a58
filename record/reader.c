/* SPDX-License-Identifier: MIT */
#include "record/reader.h"

#include <string.h>

#include "common/base/cleanup.h"

int reader_init(Reader *reader, const char *path) {
        *reader = (Reader){ .stream = fopen(path, "re") };
        return reader->stream ? 0 : or_errno(-1);
}

void reader_deinit(Reader *reader) {
        json_decref(reader->line);
        if (reader->stream)
                fclose(reader->stream);
}

bool reader_next(Reader *reader) {
        _cleanup_free_ char *text = NULL;
        size_t size = 0;
        const char *name = "";
        int index = -1;

        ssize_t length = reader->is_damaged ? -1 : getline(&text, &size, reader->stream);
        if (length < 0)
                return false;
        json_decref(reader->line);
        reader->line = json_loadb(text, length, 0, NULL);
        json_unpack(reader->line, "[s i {}]", &name, &index);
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
