/* SPDX-License-Identifier: MIT */
#include "actions/knob.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* Short, so that a throttled target takes the CPUs in small bites and nobody waits long for one. */
#define CPU_PERIOD_USEC MSEC(20)
#define CPU_QUOTA_LEAST_USEC MSEC(1)
#define IO_LIMIT_LEAST 2 /* the kernel refuses less */

static const struct {
        const char *file;
        const char *controller;
        const char *keys[KNOB_NUMBERS_MAX]; /* what precedes each number */
} knobs[KNOB_COUNT] = {
        [KNOB_FREEZE] = { "cgroup.freeze", NULL, { "" } },
        [KNOB_MEMORY_HIGH] = { "memory.high", "memory", { "" } },
        [KNOB_IO_MAX] = { "io.max", "io", { "rbps=", "wbps=", "riops=", "wiops=" } },
        [KNOB_CPU_MAX] = { "cpu.max", "cpu", { "", "" } },
        [KNOB_CPU_WEIGHT] = { "cpu.weight", "cpu", { "" } },
};

const char *knob_file(Knob knob) {
        return knobs[knob].file;
}

Knob knob_by_file(const char *file) {
        Knob knob = 0;

        while (knob < KNOB_COUNT && strcmp(knobs[knob].file, file) != 0)
                knob++;
        return knob;
}

unsigned knob_count_numbers(Knob knob) {
        unsigned count = 0;

        while (count < KNOB_NUMBERS_MAX && knobs[knob].keys[count])
                count++;
        return count;
}

const char *knob_controller(Knob knob) {
        return knobs[knob].controller;
}

typedef struct IoLine {
        Device device;
        KnobValue *value;
} IoLine;

static int read_io_line(const char *line, void *userdata) {
        const IoLine *wanted = userdata;

        if (text_device(line) != wanted->device)
                return 0;
        for (unsigned i = 0; i < knob_count_numbers(KNOB_IO_MAX); i++)
                wanted->value->numbers[i] = text_number_after(line, knobs[KNOB_IO_MAX].keys[i]);
        return 1;
}

int knob_read(int dir_fd, Knob knob, Device device, KnobValue *ret) {
        char text[64];
        int r;

        if (knob == KNOB_IO_MAX) {
                /* A disk with no limit has no line. */
                *ret = (KnobValue){ { UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX } };
                r = file_each_line(dir_fd, knob_file(knob), read_io_line, &(IoLine){ device, ret });
        } else {
                r = file_read(dir_fd, knob_file(knob), text, sizeof(text));
                *ret = (KnobValue){ { text_number(text), text_number(text_skip_words(text, 1)) } };
        }
        return r < 0 ? r : 0;
}

int knob_write(int dir_fd, Knob knob, Device device, const KnobValue *value) {
        char buffer[160];
        Text text = TEXT_IN(buffer);

        if (knob == KNOB_IO_MAX)
                text_add(&text, "%u:%u", DEVICE_MAJOR(device), DEVICE_MINOR(device));
        for (unsigned i = 0; i < ELEMENTSOF(value->numbers) && knobs[knob].keys[i]; i++) {
                text_add(&text, "%s%s", text.length > 0 ? " " : "", knobs[knob].keys[i]);
                if (value->numbers[i] == UINT64_MAX)
                        text_add(&text, "max");
                else
                        text_add(&text, "%" PRIu64, value->numbers[i]);
        }
        return file_write(dir_fd, knob_file(knob), buffer);
}

KnobValue knob_strictest(Knob knob, const KnobValue *original, Limit limit) {
        const uint64_t *was = original->numbers;

        switch (knob) {
        case KNOB_FREEZE:
                return (KnobValue){ { 1 } };
        case KNOB_MEMORY_HIGH:
                /* The kernel rounds to pages, of whatever size. */
                return (KnobValue){ { min_u64(was[0], max_u64(limit.amount / MIB(1), 1) * MIB(1)) } };
        case KNOB_IO_MAX: {
                uint64_t bytes = max_u64(limit.amount, IO_LIMIT_LEAST);
                uint64_t operations = max_u64(min_u64(limit.operations, INT32_MAX), IO_LIMIT_LEAST);

                return (KnobValue){ { min_u64(was[0], bytes), min_u64(was[1], bytes),
                                      min_u64(was[2], operations), min_u64(was[3], operations) } };
        }
        case KNOB_CPU_MAX: {
                uint64_t quota_usec = max_u64(limit.amount * CPU_PERIOD_USEC / SEC(1), CPU_QUOTA_LEAST_USEC);

                if ((double)was[0] * CPU_PERIOD_USEC <= (double)quota_usec * (double)was[1])
                        return *original;
                return (KnobValue){ { quota_usec, CPU_PERIOD_USEC } };
        }
        default:
                return (KnobValue){ { min_u64(was[0], limit.amount) } };
        }
}

bool knob_values_equal(const KnobValue *a, const KnobValue *b) {
        return memcmp(a, b, sizeof(*a)) == 0;
}
