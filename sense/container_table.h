/* SPDX-License-Identifier: MIT */
#pragma once

/* The pods and containers in the cgroup tree. Only the loop changes it; container_table_identify() is for any
 * thread.
 */

#include <pthread.h>

#include "common/model/frame.h"
#include "common/model/runtime_layout.h"

typedef struct ContainerEntry {
        Identity identity;  /* first, so that a Cgroup's leads back here */
        uint64_t cgroup_id; /* 0: a free entry */
        Slot slot;
        const char *path;
        RuntimeLayout layout;
        char *description; /* kept for the patterns of a later configuration */

        bool is_marked;        /* the gateway's word on it has been looked for */
        uint64_t sought_usec;  /* since when its name has been */
        uint64_t look_up_usec; /* when it next is */
} ContainerEntry;

typedef struct ContainerTable {
        pthread_mutex_t mutex;
        ContainerEntry *entries;
        unsigned n_used;
        unsigned first_vacant; /* no entry below it is free */
        SlotSet unsettled;     /* the slots of those whose name or mark may yet be found */
} ContainerTable;

#define FOREACH_CONTAINER(entry, containers)                                                                 \
        for (ContainerEntry * (entry) = (containers)->entries;                                               \
             (entry) < (containers)->entries + (containers)->n_used; (entry)++)                              \
                if ((entry)->cgroup_id != 0)

int container_table_init(ContainerTable *containers);
void container_table_deinit(ContainerTable *containers);

/* The new cgroup's identity: its own if it is a pod or a container, or else `above`. */
const Identity *container_table_add(ContainerTable *containers, const Cgroup *cgroup, Slot slot, int dir_fd,
                                    const Identity *above);
void container_table_remove(ContainerTable *containers, const Cgroup *cgroup);

/* NULL unless the cgroup is itself a pod or a container. */
ContainerEntry *container_entry_of(const Cgroup *cgroup);

void container_table_revise(ContainerTable *containers, ContainerEntry *entry, const Identity *identity);

/* Takes a ContainerTable. False if the path is in no pod or container. */
bool container_table_identify(void *containers, const char *path, Identity *ret);
