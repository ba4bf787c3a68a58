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

static bool parse_totals(const char *text, int length, uint64_t totals_usec[STALL_KIND_COUNT]) {
        if (length <= 0)
                return false;
        totals_usec[STALL_SOME] = text_number_after(text, "total=");
        totals_usec[STALL_FULL] = text_number_after(strchrnul(text, '\n'), "total=");
        return true;
}

bool pressure_read(Folder *folder, Resource resource, uint64_t totals_usec[STALL_KIND_COUNT]) {
        char text[256];

        return parse_totals(text, folder_read(folder, pressure_file(resource, false), text, sizeof(text)),
                            totals_usec);
}

bool pressure_read_host(ProcFile files[RESOURCE_COUNT], int root_fd, Resource resource,
                        uint64_t totals_usec[STALL_KIND_COUNT]) {
        char text[256];
        int length = proc_file_read(&files[resource], root_fd, pressure_file(resource, true) + strlen("/"),
                                    text, sizeof(text));

        return parse_totals(text, length, totals_usec);
}
