/* SPDX-License-Identifier: MIT */
#include "sense/pressure.h"

#include <string.h>

const char *pressure_file(Resource resource, bool is_host) {
        static const char *const names[RESOURCE_COUNT][2] = {
                { "memory.pressure", "/proc/pressure/memory" },
                { "io.pressure", "/proc/pressure/io" },
                { "cpu.pressure", "/proc/pressure/cpu" },
        };

        return names[resource][is_host];
}

static bool read_totals(Folder *folder, const char *name, uint64_t totals_usec[STALL_KIND_COUNT]) {
        char text[256];

        if (folder_read(folder, name, text, sizeof(text)) <= 0)
                return false;
        totals_usec[STALL_SOME] = text_number_after(text, "total=");
        totals_usec[STALL_FULL] = text_number_after(strchrnul(text, '\n'), "total=");
        return true;
}

bool pressure_read(Folder *folder, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]) {
        return read_totals(folder, pressure_file(resource, false), totals_usec);
}

bool pressure_read_host(const Folder *folder, int root_fd, Resource resource,
                        uint64_t totals_usec[STALL_KIND_COUNT]) {
        Folder root = *folder;

        root.fd = root_fd;
        return read_totals(&root, pressure_file(resource, true) + strlen("/"), totals_usec);
}
