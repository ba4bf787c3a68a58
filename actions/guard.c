/* SPDX-License-Identifier: MIT */
#include "actions/guard.h"

#include <string.h>

#include "common/base/process.h"
#include "common/base/worker.h"

void guard_init(Guard *guard, const Cgroupfs *fs, const Config *config) {
        *guard = (Guard){ .fs = fs, .config = config };
        mutex_init_inheriting(&guard->mutex);
}

void guard_set_config(Guard *guard, const Config *config) {
        pthread_mutex_lock(&guard->mutex);
        guard->config = config;
        pthread_mutex_unlock(&guard->mutex);
}

/* Returns `room`, filled in, or NULL. */
static const Identity *identify(const Guard *guard, const char *path, Identity *room) {
        return guard->identify && guard->identify(guard->userdata, path, room) ? room : NULL;
}

static bool is_in_never(Guard *guard, const char *path, const Identity *identity, size_t tenant_length) {
        pthread_mutex_lock(&guard->mutex);
        uint32_t groups = membership_of(guard->config, path, identity, tenant_length).groups;
        pthread_mutex_unlock(&guard->mutex);
        return groups & BIT(GROUP_NEVER);
}

static int check_cgroup(int dir_fd, const char *path, void *userdata) {
        Guard *guard = userdata;
        Identity room;
        const Identity *identity = identify(guard, path, &room);
        /* Who made a cgroup can only count against it, and takes a call for each level to find out. */
        bool is_never = is_in_never(guard, path, identity, 0) &&
                        is_in_never(guard, path, identity, cgroup_tenant_length(guard->fs, path));

        return is_never || cgroup_is_omitted(dir_fd, path, identity) ? ERROR_REFUSED : 0;
}

static bool ancestor_is_omitted(const Guard *guard, const char *path) {
        char ancestor[CGROUP_PATH_MAX];
        Identity room;

        memcpy(ancestor, path, strlen(path) + 1);
        for (char *slash; (slash = strrchr(ancestor, '/')) > ancestor;) {
                *slash = '\0';
                _cleanup_close_ int fd = cgroup_open(guard->fs, ancestor);
                if (fd >= 0 && cgroup_is_omitted(fd, ancestor, identify(guard, ancestor, &room)))
                        return true;
        }
        return false;
}

static bool holds_process(const char *path, pid_t pid) {
        char home[CGROUP_PATH_MAX];

        return process_read_cgroup(pid, home) == 0 && path_is_within(home, path);
}

int guard_open(Guard *guard, const CgroupRef *cgroup) {
        _cleanup_close_ int fd = cgroup_open_exactly(guard->fs, cgroup->path, cgroup->id);

        if (fd < 0)
                return fd;
        if (strcmp(cgroup->path, "/") == 0 || holds_process(cgroup->path, 1) ||
            holds_process(cgroup->path, getpid()) || ancestor_is_omitted(guard, cgroup->path))
                return ERROR_REFUSED;
        int r = cgroup_each_in_subtree(fd, cgroup->path, check_cgroup, guard);
        return r < 0 ? r : take_fd(&fd);
}
