/* SPDX-License-Identifier: MIT */
#include "common/base/file.h"

#include <fcntl.h>
#include <string.h>

#include "common/base/cleanup.h"

int file_reread(int fd, char *buffer, size_t size) {
        int length = or_errno(pread(fd, buffer, size - 1, 0));

        buffer[length < 0 ? 0 : length] = '\0';
        return length;
}

int file_read(int dir_fd, const char *name, char *buffer, size_t size) {
        _cleanup_close_ int fd = or_errno(openat(dir_fd, name, O_RDONLY | O_CLOEXEC));

        buffer[0] = '\0';
        return fd < 0 ? fd : file_reread(fd, buffer, size);
}

int file_read_number(int dir_fd, const char *name, uint64_t *ret) {
        char text[32];
        int r = file_read(dir_fd, name, text, sizeof(text));

        if (r < 0)
                return r;
        *ret = text_number(text);
        return 0;
}

int file_write(int dir_fd, const char *name, const char *text) {
        _cleanup_close_ int fd = or_errno(openat(dir_fd, name, O_WRONLY | O_TRUNC | O_CLOEXEC));

        if (fd < 0)
                return fd;
        int r = or_errno(write(fd, text, strlen(text)));
        return r < 0 ? r : 0;
}

int file_reread_lines(int fd, LineVisitor visit, void *userdata) {
        char chunk[4096], line[4096];
        size_t length = 0;
        int n;

        for (off_t offset = 0; (n = or_errno(pread(fd, chunk, sizeof(chunk), offset))) > 0; offset += n) {
                for (int i = 0; i < n; i++) {
                        if (chunk[i] != '\n') {
                                if (length < sizeof(line) - 1)
                                        line[length++] = chunk[i];
                                continue;
                        }
                        line[length] = '\0';
                        length = 0;
                        int r = visit(line, userdata);
                        if (r != 0)
                                return r;
                }
        }
        return n;
}

int file_each_line(int dir_fd, const char *name, LineVisitor visit, void *userdata) {
        _cleanup_close_ int fd = or_errno(openat(dir_fd, name, O_RDONLY | O_CLOEXEC));

        return fd < 0 ? fd : file_reread_lines(fd, visit, userdata);
}
