/* SPDX-License-Identifier: MIT */
#pragma once

/* The cgroup v2 file system. Paths are below its root and start with a slash. Nothing here allocates;
 * failures are -errno. */

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/model/identity.h"

typedef struct Cgroupfs {
        int fd;
        const char *mount;
} Cgroupfs;

int cgroupfs_open(Cgroupfs *ret);

/* Whether the error only says that a cgroup or process has left. */
bool error_is_gone(int error);

int cgroup_open(const Cgroupfs *fs, const char *path);
uint64_t cgroup_id_of(int dir_fd); /* 0 if it cannot be told */

/* Whether the path has the shape of a unit of PID 1: slices, then a service, scope or slice. */
bool path_is_system_unit(const char *path);

/* The last name, less the "_" that systemd puts before one that could clash with a file, as cpu.slice could.
 */
const char *path_unit_name(const char *path);

/* -ENOENT if the path now leads to another cgroup: a restarted unit is not the workload that was judged. */
int cgroup_open_exactly(const Cgroupfs *fs, const char *path, uint64_t id);

/* Each walk stops at, and returns, the first non-zero result of its visitor. */
typedef int (*ChildVisitor)(int parent_fd, const char *name, void *userdata);
int cgroup_each_child(int dir_fd, ChildVisitor visit, void *userdata);

typedef int (*CgroupVisitor)(int dir_fd, const char *path, void *userdata);
int cgroup_each_in_subtree(int dir_fd, const char *path, CgroupVisitor visit, void *userdata);

/* Whether the subtree may go deeper than a walk does. */
bool cgroup_is_too_deep(int dir_fd);

typedef int (*ProcessVisitor)(pid_t pid, void *userdata);
int cgroup_each_process(int dir_fd, ProcessVisitor visit, void *userdata); /* of the subtree */

/* A flag of cgroup.events, such as "populated " or "frozen ". */
int cgroup_read_event(int dir_fd, const char *key);

/* user.oomd_omit. It counts only on a cgroup that root owns, and not within a container, whose root could set
 * it: a workload cannot exempt itself. */
bool cgroup_is_omitted(int dir_fd, const char *path, const Identity *identity);

/* The length of the path of the outermost ancestor that others than root may write to; 0 if there is none. */
size_t cgroup_tenant_length(const Cgroupfs *fs, const char *path);
