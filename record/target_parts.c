/* SPDX-License-Identifier: MIT */
#include "record/target_parts.h"

#include <stdlib.h>

#include "record/bytes.h"

bool target_writer_add(TargetWriter *writer, Spool *spool, uint32_t audience, PartKind kind,
                       TargetList targets) {
        for (unsigned i = 0; i < targets.count; i++) {
                size_t length = strnlen(targets.paths[i], CGROUP_PATH_MAX - 1);
                uint64_t digest = digest_add(0, targets.paths[i], length);

                if (i < writer->count && digest == writer->digests[i])
                        continue;
                SavedTarget saved = { 0 };
                memcpy(saved.path, targets.paths[i], length);
                if (!spool_add(spool, (PartHeader){ audience, kind, i }, &saved))
                        return false;
                writer->digests[i] = digest;
                writer->count = max_u64(writer->count, i + 1);
        }
        return true;
}

bool target_reader_fill(const TargetReader *reader, TargetList *list) {
        const char *paths[TARGETS_MAX];
        unsigned count = list->count, n_known = 0;

        for (; n_known < count && reader->targets[n_known].path[0]; n_known++)
                paths[n_known] = reader->targets[n_known].path;
        *list = target_list_copy((TargetList){ paths, n_known == count ? count : 0 });
        return list->count == count;
}

TargetList target_list_copy(TargetList list) {
        size_t size = list.count * sizeof(char *);

        for (unsigned i = 0; i < list.count; i++)
                size += strlen(list.paths[i]) + 1;
        const char **paths = size > 0 ? malloc(size) : NULL;
        if (!paths)
                return (TargetList){ 0 };
        char *text = (char *)(paths + list.count);
        for (unsigned i = 0; i < list.count; i++) {
                paths[i] = text;
                text = stpcpy(text, list.paths[i]) + 1;
        }
        return (TargetList){ paths, list.count };
}

void target_list_free(TargetList *list) {
        free((void *)list->paths);
        *list = (TargetList){ 0 };
}
