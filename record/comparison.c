/* SPDX-License-Identifier: MIT */
#include "record/comparison.h"

#include <string.h>

#include "record/target_parts.h"

static Event event_copy(const Event *event) {
        Event copy = *event;

        copy.targets = target_list_copy(event->targets);
        return copy;
}

void differences_add(Differences *differences, const Event *event) {
        if (differences->count < DIFFERENCES_MAX)
                differences->events[differences->count++] = event_copy(event);
}

void differences_deinit(Differences *differences) {
        while (differences->count > 0)
                target_list_free(&differences->events[--differences->count].targets);
}

static bool is_same_in_outline(const Event *a, const Event *b) {
        return a->type == b->type && a->reason == b->reason && a->cause == b->cause &&
               strcmp(a->target, b->target) == 0 && strcmp(a->action_name, b->action_name) == 0 &&
               a->action == b->action && a->signal == b->signal;
}

static bool are_same_targets(TargetList a, TargetList b) {
        for (unsigned i = 0; a.count == b.count && i < a.count; i++)
                if (strcmp(a.paths[i], b.paths[i]) != 0)
                        return false;
        return a.count == b.count;
}

static bool is_same_decision(const Event *a, const Event *b) {
        return is_same_in_outline(a, b) && strcmp(a->sufferer, b->sufferer) == 0 &&
               a->limit.amount == b->limit.amount && a->limit.operations == b->limit.operations &&
               are_same_targets(a->targets, b->targets);
}

static const Event *decision_at(const Decisions *decisions, unsigned index) {
        return index < decisions->n_events ? &decisions->events[index]
                                           : decisions->begun[index - decisions->n_events];
}

void differences_add_unmatched(Differences *differences, const Decisions *these, const Decisions *those) {
        bool is_taken[EVENTS_MAX + BEGUN_MAX] = { 0 };
        unsigned n_those = those->n_events + those->n_begun;

        for (unsigned i = 0; i < these->n_events + these->n_begun; i++) {
                unsigned j = 0;

                while (j < n_those &&
                       (is_taken[j] || !is_same_decision(decision_at(these, i), decision_at(those, j))))
                        j++;
                if (j < n_those)
                        is_taken[j] = true;
                else
                        differences_add(differences, decision_at(these, i));
        }
}

static void outline_add(Outline *outline, const Event *event, uint64_t now_usec) {
        for (unsigned i = 0; i < outline->count; i++)
                if (is_same_in_outline(&outline->entries[i].event, event))
                        return;
        if (outline->count < ELEMENTSOF(outline->entries)) {
                outline->entries[outline->count].at_usec = now_usec;
                outline->entries[outline->count++].event = event_copy(event);
        }
}

void outline_extend(Outline *outline, const Decisions *decisions, Resource cause, uint64_t now_usec) {
        for (unsigned i = 0; i < decisions->n_events + decisions->n_begun; i++) {
                const Event *event = decision_at(decisions, i);
                bool is_step = i >= decisions->n_events ||
                               (event->type == EVENT_ACTION && event->reason == REASON_OBSERVED);

                if (event->cause == cause && !event->is_minor &&
                    (outline->count == 0 ? event->type == EVENT_INCIDENT : is_step))
                        outline_add(outline, event, now_usec);
        }
}

void outline_deinit(Outline *outline) {
        while (outline->count > 0)
                target_list_free(&outline->entries[--outline->count].event.targets);
}

unsigned outlines_count_same(const Outline *a, const Outline *b) {
        unsigned count = 0;

        while (count < a->count && count < b->count &&
               is_same_in_outline(&a->entries[count].event, &b->entries[count].event))
                count++;
        return count;
}
