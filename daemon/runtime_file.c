/* SPDX-License-Identifier: MIT */
#include "daemon/runtime_file.h"

#include <fcntl.h>
#include <sys/stat.h>

static int open_or_make(const char *path) {
        return or_errno(open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

int runtime_file_reserve(const char *path, size_t bytes) {
        _cleanup_close_ int fd = open_or_make(path);

        return fd < 0 ? fd : or_errno(fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)bytes));
}

int runtime_file_write(const char *path, Text *text) {
        _cleanup_close_ int fd = open_or_make(path);
        struct stat info;

        if (fd < 0 || fstat(fd, &info) < 0)
                return fd < 0 ? fd : or_errno(-1);
        for (size_t size = info.st_size; text->length < size && text->length + 1 < text->size;)
                text->buffer[text->length++] = ' ';
        int r = or_errno(pwrite(fd, text->buffer, text->length, 0));
        return r < 0 ? r : (size_t)r == text->length ? 0 : -ENOSPC;
}
