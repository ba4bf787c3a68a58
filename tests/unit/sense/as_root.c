/* SPDX-License-Identifier: MIT */

/* The sensor takes cgroups that are not root's for a tenant's. Linked with --wrap=fstatat64, this makes the
 * folders of whoever runs a test seem root's. */

#include <sys/stat.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names
int __real_fstatat64(int dir_fd, const char *path, struct stat64 *info, int flags);
int __wrap_fstatat64(int dir_fd, const char *path, struct stat64 *info, int flags);

int __wrap_fstatat64(int dir_fd, const char *path, struct stat64 *info, int flags) {
        int r = __real_fstatat64(dir_fd, path, info, flags);

        if (r == 0 && info->st_uid == geteuid())
                info->st_uid = 0;
        return r;
}
// NOLINTEND(bugprone-reserved-identifier)
