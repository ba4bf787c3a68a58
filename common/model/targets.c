/* SPDX-License-Identifier: MIT */
#include "common/model/targets.h"

#include <string.h>

/* The rest of a store has room for 600 lists without their middles. */
#define WHOLE_LISTS_BYTES MIB(1)

const char *event_budget_parent(const Event *event) {
        const char *last = event->targets.count > 0 ? event->targets.paths[event->targets.count - 1] : NULL;

        return last && strcmp(last, event->target) != 0 && path_is_within(event->target, last) ? last : NULL;
}

Event target_store_copy_event(TargetStore *store, const Event *event) {
        unsigned count = event->targets.count;
        size_t start = (store->length + sizeof(char *) - 1) / sizeof(char *) * sizeof(char *);
        size_t end = start + count * sizeof(char *);
        Event copy = *event;

        copy.targets = (TargetList){ 0 };
        if (count == 0 || (count == 1 && strcmp(event->targets.paths[0], event->target) == 0) ||
            max_u64(end, WHOLE_LISTS_BYTES) + 3 * (size_t)CGROUP_PATH_MAX > sizeof(store->bytes))
                return copy;
        const char **paths = (const char **)(store->bytes + start);
        for (unsigned i = 0; i < count; i++) {
                size_t length = strnlen(event->targets.paths[i], CGROUP_PATH_MAX - 1);

                paths[i] = "";
                if (i > 0 && i < count - 1 && end > WHOLE_LISTS_BYTES)
                        continue;
                paths[i] = memcpy(store->bytes + end, event->targets.paths[i], length);
                store->bytes[end + length] = '\0';
                end += length + 1;
        }
        store->length = end;
        copy.targets = (TargetList){ paths, count };
        return copy;
}
