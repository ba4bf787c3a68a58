/* SPDX-License-Identifier: MIT */

#include "policy/resources/table.h"

#include <string.h>

#include "policy/resources/cpu.h"
#include "policy/resources/disk.h"
#include "policy/resources/memory.h"

const ResourceType *resource_type(Resource resource) {
        static const ResourceType *const types[RESOURCE_COUNT] = {
                [RESOURCE_MEMORY] = &resource_memory,
                [RESOURCE_IO] = &resource_disk,
                [RESOURCE_CPU] = &resource_cpu,
        };

        return types[resource];
}

bool contentions_overlap(const Contention *a, const Contention *b) {
        return a->resource == b->resource && a->subtree == b->subtree && a->disk == b->disk &&
               (a->numa_nodes == 0 || b->numa_nodes == 0 || (a->numa_nodes & b->numa_nodes)) &&
               cpu_sets_may_overlap(&a->cpus, &b->cpus);
}

bool contentions_are_same(const Contention *a, const Contention *b) {
        return contentions_overlap(a, b) && memcmp(&a->cpus, &b->cpus, sizeof(a->cpus)) == 0;
}

bool takes_part(const View *view, const Contention *contention, Slot slot) {
        return slots_are_related(view->cgroups, slot, contention->subtree) &&
               (contention->numa_nodes == 0 || (contention->numa_nodes & view->cgroups[slot].numa_nodes));
}
