/* SPDX-License-Identifier: MIT */
#include "sense/naming.h"

#include <string.h>

#include "common/base/clock.h"
#include "common/base/limitation.h"

#define RETRY_LEAST_USEC MSEC(100)
#define AWAIT_USEC SEC(3)

/* A pod's sandbox has no name to find. */
#define GIVE_UP_USEC MINUTES(2)

/* Takes the description too. */
static void take_plate(Tree *tree, ContainerEntry *entry, const ContainerName *plate) {
        uint64_t now_usec = clock_now_usec();
        uint64_t age_usec = entry->sought_usec != 0 ? now_usec - entry->sought_usec : GIVE_UP_USEC;
        bool is_found = plate->name[0];
        Identity identity = entry->identity;

        free(entry->description);
        entry->description = plate->description;
        entry->look_up_usec = is_found || age_usec >= GIVE_UP_USEC
                                      ? USEC_NEVER
                                      : now_usec + max_u64(age_usec / 2, RETRY_LEAST_USEC);
        if (!is_found && age_usec < AWAIT_USEC)
                return;
        if (entry->layout.pod_uid[0]) {
                memcpy(identity.names.pod, plate->pod, sizeof(identity.names.pod));
                identity.awaits_pod_name = false;
        }
        if (entry->layout.kind != RUNTIME_POD) {
                memcpy(identity.names.container, plate->name, sizeof(identity.names.container));
                identity.awaits_container_name = false;
        }
        if (identity.pod_length == 0) {
                memcpy(identity.label, plate->label, sizeof(identity.label));
                identity.restart = plate->restart;
        }
        if (is_found || entry->identity.awaits_pod_name || entry->identity.awaits_container_name)
                tree_set_identity(tree, entry, &identity);
}

void tree_look_up_names(Tree *tree) {
        FOREACH_CONTAINER(entry, &tree->containers) {
                if (entry->look_up_usec > clock_now_usec())
                        continue;
                ContainerName plate = container_name_read("", &entry->layout);
                take_plate(tree, entry, &plate);
        }
}

static void read_plates(Job *job) {
        Naming *naming = container_of(job, Naming, job);

        for (Lookup *lookup = naming->lookups; lookup < naming->lookups + naming->n_lookups; lookup++)
                lookup->plate = container_name_read("", &lookup->layout);
}

static void take_plates(Job *job) {
        Naming *naming = container_of(job, Naming, job);

        for (const Lookup *lookup = naming->lookups; lookup < naming->lookups + naming->n_lookups; lookup++)
                if (naming->tree->cgroups[lookup->slot].id == lookup->cgroup_id)
                        take_plate(naming->tree, container_entry_of(&naming->tree->cgroups[lookup->slot]),
                                   &lookup->plate);
                else
                        free(lookup->plate.description);
        naming->on_change(naming->userdata);
}

static PodMark *find_mark(Naming *naming, const char *uid) {
        for (PodMark *mark = naming->marks; mark < naming->marks + naming->n_marks; mark++)
                if (strcmp(mark->uid, uid) == 0)
                        return mark;
        return NULL;
}

/* Its own cgroup, or a container that is detached from it. */
static bool stands_for_pod(const ContainerEntry *entry, const char *uid) {
        return uid[0] && strcmp(entry->layout.pod_uid, uid) == 0;
}

static ContainerEntry *find_pod(ContainerTable *containers, const char *uid) {
        FOREACH_CONTAINER(entry, containers)
                if (stands_for_pod(entry, uid))
                        return entry;
        return NULL;
}

static void apply_mark(Tree *tree, ContainerEntry *pod, const PodMark *mark) {
        Identity identity = pod->identity;

        memcpy(identity.label, mark->label, sizeof(identity.label));
        identity.is_critical = mark->is_critical || layout_is_of_static_pod(&pod->layout);
        identity.restart = mark->restart;
        identity.has_request = true;
        identity.priority = mark->priority;
        identity.request_bytes = mark->request_bytes;
        tree_set_identity(tree, pod, &identity);
}

/* A pod that was deleted while the gateway was away is never unmarked, so its entry is taken at need. */
static PodMark *vacant_mark(Naming *naming) {
        if (naming->n_marks < POD_MARKS_MAX)
                return &naming->marks[naming->n_marks++];
        for (PodMark *mark = naming->marks; mark < naming->marks + POD_MARKS_MAX; mark++)
                if (!find_pod(&naming->tree->containers, mark->uid))
                        return mark;
        limitation_add(
                LIMITATION_TREE,
                "There are over %d pods; the labels, priorities and requests of the newest are ignored.",
                POD_MARKS_MAX);
        return NULL;
}

static bool marks_are_equal(const PodMark *a, const PodMark *b) {
        return a->is_critical == b->is_critical && a->restart == b->restart && a->priority == b->priority &&
               a->request_bytes == b->request_bytes && strcmp(a->label, b->label) == 0;
}

bool naming_keep_mark(Naming *naming, const PodMark *mark) {
        PodMark *known = find_mark(naming, mark->uid);

        if (known ? marks_are_equal(known, mark) : !(known = vacant_mark(naming)))
                return false;
        *known = *mark;
        naming->revision++;
        return true;
}

void naming_mark_pod(Naming *naming, const PodMark *mark) {
        if (!naming_keep_mark(naming, mark))
                return;
        FOREACH_CONTAINER(entry, &naming->tree->containers)
                if (stands_for_pod(entry, mark->uid))
                        apply_mark(naming->tree, entry, mark);
        if (find_pod(&naming->tree->containers, mark->uid))
                naming->on_change(naming->userdata);
}

void naming_forget_pod(Naming *naming, const char *uid) {
        PodMark *known = find_mark(naming, uid);

        if (known) {
                *known = naming->marks[--naming->n_marks];
                naming->revision++;
        }
}

static void greet(Naming *naming, ContainerEntry *entry) {
        const Cgroup *cgroups = naming->tree->cgroups;
        const PodMark *mark = entry->layout.pod_uid[0] ? find_mark(naming, entry->layout.pod_uid) : NULL;
        ContainerEntry *pod = (ContainerEntry *)cgroups[cgroups[entry->slot].parent].identity;

        entry->is_marked = true;
        if (mark)
                apply_mark(naming->tree, entry, mark);
        /* A pod may wait for its volumes for hours, and gets its folder only with its first container. */
        if (pod && !pod->identity.names.pod[0]) {
                Identity identity = pod->identity;

                identity.awaits_pod_name = true;
                pod->sought_usec = entry->sought_usec;
                pod->look_up_usec = 0;
                slot_set_add(&naming->tree->containers.unsettled, pod->slot);
                tree_set_identity(naming->tree, pod, &identity);
        }
}

void naming_advance(Naming *naming) {
        Tree *tree = naming->tree;
        SlotSet *unsettled = &tree->containers.unsettled;
        uint64_t now_usec = clock_now_usec();

        FOREACH_IN_SET(slot, unsettled, tree->n_slots)
                if (!container_entry_of(&tree->cgroups[slot])->is_marked)
                        greet(naming, container_entry_of(&tree->cgroups[slot]));
        naming->due_usec = USEC_NEVER;
        if (naming->job.busy)
                return;

        naming->n_lookups = 0;
        FOREACH_IN_SET(slot, unsettled, tree->n_slots) {
                const ContainerEntry *entry = container_entry_of(&tree->cgroups[slot]);

                if (entry->look_up_usec == USEC_NEVER)
                        slot_set_remove(unsettled, slot);
                else if (entry->look_up_usec > now_usec)
                        naming->due_usec = min_u64(naming->due_usec, entry->look_up_usec);
                else if (naming->n_lookups < LOOKUPS_MAX)
                        naming->lookups[naming->n_lookups++] = (Lookup){ .slot = entry->slot,
                                                                         .cgroup_id = entry->cgroup_id,
                                                                         .layout = entry->layout };
        }
        if (naming->n_lookups > 0) {
                naming->job = (Job){ .run = read_plates, .done = take_plates };
                worker_submit(&naming->worker, &naming->job);
        }
}
