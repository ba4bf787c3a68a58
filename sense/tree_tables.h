/* SPDX-License-Identifier: MIT */
#pragma once

/* What is kept about the cgroup tree. sense/tree.h keeps it up to date. */

#include "bpf/probes.h"
#include "common/base/cgroupfs.h"
#include "common/model/frame.h"
#include "sense/container_table.h"
#include "sense/disks.h"
#include "sense/paths.h"
#include "sense/slot_index.h"

/* The slices by which reliefd keeps controllers enabled start with this. They are left out of the tree. */
#define ANCHOR_PREFIX "reliefd_"

/* So that no tenant can crowd the others out of the table. */
#define TENANT_CGROUPS_MAX (CGROUPS_MAX / 4)

/* With more children than this, a frame does not read them all just because their parent ran. */
#define SMALL_FAMILY 32

#define GONE_WATCHDOGS_MAX 256

/* What the daemon notes about a cgroup and policy does not need. */
typedef struct Node {
        Slot first_child;
        Slot next_sibling;
        Slot previous_sibling;
        Slot tenant; /* the outermost ancestor that a tenant has subdivided; SLOT_NONE outside those */
        int watch;
        uint16_t n_children;
        uint16_t n_made; /* of that ancestor: the cgroups below it */
        bool controllers_checked;
        bool inquired;      /* systemd has been asked about its watchdog */
        uint8_t controlled; /* resources whose controllers have been asked for, for its children */

        bool attended;        /* read in full in this frame, whatever it does */
        bool claimed;         /* and so is everything below it that runs */
        bool ran;             /* in this frame: false only if it is known not to have */
        bool counted;         /* in this frame */
        bool was_read;        /* in this frame */
        bool lively;          /* it was running, stalling or being written back when last counted */
        bool is_due;          /* for a look at its size, though it seems idle */
        bool may_wait;        /* so its stalls are read, though it has not run */
        bool has_fallen;      /* a counter had, when it was last read */
        uint32_t waited_usec; /* in this frame, for a CPU or a disk */
        Slot first_planned;   /* the children that this frame looks at */
        Slot next_planned;
        Slot search_from;      /* the child at which the search for one that runs last gave up */
        uint64_t planned_usec; /* the last frame that looked at it, which is "this frame" above */
        uint64_t sized_cpu_usec;
        int64_t unexplained_usec; /* of its CPU time, by its children's */
        uint64_t charged_bytes;
        uint64_t size_read_usec;
        uint64_t runnable_usec; /* when it last ran or waited for a CPU */
        uint64_t cpus_due_usec;
        uint64_t numa_due_usec;
        uint64_t io_stalled_usec;
        UnlistedDisks unlisted_disks;
        StallTotals probed; /* its own tasks', as last read */
} Node;

typedef struct Tree {
        const Cgroupfs *fs;
        const Config *config;
        int inotify_fd;
        Cgroup *cgroups;
        Node *nodes;
        Slot n_slots;
        unsigned n_watched;
        SlotSet watched;
        SlotSet gone;
        SlotSet vacant;
        SlotSet changed;  /* in any way, since the last frame */
        SlotSet revised;  /* it came or went, or has other rules or traits. Whoever follows that clears it */
        SlotSet followed; /* to be read in the next frame */
        SlotSet swap_forbidden;
        SlotSet parents_of_pods; /* a change of the kubelet's cgroup driver leaves the old one behind */
        SlotIndex by_path;       /* of the live cgroups */
        SlotIndex by_id;
        SlotIndex by_watch;
        PathPool paths;
        ContainerTable containers;
        uint64_t gone_watchdogs[GONE_WATCHDOGS_MAX]; /* hashes of the paths of services that had one */
        unsigned n_gone_watchdogs;                   /* ever; the oldest are overwritten */
        bool scanned;
        bool has_more_events;    /* than the last update took */
        bool inherited_is_stale; /* so much has changed that the traits are worked out anew, when needed */
        char own_path[CGROUP_PATH_MAX];
        char init_path[CGROUP_PATH_MAX];
} Tree;

#define FOREACH_CHILD(child, tree, parent)                                                                   \
        for (Slot child = (tree)->nodes[parent].first_child; (child) != SLOT_NONE;                           \
             (child) = (tree)->nodes[child].next_sibling)

static inline bool tree_is_in_large_family(const Tree *tree, Slot slot) {
        return slot != SLOT_ROOT && tree->nodes[tree->cgroups[slot].parent].n_children > SMALL_FAMILY;
}

static inline void tree_note_revised(Tree *tree, Slot slot) {
        slot_set_add(&tree->changed, slot);
        slot_set_add(&tree->revised, slot);
}
