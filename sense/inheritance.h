/* SPDX-License-Identifier: MIT */
#pragma once

/* Keeps the InheritedTraits true as the tree changes, and looks only at what a change can reach. */

#include "sense/tree_tables.h"

/* On its parent. */
InheritedTraits inheritance_imposed_by(const Tree *tree, Slot slot);

/* It has just been linked to its parent, and has no children. */
void inheritance_add(Tree *tree, Slot slot);

/* It has just been unlinked from its parent. */
void inheritance_remove(Tree *tree, Slot slot);

/* Something that the traits follow from has changed, in the cgroup or below it. `imposed` is what
 * inheritance_imposed_by() gave before that. */
void inheritance_revise(Tree *tree, Slot slot, InheritedTraits imposed);
