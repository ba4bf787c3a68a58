/* SPDX-License-Identifier: MIT */
#pragma once

/* The controllers of cgroup v2, by their names. Nothing here allocates; failures are -errno. */

#include "common/base/cgroupfs.h"

/* Whether having it enabled changes who gets what: siblings then share by their weights, however many tasks
 * each has. */
bool controller_changes_shares(const Cgroupfs *fs, const char *controller);

/* Called before the controller is enabled for a cgroup's children. A non-zero result stops that. */
typedef int (*EnablingVisitor)(int dir_fd, const char *path, void *userdata);

/* Enables it in every ancestor of `path`, from the root down. `before` may be NULL.
 * -EOPNOTSUPP: cgroup v2 does not have it here. */
int controller_enable(const Cgroupfs *fs, const char *path, const char *controller, EnablingVisitor before,
                      void *userdata);

/* Returns 1 if it has disabled it for the cgroup's children, or 0 if it was off or one of them uses it. */
int controller_disable_if_unused(int dir_fd, const char *controller);
