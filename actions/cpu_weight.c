/* SPDX-License-Identifier: MIT */
#include "actions/cpu_weight.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/cleanup.h"
#include "common/base/file.h"

static int read_number(int dir_fd, const char *folder, const char *file, uint64_t *ret) {
        char name[CGROUP_PATH_MAX + 16];

        snprintf(name, sizeof(name), "%s/%s", folder, file);
        return file_read_number(dir_fd, name, ret);
}

static bool is_idle(int dir_fd, const char *folder) {
        uint64_t idle = 0;

        return read_number(dir_fd, folder, "cpu.idle", &idle) == 0 && idle != 0;
}

int cpu_weight_read(int dir_fd, const char *folder, Device device, KnobValue *ret) {
        (void)device;
        return is_idle(dir_fd, folder) ? 0 : read_number(dir_fd, folder, "cpu.weight", &ret->numbers[0]);
}

int cpu_weight_write(int dir_fd, Device device, const KnobValue *value) {
        char text[24];

        (void)device;
        if (value->numbers[0] == WEIGHT_IDLE)
                return file_write(dir_fd, "cpu.idle", "1");
        snprintf(text, sizeof(text), "%" PRIu64, value->numbers[0]);
        return (is_idle(dir_fd, ".") ? file_write(dir_fd, "cpu.idle", "0") : 0)
                       ?: file_write(dir_fd, "cpu.weight", text);
}

KnobValue cpu_weight_fit(int dir_fd, KnobValue goal) {
        if (goal.numbers[0] == WEIGHT_IDLE && faccessat(dir_fd, "cpu.idle", F_OK, 0) < 0)
                goal.numbers[0] = WEIGHT_LEAST;
        return goal;
}
