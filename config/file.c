/* SPDX-License-Identifier: MIT */
#include "config/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/cleanup.h"

int config_file_read(const char *path, Arena *arena, char **ret_text, size_t *ret_size) {
        struct stat status;

        /* Before opening it: that alone can block on a FIFO or disturb a device. */
        if (stat(path, &status) < 0)
                return or_errno(-1);
        if (!S_ISREG(status.st_mode))
                return -EBADFD;
        if ((uint64_t)status.st_size > FILE_BYTES_MAX)
                return -EFBIG;

        _cleanup_close_ int fd = or_errno(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
        if (fd < 0)
                return fd;
        char *text = arena_alloc(arena, status.st_size + 1);
        if (!text)
                return -ENOMEM;

        ssize_t size = 0, n_read = 0;
        while (size < status.st_size && (n_read = read(fd, text + size, status.st_size - size)) > 0)
                size += n_read;
        if (n_read < 0)
                return or_errno(-1);
        *ret_text = text;
        *ret_size = size;
        return 0;
}

const char *config_file_error_text(int error) {
        return error == -EBADFD  ? "it is not a regular file"
               : error == -EFBIG ? "it is larger than 1 MiB"
                                 : strerror(-error);
}
