/* SPDX-License-Identifier: MIT */
#include "common/base/controllers.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"
#include "common/model/units.h"

static bool disk_uses_bfq(int block_fd, const char *disk) {
        char path[NAME_MAX + 32], schedulers[128];

        snprintf(path, sizeof(path), "%s/queue/scheduler", disk);
        return file_read(block_fd, path, schedulers, sizeof(schedulers)) > 0 && strstr(schedulers, "[bfq]");
}

static bool any_disk_uses_bfq(void) {
        _cleanup_close_ int fd = open("/sys/block", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        _Alignas(struct dirent64) char entries[1024];

        for (ssize_t size; fd >= 0 && (size = getdents64(fd, entries, sizeof(entries))) > 0;) {
                for (ssize_t at = 0; at < size;) {
                        const struct dirent64 *entry = (const struct dirent64 *)&entries[at];

                        at += entry->d_reclen;
                        if (disk_uses_bfq(fd, entry->d_name))
                                return true;
                }
        }
        return false;
}

static int enables_io_cost(const char *line, void *userdata) {
        (void)userdata;
        return text_has_word(line, "enable=1");
}

bool controller_changes_shares(const Cgroupfs *fs, const char *controller) {
        if (strcmp(controller, "io") == 0)
                return file_each_line(fs->fd, "io.cost.qos", enables_io_cost, NULL) > 0 ||
                       any_disk_uses_bfq();
        return strcmp(controller, "cpu") == 0;
}

/* The kernel would let the cpu controller in, and then let no process into the children. Only the host's
 * root, which has no type, is exempt. */
static bool has_own_processes(int dir_fd) {
        char first[2];

        return file_read(dir_fd, "cgroup.procs", first, sizeof(first)) > 0 &&
               faccessat(dir_fd, "cgroup.type", F_OK, 0) == 0;
}

static int is_enabled(int dir_fd, const char *controller) {
        char names[128];
        int r = file_read(dir_fd, "cgroup.subtree_control", names, sizeof(names));

        return r < 0 ? r : text_has_word(names, controller);
}

static int switch_to(int dir_fd, char sign, const char *controller) {
        char request[32];

        snprintf(request, sizeof(request), "%c%s", sign, controller);
        return file_write(dir_fd, "cgroup.subtree_control", request);
}

static int enable_from_root(const Cgroupfs *fs, const char *path, const char *controller,
                            EnablingVisitor before, void *userdata) {
        char ancestor[CGROUP_PATH_MAX];

        for (const char *slash = path; slash; slash = strchr(slash + 1, '/')) {
                snprintf(ancestor, sizeof(ancestor), "%.*s", (int)(slash - path) ?: 1, path);
                _cleanup_close_ int fd = cgroup_open(fs, ancestor);
                int r = fd < 0 ? fd : is_enabled(fd, controller);

                if (r == 0 && has_own_processes(fd))
                        return -EBUSY;
                if (r == 0)
                        r = (before ? before(fd, ancestor, userdata) : 0) ?: switch_to(fd, '+', controller);
                if (r < 0)
                        return r == -ENOENT && slash == path ? -EOPNOTSUPP : r;
        }
        return 0;
}

int controller_enable(const Cgroupfs *fs, const char *path, const char *controller, EnablingVisitor before,
                      void *userdata) {
        int r = -ENOENT;

        /* systemd may disable it in an ancestor again while we are on our way down. */
        for (unsigned tries = 0; r == -ENOENT && tries < 3; tries++)
                r = enable_from_root(fs, path, controller, before, userdata);
        return r;
}

static int child_uses(int parent_fd, const char *name, void *userdata) {
        static const char *const defaults[][2] = {
                { "cpu.max", "max 100000\n" },
                { "cpu.weight", "100\n" },
                { "io.max", "" },
                { "io.latency", "" },
                { "io.weight", "default 100\n" },
                { "io.bfq.weight", "default 100\n" },
        };
        _cleanup_close_ int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        const char *controller = userdata;
        char value[32];

        for (size_t i = 0; i < ELEMENTSOF(defaults); i++)
                if (strncmp(defaults[i][0], controller, strlen(controller)) == 0 &&
                    file_read(fd, defaults[i][0], value, sizeof(value)) >= 0 &&
                    strcmp(value, defaults[i][1]) != 0)
                        return true;
        /* systemd has promised it the controller. */
        return fgetxattr(fd, "user.delegate", NULL, 0) >= 0;
}

int controller_disable_if_unused(int dir_fd, const char *controller) {
        int r = is_enabled(dir_fd, controller);

        if (r <= 0)
                return r;
        r = cgroup_each_child(dir_fd, child_uses, (void *)controller) ?: switch_to(dir_fd, '-', controller);
        /* The kernel refuses while a child has it enabled for its own. */
        return r == 0 ? 1 : r > 0 || r == -EBUSY ? 0 : r;
}
