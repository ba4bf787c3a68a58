/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup tree, followed through inotify. */

#include "bpf/probes.h"
#include "common/base/cgroupfs.h"
#include "common/model/frame.h"
#include "sense/container_table.h"
#include "sense/disks.h"
#include "sense/paths.h"

/* The slices by which reliefd keeps controllers enabled start with this. They are left out of the tree. */
#define ANCHOR_PREFIX "reliefd_"

/* So that no tenant can crowd the others out of the table. */
#define TENANT_CGROUPS_MAX (CGROUPS_MAX / 4)

#define GONE_WATCHDOGS_MAX 64

/* What the daemon notes about a cgroup and policy does not need. */
typedef struct Node {
        Slot first_child;
        Slot next_sibling;
        Slot tenant; /* the outermost ancestor that a tenant has subdivided; SLOT_NONE outside those */
        int watch;
        uint16_t n_made; /* of that ancestor: the cgroups below it */
        bool controllers_checked;
        bool inquired;      /* systemd has been asked about its watchdog */
        bool unanswered;    /* and that failed */
        uint8_t controlled; /* resources whose controllers have been asked for, for its children */

        bool attended; /* read in full in this frame, whatever it does */
        bool claimed;  /* and so is everything below it that runs */
        bool ran;      /* in this frame: false only if it is known not to have */
        bool counted;  /* in this frame */
        bool waited;   /* in this frame, for a CPU or a disk */
        bool lively;   /* it was running, stalling or being written back when last counted */
        bool is_due;   /* for a look, though it seems idle */
        uint64_t frame_usec;
        uint64_t sized_cpu_usec;
        uint64_t unexplained_usec; /* of its CPU time, by its children's */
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
        Slot first_vacant; /* no slot below it is free */
        unsigned n_gone;
        PathPool paths;
        ContainerTable containers;
        uint64_t gone_watchdogs[GONE_WATCHDOGS_MAX]; /* hashes of the paths of services that had one */
        unsigned n_gone_watchdogs;                   /* ever; the oldest are overwritten */
        bool scanned;
        bool inherited_is_stale;
        char own_path[CGROUP_PATH_MAX];
        char init_path[CGROUP_PATH_MAX];
} Tree;

#define FOREACH_CHILD(child, tree, parent)                                                                   \
        for (Slot child = (tree)->nodes[parent].first_child; (child) != SLOT_NONE;                           \
             (child) = (tree)->nodes[child].next_sibling)

/* -EMFILE: the user has no inotify instance left. The tree is then as it is now, and does not follow changes.
 */
int tree_init(Tree *tree, const Cgroupfs *fs, const Config *config);
void tree_deinit(Tree *tree);

/* Takes in what inotify has queued. Returns whether a cgroup came or went. */
bool tree_update(Tree *tree);

void tree_set_config(Tree *tree, const Config *config);
void tree_set_identity(Tree *tree, ContainerEntry *entry, const Identity *identity);
void tree_set_trait(Tree *tree, Slot slot, Trait trait, bool applies);
void tree_refresh_inherited(Tree *tree);

/* Frees the slots of cgroups that have gone, once a frame has shown them so. */
void tree_reap(Tree *tree);

Slot tree_find(const Tree *tree, const char *path);

/* A pattern of the operator's own that matches no cgroup now. */
bool pattern_is_unmatched(const Tree *tree, const Pattern *pattern);
