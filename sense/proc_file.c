/* SPDX-License-Identifier: MIT */
#include "sense/proc_file.h"

#include <fcntl.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"

#define MISSING_RETRY_USEC SEC(2)

static int open_once(ProcFile *file, int root_fd, const char *path) {
        if (file->is_open || (file->retry_usec != 0 && clock_now_usec() < file->retry_usec))
                return file->fd;
        file->fd = or_errno(openat(root_fd, path, O_RDONLY | O_CLOEXEC));
        file->is_open = file->fd >= 0;
        file->retry_usec = file->fd == -ENOENT ? clock_now_usec() + MISSING_RETRY_USEC : 0;
        return file->fd;
}

/* It may have gone with its module, and be back as a new file. */
static int close_if_failed(ProcFile *file, int r) {
        if (r < 0)
                proc_file_close(file);
        return r;
}

int proc_file_read(ProcFile *file, int root_fd, const char *path, char *buffer, size_t size) {
        int fd = open_once(file, root_fd, path);

        return fd < 0 ? fd : close_if_failed(file, file_reread(fd, buffer, size));
}

int proc_file_each_line(ProcFile *file, int root_fd, const char *path, LineVisitor visit, void *userdata) {
        int fd = open_once(file, root_fd, path);

        return fd < 0 ? fd : close_if_failed(file, file_reread_lines(fd, visit, userdata));
}

void proc_file_close(ProcFile *file) {
        if (file->is_open)
                close(file->fd);
        *file = (ProcFile){ 0 };
}
