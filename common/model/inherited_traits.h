/* SPDX-License-Identifier: MIT */
#pragma once

/* The parts of inherited_traits_refresh(), for a tree that changes one cgroup at a time. A cgroup's traits
 * are what it would have with no children, restricted by what each child imposes. */

#include "common/model/frame.h"

InheritedTraits inherited_traits_alone(const Cgroup *cgroups, Slot slot);

/* What the cgroup, with all that is below it, imposes on its parent. */
InheritedTraits inherited_traits_imposed(const Cgroup *cgroups, Slot slot, const Config *config);

/* Returns whether that took anything away. It leaves `target_of`. */
bool inherited_traits_restrict(InheritedTraits *traits, const InheritedTraits *imposed);

/* This comes last, since it needs the rest of the cgroup's traits and of its parent's. */
uint32_t inherited_target_of(const Cgroup *cgroups, Slot slot);
