/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup tree, followed through inotify. */

#include "sense/tree_tables.h"

/* -EMFILE: the user has no inotify instance left. The tree is then as it is now, and does not follow changes.
 */
int tree_init(Tree *tree, const Cgroupfs *fs, const Config *config);
void tree_deinit(Tree *tree);

/* Takes in what inotify has queued. Returns whether a cgroup came or went. */
bool tree_update(Tree *tree);

void tree_set_config(Tree *tree, const Config *config);
void tree_set_identity(Tree *tree, ContainerEntry *entry, const Identity *identity);
void tree_set_trait(Tree *tree, Slot slot, Trait trait, bool applies);
void tree_set_memory_controller(Tree *tree, Slot slot, bool has_it);
void tree_refresh_inherited(Tree *tree);

/* Has the cgroup read in full in the next frame, even if it seems idle. */
void tree_attend(Tree *tree, Slot slot);

/* Among its siblings. */
void tree_move_to_front(Tree *tree, Slot slot);

/* Frees the slots of cgroups that have gone, once a frame has shown them so. */
void tree_reap(Tree *tree);

/* SLOT_NONE if there is no such cgroup. */
Slot tree_find(const Tree *tree, const char *path);
Slot tree_find_id(const Tree *tree, uint64_t id);

/* A pattern of the operator's own that matches no cgroup now. */
bool pattern_is_unmatched(const Tree *tree, const Pattern *pattern);
