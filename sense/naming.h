/* SPDX-License-Identifier: MIT */
#pragma once

/* Finds out what the container table's members are called, and keeps what the API server says of its pods. */

#include "common/base/worker.h"
#include "sense/names.h"
#include "sense/tree.h"

#define LOOKUPS_MAX 32
#define POD_MARKS_MAX 1024

typedef struct Lookup {
        Slot slot;
        uint64_t cgroup_id;
        RuntimeLayout layout;
        ContainerName plate;
} Lookup;

/* The API server's word on a pod, by way of the gateway. */
typedef struct PodMark {
        char uid[POD_UID_MAX];
        char label[CONFIG_NAME_MAX];
        bool is_critical;
        Restart restart;
        int32_t priority;
        uint64_t request_bytes;
} PodMark;

typedef struct Naming {
        Tree *tree;
        Worker worker;
        void (*on_change)(void *userdata);
        void *userdata;

        uint64_t due_usec;
        Job job;
        unsigned n_lookups;
        unsigned n_marks;
        uint64_t revision; /* of the marks */
        Lookup lookups[LOOKUPS_MAX];
        PodMark marks[POD_MARKS_MAX];
} Naming;

/* Call it when the tree has changed, and at `due_usec`. */
void naming_advance(Naming *naming);

void naming_mark_pod(Naming *naming, const PodMark *mark);
void naming_forget_pod(Naming *naming, const char *uid);

/* For pods that naming_advance() has yet to see. Returns whether the mark is new. */
bool naming_keep_mark(Naming *naming, const PodMark *mark);

/* Blocks: for the daemon's start, and for tools. */
void tree_look_up_names(Tree *tree);
