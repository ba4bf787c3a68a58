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
        char chunk[4096], line[640];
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

static const char *find_word_start(const char *text, const char *from, const char *key) {
        const char *at = strstr(from, key);

        while (at && at != text && at[-1] != ' ' && at[-1] != '\n')
                at = strstr(at + 1, key);
        return at;
}

uint64_t text_number(const char *text) {
        return strncmp(text, "max", 3) == 0 ? UINT64_MAX : strtoull(text, NULL, 10);
}

Device text_device(const char *text) {
        char *colon;
        unsigned long major = strtoul(text, &colon, 10);

        return *colon == ':' ? DEVICE(major, text_number(colon + 1)) : 0;
}

uint64_t text_number_after(const char *text, const char *key) {
        const char *at = find_word_start(text, text, key);

        return at ? text_number(at + strlen(key)) : 0;
}

const char *text_skip_words(const char *text, unsigned count) {
        text += strspn(text, " \t");
        while (count-- > 0) {
                text += strcspn(text, " \t");
                text += strspn(text, " \t");
        }
        return text;
}

bool text_has_word(const char *text, const char *word) {
        for (const char *at = text; (at = find_word_start(text, at, word)); at++)
                if (strchr(" \n", at[strlen(word)]))
                        return true;
        return false;
}
