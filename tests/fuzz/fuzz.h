/* SPDX-License-Identifier: MIT */
#pragma once

/* A fuzzer's working directory is its own, and empty at the start. */

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/cleanup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

static inline FILE *nowhere(void) {
        static FILE *stream;

        return stream = stream ?: fopen("/dev/null", "we");
}

static inline void put_file(const char *path, const void *bytes, size_t size) {
        char folder[128];

        for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
                snprintf(folder, sizeof(folder), "%.*s", (int)(slash - path), path);
                mkdir(folder, 0700);
        }
        /* Cutting a file to nothing would make ext4 write it to the disk. */
        _cleanup_close_ int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        REQUIRE(write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
}
