/* SPDX-License-Identifier: MIT */
#include "actions/io_cost.h"

#include <inttypes.h>

#include "common/base/file.h"
#include "common/base/text.h"

/* The model's numbers come first, and then whose the qos line is. */
#define N_MODEL_NUMBERS 6
#define QOS N_MODEL_NUMBERS

enum {
        QOS_STOCK,
        QOS_OURS,
        QOS_FOREIGN,
};

/* With no percentile, the latency only sets the kernel's period, which is twenty times as long. With a short
 * one, each pause of protected work lets more through than the model allows: half as much again at 100 ms.
 * With a long one, a cgroup that wakes may send half a period's work at once. The odd figure marks the line
 * as ours. */
#define OUR_QOS "enable=1 ctrl=user rpct=0.00 rlat=25001 wpct=0.00 wlat=25001 min=100.00 max=100.00"

static const char *const keys[N_MODEL_NUMBERS] = { IO_COST_KEYS };

/* The kernel calls a request sequential within 16 MiB of the last, which says little about its cost. */
KnobValue io_cost_for(const KnobValue *original, Limit limit) {
        (void)original;
        return (KnobValue){ { limit.amount, limit.operations, limit.operations, limit.write_amount,
                              limit.write_operations, limit.write_operations, QOS_OURS } };
}

bool io_cost_is_ours(const KnobValue *value) {
        return value->numbers[QOS] == QOS_OURS;
}

typedef struct Reading {
        Device device;
        KnobValue *value;
} Reading;

static int read_model(const char *line, void *userdata) {
        const Reading *reading = userdata;

        if (text_device(line) == reading->device && text_has_word(line, "ctrl=user"))
                for (unsigned i = 0; i < N_MODEL_NUMBERS; i++)
                        reading->value->numbers[i] = text_number_after(line, keys[i]);
        return 0;
}

static int read_qos(const char *line, void *userdata) {
        const Reading *reading = userdata;

        if (text_device(line) == reading->device &&
            !text_after(text_skip_words(line, 1), "enable=0 ctrl=auto"))
                reading->value->numbers[QOS] =
                        strcmp(text_skip_words(line, 1), OUR_QOS) == 0 ? QOS_OURS : QOS_FOREIGN;
        return 0;
}

/* Only the root has them, and it is `dir_fd` whichever way it was named. */
int io_cost_read(int dir_fd, const char *folder, Device device, KnobValue *ret) {
        Reading reading = { device, ret };

        (void)folder;
        return file_each_line(dir_fd, "io.cost.model", read_model, &reading)
                       ?: file_each_line(dir_fd, "io.cost.qos", read_qos, &reading);
}

static bool have_same_model(const KnobValue *a, const KnobValue *b) {
        return memcmp(a, b, N_MODEL_NUMBERS * sizeof(a->numbers[0])) == 0;
}

static int write_model(int dir_fd, Device device, const KnobValue *value) {
        bool is_stock = have_same_model(value, &(KnobValue){ 0 });
        char buffer[256];
        Text text = TEXT_IN(buffer);

        text_add(&text, "%u:%u ctrl=%s", DEVICE_MAJOR(device), DEVICE_MINOR(device),
                 is_stock ? "auto" : "user");
        for (unsigned i = 0; i < N_MODEL_NUMBERS && !is_stock; i++)
                text_add(&text, " %s%" PRIu64, keys[i], value->numbers[i]);
        return file_write(dir_fd, "io.cost.model", buffer);
}

static int write_qos(int dir_fd, Device device, const KnobValue *value) {
        char buffer[256];
        Text text = TEXT_IN(buffer);

        text_add(&text, "%u:%u %s", DEVICE_MAJOR(device), DEVICE_MINOR(device),
                 io_cost_is_ours(value) ? OUR_QOS : "enable=0 ctrl=auto");
        return file_write(dir_fd, "io.cost.qos", buffer);
}

/* Each write holds the disk's queue still, so only what differs is written. The kernel's own model is never
 * in force on the way. */
int io_cost_write(int dir_fd, Device device, const KnobValue *value) {
        KnobValue found = { 0 };
        int r = io_cost_read(dir_fd, ".", device, &found);
        bool qos_differs = found.numbers[QOS] != value->numbers[QOS];

        if (r == 0 && qos_differs && !io_cost_is_ours(value))
                r = write_qos(dir_fd, device, value);
        if (r == 0 && !have_same_model(&found, value))
                r = write_model(dir_fd, device, value);
        if (r == 0 && qos_differs && io_cost_is_ours(value))
                r = write_qos(dir_fd, device, value);
        return r;
}

KnobValue io_cost_without(KnobValue found, const KnobValue *ours, const KnobValue *original) {
        if (have_same_model(&found, ours))
                memcpy(&found, original, N_MODEL_NUMBERS * sizeof(found.numbers[0]));
        if (io_cost_is_ours(&found))
                found.numbers[QOS] = original->numbers[QOS];
        return found;
}
