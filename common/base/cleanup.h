/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_close_ _cleanup_(close_and_clear)
#define _cleanup_free_ _cleanup_(free_pointee)
#define _printf_(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

#define container_of(pointer, type, member) ((type *)((char *)(pointer) - __builtin_offsetof(type, member)))

static inline void close_and_clear(int *fd) {
        if (*fd >= 0)
                close(*fd);
        *fd = -EBADF;
}

static inline void free_pointee(void *pointer) {
        free(*(void **)pointer);
}

static inline int take_fd(int *fd) {
        int taken = *fd;

        *fd = -EBADF;
        return taken;
}

/* A system call's result, with -errno for -1. */
static inline int or_errno(long result) {
        if (result >= 0)
                return (int)result;
        return errno > 0 ? -errno : -EIO;
}
