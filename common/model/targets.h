/* SPDX-License-Identifier: MIT */
#pragma once

/* Whom an event is about: the members of a set, and last their parent if the budget is set there. */

#include "common/model/event.h"

static inline unsigned event_count_targets(const Event *event) {
        return event->targets.count ?: event->target[0] != '\0';
}

static inline const char *event_target_at(const Event *event, unsigned index) {
        return event->targets.count > 0 ? event->targets.paths[index] : event->target;
}

/* NULL unless the budget is on the members' parent. */
const char *event_budget_parent(const Event *event);

static inline unsigned event_count_members(const Event *event) {
        return event_count_targets(event) - (event_budget_parent(event) != NULL);
}

/* Copies of the lists of events that wait in a queue. Only as much of it is touched as they need. */
typedef struct TargetStore {
        size_t length; /* set it to 0 when the queue is empty */
        _Alignas(char *) char bytes[MIB(3)];
} TargetStore;

/* Never allocates. When the store fills up, the paths between the first and the last are left empty, so that
 * the event can still be told. */
Event target_store_copy_event(TargetStore *store, const Event *event);
