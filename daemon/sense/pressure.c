/* SPDX-License-Identifier: MIT */
#include "daemon/sense/pressure.h"

#include <fcntl.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"

int pressure_open(int dir_fd, bool is_host, Resource resource, int flags) {
        static const char *const names[RESOURCE_COUNT][2] = {
                { "memory.pressure", "/proc/pressure/memory" },
                { "io.pressure", "/proc/pressure/io" },
                { "cpu.pressure", "/proc/pressure/cpu" },
        };

        return or_errno(openat(dir_fd, names[resource][is_host], flags | O_CLOEXEC));
}

void pressure_read(int dir_fd, bool is_host, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]) {
        _cleanup_close_ int fd = pressure_open(dir_fd, is_host, resource, O_RDONLY);
        char text[256];

        if (fd < 0 || file_reread(fd, text, sizeof(text)) <= 0)
                return;
        totals_usec[STALL_SOME] = text_number_after(text, "total=");
        totals_usec[STALL_FULL] = text_number_after(strchrnul(text, '\n'), "total=");
}
