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

void pressure_read(Folder *folder, bool is_host, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]) {
        char text[256];

        if (folder_read(folder, pressure_file(resource, is_host), text, sizeof(text)) <= 0)
                return;
        totals_usec[STALL_SOME] = text_number_after(text, "total=");
        totals_usec[STALL_FULL] = text_number_after(strchrnul(text, '\n'), "total=");
}
