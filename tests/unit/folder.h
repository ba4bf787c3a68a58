/* SPDX-License-Identifier: MIT */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static inline int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
        (void)info, (void)type, (void)walk;
        return remove(path);
}

/* With all that is in it. */
static inline int remove_folder(const char *path) {
        return nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Makes the folders on the way too. */
__attribute__((format(printf, 3, 4))) static inline void write_file_at(int dir_fd, const char *path,
                                                                       const char *format, ...) {
        char folder[512];
        va_list arguments;

        for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
                snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
                mkdirat(dir_fd, folder, 0700);
        }
        int fd = openat(dir_fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        va_start(arguments, format);
        int r = vdprintf(fd, format, arguments);
        va_end(arguments);
        if (r < 0 || close(fd) < 0)
                abort();
}
