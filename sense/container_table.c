/* SPDX-License-Identifier: MIT */
#include "sense/container_table.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/worker.h"

int container_table_init(ContainerTable *containers) {
        *containers = (ContainerTable){ .entries = calloc(CGROUPS_MAX, sizeof(ContainerEntry)) };
        mutex_init_inheriting(&containers->mutex);
        return containers->entries ? 0 : -ENOMEM;
}

void container_table_deinit(ContainerTable *containers) {
        FOREACH_CONTAINER(entry, containers)
                free(entry->description);
        free(containers->entries);
}

/* Any user could otherwise borrow a protected container's name, in a subtree of their own. */
static bool is_made_by_root(int dir_fd) {
        struct stat parent;

        return fstatat(dir_fd, "..", &parent, 0) == 0 && parent.st_uid == 0;
}

const Identity *container_table_add(ContainerTable *containers, const Cgroup *cgroup, Slot slot, int dir_fd,
                                    const Identity *above) {
        RuntimeLayout layout = runtime_layout_of(cgroup->path, above);
        ContainerEntry *entry = containers->entries + containers->first_vacant;

        if (layout.kind == RUNTIME_NONE || !is_made_by_root(dir_fd))
                return above;
        while (entry < containers->entries + containers->n_used && entry->cgroup_id != 0)
                entry++;
        containers->first_vacant = entry - containers->entries + 1;
        slot_set_add(&containers->unsettled, slot);

        pthread_mutex_lock(&containers->mutex);
        *entry = (ContainerEntry){
                .identity = identity_of_layout(&layout, cgroup->path, above),
                .cgroup_id = cgroup->id,
                .slot = slot,
                .path = cgroup->path,
                .layout = layout,
                .sought_usec = cgroup->born_usec,
        };
        containers->n_used = max_u64(containers->n_used, entry - containers->entries + 1);
        pthread_mutex_unlock(&containers->mutex);
        return &entry->identity;
}

ContainerEntry *container_entry_of(const Cgroup *cgroup) {
        ContainerEntry *entry = (ContainerEntry *)cgroup->identity;

        return entry && entry->cgroup_id == cgroup->id ? entry : NULL;
}

void container_table_remove(ContainerTable *containers, const Cgroup *cgroup) {
        ContainerEntry *entry = container_entry_of(cgroup);

        if (!entry)
                return;
        containers->first_vacant = min_u64(containers->first_vacant, entry - containers->entries);
        slot_set_remove(&containers->unsettled, entry->slot);
        free(entry->description);
        pthread_mutex_lock(&containers->mutex);
        entry->cgroup_id = 0;
        pthread_mutex_unlock(&containers->mutex);
}

void container_table_revise(ContainerTable *containers, ContainerEntry *entry, const Identity *identity) {
        uint16_t revision = entry->identity.revision + 1;

        pthread_mutex_lock(&containers->mutex);
        entry->identity = *identity;
        entry->identity.revision = revision;
        pthread_mutex_unlock(&containers->mutex);
}

bool container_table_identify(void *userdata, const char *path, Identity *ret) {
        ContainerTable *containers = userdata;
        const ContainerEntry *innermost = NULL;

        pthread_mutex_lock(&containers->mutex);
        FOREACH_CONTAINER(entry, containers)
                if (path_is_within(path, entry->path) &&
                    (!innermost || strlen(entry->path) > strlen(innermost->path)))
                        innermost = entry;
        if (innermost)
                *ret = innermost->identity;
        pthread_mutex_unlock(&containers->mutex);
        return innermost != NULL;
}
