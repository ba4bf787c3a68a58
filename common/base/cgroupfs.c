/* SPDX-License-Identifier: MIT */
#include "common/base/cgroupfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/model/membership.h"

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define WALK_DEPTH_MAX 64 /* bounds the stack */

int cgroupfs_open(Cgroupfs *ret) {
        static const char *const mounts[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };

        for (size_t i = 0; i < ELEMENTSOF(mounts); i++) {
                _cleanup_close_ int fd = open(mounts[i], DIRECTORY_FLAGS);
                struct statfs info;

                if (fd >= 0 && fstatfs(fd, &info) == 0 && info.f_type == CGROUP2_SUPER_MAGIC) {
                        *ret = (Cgroupfs){ .fd = take_fd(&fd), .mount = mounts[i] };
                        return 0;
                }
        }
        return -ENOMEDIUM;
}

bool error_is_gone(int error) {
        return error == -ENOENT || error == -ENODEV || error == -ESRCH;
}

int cgroup_open(const Cgroupfs *fs, const char *path) {
        return or_errno(openat(fs->fd, path[0] && path[1] ? path + 1 : ".", DIRECTORY_FLAGS));
}

uint64_t cgroup_id_of(int dir_fd) {
        struct stat info;

        return fstat(dir_fd, &info) == 0 ? info.st_ino : 0;
}

bool path_is_system_unit(const char *path) {
        const char *suffix = strrchr(path, '.');

        for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
                if (slash - path < 6 || strncmp(slash - 6, ".slice", 6) != 0)
                        return false;
        return suffix && (strcmp(suffix, ".service") == 0 || strcmp(suffix, ".scope") == 0 ||
                          strcmp(suffix, ".slice") == 0);
}

const char *path_unit_name(const char *path) {
        const char *name = strrchr(path, '/') + 1;

        return name + (name[0] == '_');
}

int cgroup_open_exactly(const Cgroupfs *fs, const char *path, uint64_t id) {
        _cleanup_close_ int fd = cgroup_open(fs, path);

        if (fd < 0)
                return fd;
        return cgroup_id_of(fd) == id ? take_fd(&fd) : -ENOENT;
}

int cgroup_each_child(int dir_fd, ChildVisitor visit, void *userdata) {
        _Alignas(struct dirent64) char entries[1024];
        struct stat info;
        int size;

        /* A directory with no subdirectory has two links, and most cgroups have none. */
        if (fstat(dir_fd, &info) == 0 && info.st_nlink == 2)
                return 0;
        lseek(dir_fd, 0, SEEK_SET);
        while ((size = or_errno(getdents64(dir_fd, entries, sizeof(entries)))) > 0) {
                for (int at = 0; at < size;) {
                        const struct dirent64 *entry = (const struct dirent64 *)&entries[at];

                        at += entry->d_reclen;
                        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
                            strcmp(entry->d_name, "..") == 0)
                                continue;
                        int r = visit(dir_fd, entry->d_name, userdata);
                        if (r != 0)
                                return r;
                }
        }
        return error_is_gone(size) ? 0 : size;
}

typedef struct Walk {
        char path[CGROUP_PATH_MAX]; /* cut, below that length */
        unsigned depth;
        bool has_reached_bound;
        CgroupVisitor visit;
        void *userdata;
} Walk;

static int walk_child(int parent_fd, const char *name, void *userdata) {
        _cleanup_close_ int fd = or_errno(openat(parent_fd, name, DIRECTORY_FLAGS));
        Walk *walk = userdata;
        size_t length = strlen(walk->path);

        if (fd < 0)
                return error_is_gone(fd) ? 0 : fd;
        snprintf(walk->path + length, sizeof(walk->path) - length, "%s%s", length == 1 ? "" : "/", name);
        walk->depth++;
        int r = walk->visit(fd, walk->path, walk->userdata);
        if (r == 0 && walk->depth < WALK_DEPTH_MAX)
                r = cgroup_each_child(fd, walk_child, walk);
        walk->has_reached_bound |= walk->depth == WALK_DEPTH_MAX;
        walk->depth--;
        walk->path[length] = '\0';
        return r;
}

int cgroup_each_in_subtree(int dir_fd, const char *path, CgroupVisitor visit, void *userdata) {
        Walk walk = { .visit = visit, .userdata = userdata };
        int r = visit(dir_fd, path, userdata);

        snprintf(walk.path, sizeof(walk.path), "%s", path);
        return r != 0 ? r : cgroup_each_child(dir_fd, walk_child, &walk);
}

static int visit_nothing(int dir_fd, const char *path, void *userdata) {
        (void)dir_fd, (void)path, (void)userdata;
        return 0;
}

bool cgroup_is_too_deep(int dir_fd) {
        Walk walk = { .path = "/", .visit = visit_nothing };

        cgroup_each_child(dir_fd, walk_child, &walk);
        return walk.has_reached_bound;
}

typedef struct ProcessWalk {
        ProcessVisitor visit;
        void *userdata;
} ProcessWalk;

static int visit_pid_line(const char *line, void *userdata) {
        const ProcessWalk *walk = userdata;
        pid_t pid = (pid_t)text_number(line);

        /* 0 stands for a process in another PID namespace. */
        return pid > 0 ? walk->visit(pid, walk->userdata) : 0;
}

static int visit_procs(int dir_fd, const char *path, void *userdata) {
        (void)path;
        int r = file_each_line(dir_fd, "cgroup.procs", visit_pid_line, userdata);

        /* A threaded cgroup's processes are listed in its parent. */
        return error_is_gone(r) || r == -EOPNOTSUPP ? 0 : r;
}

int cgroup_each_process(int dir_fd, ProcessVisitor visit, void *userdata) {
        return cgroup_each_in_subtree(dir_fd, "/", visit_procs, &(ProcessWalk){ visit, userdata });
}

int cgroup_read_event(int dir_fd, const char *key) {
        char text[64];
        int r = file_read(dir_fd, "cgroup.events", text, sizeof(text));

        return r < 0 ? r : text_number_after(text, key) != 0;
}

bool cgroup_is_omitted(int dir_fd, const char *path, const Identity *identity) {
        struct stat info;
        char value[8] = "";

        if (identity && identity->container_length > 0 && strlen(path) > identity->container_length)
                return false;
        return fgetxattr(dir_fd, "user.oomd_omit", value, sizeof(value)) >= 0 && value[0] != '0' &&
               fstat(dir_fd, &info) == 0 && info.st_uid == 0;
}

size_t cgroup_tenant_length(const Cgroupfs *fs, const char *path) {
        char ancestor[CGROUP_PATH_MAX];
        struct stat info;

        for (const char *slash = path; path[0] && (slash = strchr(slash + 1, '/'));) {
                snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(slash - path - 1), path + 1);
                if (fstatat(fs->fd, ancestor, &info, 0) == 0 &&
                    (info.st_uid != 0 || (info.st_mode & (S_IWGRP | S_IWOTH))))
                        return slash - path;
        }
        return 0;
}
