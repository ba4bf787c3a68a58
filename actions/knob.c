/* SPDX-License-Identifier: MIT */
#include "actions/knob.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "actions/cpu_weight.h"
#include "actions/io_cost.h"
#include "common/base/file.h"
#include "common/base/text.h"

/* Short, so that a throttled target takes the CPUs in small bites and nobody waits long for one. */
#define CPU_PERIOD_USEC MSEC(20)
#define STOCK_CPU_PERIOD_USEC MSEC(100)
#define CPU_PERIOD_MOST_USEC SEC(1)
#define CPU_QUOTA_LEAST_USEC MSEC(1)
#define IO_LIMIT_LEAST 2 /* the kernel refuses less */
#define GROWTH_SLACK_BYTES MIB(8)
#define MEMORY_MARK_BYTES KIB(64) /* past a whole MiB: most containers have a limit of their own */
#define STOCK_WEIGHT 100

static Limit lower_limit(Limit a, Limit b) {
        return a.amount < b.amount ? a : b;
}

static uint64_t lower_rate(uint64_t a, uint64_t b) {
        return min_u64(a ?: b, b ?: a);
}

static Limit lower_rates(Limit a, Limit b) {
        return (Limit){ lower_rate(a.amount, b.amount), lower_rate(a.operations, b.operations),
                        lower_rate(a.write_amount, b.write_amount),
                        lower_rate(a.write_operations, b.write_operations) };
}

static Limit higher_limit(Limit a, Limit b) {
        return a.amount > b.amount ? a : b;
}

static KnobValue freeze_for(const KnobValue *original, Limit limit) {
        (void)original, (void)limit;
        return (KnobValue){ { 1 } };
}

/* It is one flag, so our thaw would end their pause. */
static bool is_frozen(int dir_fd, const KnobValue *found) {
        return found->numbers[0] != 0 || cgroup_read_event(dir_fd, "frozen ") > 0;
}

static bool is_freezing(int dir_fd) {
        return cgroup_read_event(dir_fd, "frozen ") == 0;
}

/* The kernel rounds to pages, of whatever size. */
static KnobValue memory_high_for(const KnobValue *original, Limit limit) {
        return (KnobValue){ { min_u64(original->numbers[0], max_u64(limit.amount / MIB(1), 1) * MIB(1)) } };
}

static uint64_t marked_bytes(Limit limit) {
        return limit.amount / MIB(1) * MIB(1) + MEMORY_MARK_BYTES;
}

static KnobValue memory_max_for(const KnobValue *original, Limit limit) {
        return (KnobValue){ { min_u64(original->numbers[0], marked_bytes(limit)) } };
}

static KnobValue memory_low_for(const KnobValue *original, Limit limit) {
        (void)original;
        return (KnobValue){ { marked_bytes(limit) } };
}

static bool is_set(int dir_fd, const KnobValue *found) {
        (void)dir_fd;
        return !knob_values_equal(found, &(KnobValue){ 0 });
}

static bool has_our_mark(const KnobValue *value) {
        return value->numbers[0] % MIB(1) == MEMORY_MARK_BYTES;
}

/* Just above what is in use, the limit stops growth and the write has nothing to reclaim. */
static KnobValue next_memory_limit(int dir_fd, const KnobValue *found, const KnobValue *goal,
                                   bool may_reclaim) {
        uint64_t used_bytes = 0, high_bytes = found->numbers[0];

        file_read_number(dir_fd, "memory.current", &used_bytes);
        uint64_t step_bytes = may_reclaim ? less_by(min_u64(high_bytes, used_bytes), RECLAIM_STEP_BYTES)
                                          : used_bytes + GROWTH_SLACK_BYTES;
        return (KnobValue){ { max_u64(min_u64(step_bytes / MIB(1) * MIB(1), high_bytes),
                                      goal->numbers[0]) } };
}

static uint64_t io_max_number(uint64_t original, uint64_t rate, uint64_t most) {
        return rate == 0 ? original : min_u64(original, max_u64(min_u64(rate, most), IO_LIMIT_LEAST));
}

static KnobValue io_max_for(const KnobValue *original, Limit limit) {
        const uint64_t *was = original->numbers;

        return (KnobValue){ { io_max_number(was[0], limit.amount, UINT64_MAX),
                              io_max_number(was[1], limit.write_amount, UINT64_MAX),
                              io_max_number(was[2], limit.operations, INT32_MAX),
                              io_max_number(was[3], limit.write_operations, INT32_MAX) } };
}

static KnobValue cpu_max_for(const KnobValue *original, Limit limit) {
        uint64_t quota_usec = max_u64(limit.amount * CPU_PERIOD_USEC / SEC(1), CPU_QUOTA_LEAST_USEC);

        if ((double)original->numbers[0] * CPU_PERIOD_USEC <=
            (double)quota_usec * (double)original->numbers[1])
                return *original;
        return (KnobValue){ { quota_usec, CPU_PERIOD_USEC } };
}

/* The kernel refuses a quota below cpu.max.burst, so the same share is given over a longer period. */
static KnobValue cpu_max_above_burst(int dir_fd, KnobValue goal) {
        uint64_t burst_usec = 0;

        file_read_number(dir_fd, "cpu.max.burst", &burst_usec);
        if (goal.numbers[0] >= burst_usec)
                return goal;
        return (KnobValue){ { burst_usec, min_u64(goal.numbers[1] * burst_usec / goal.numbers[0],
                                                  CPU_PERIOD_MOST_USEC) } };
}

static bool has_unusual_period(const KnobValue *value) {
        return value->numbers[1] != STOCK_CPU_PERIOD_USEC;
}

static bool is_least_weight(const KnobValue *value) {
        return value->numbers[0] <= WEIGHT_LEAST;
}

static bool is_raised_weight(const KnobValue *value) {
        return value->numbers[0] == WEIGHT_RAISED;
}

static bool has_own_weight(int dir_fd, const KnobValue *found) {
        (void)dir_fd;
        return found->numbers[0] != STOCK_WEIGHT;
}

static KnobValue weight_for(const KnobValue *original, Limit limit) {
        (void)original;
        return (KnobValue){ { limit.amount } };
}

static KnobValue cpu_weight_for(const KnobValue *original, Limit limit) {
        return (KnobValue){ { min_u64(original->numbers[0], limit.amount) } };
}

const KnobType knob_types[KNOB_COUNT] = {
        [KNOB_FREEZE] = { "cgroup.freeze",
                          NULL,
                          { "" },
                          .outlasts_daemon_reload = true,
                          .holds_back_signals = true,
                          .stock = { { 0 } },
                          .merge = lower_limit,
                          .value_for = freeze_for,
                          .is_taken = is_frozen,
                          .is_pending = is_freezing },
        [KNOB_MEMORY_HIGH] = { "memory.high",
                               "memory",
                               { "" },
                               .reclaims = true,
                               .stock = { { UINT64_MAX } },
                               .merge = lower_limit,
                               .value_for = memory_high_for,
                               .step = next_memory_limit },
        [KNOB_IO_MAX] = { "io.max",
                          "io",
                          { "rbps=", "wbps=", "riops=", "wiops=" },
                          .has_line_per_device = true,
                          .stock = { { UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX } },
                          .merge = lower_rates,
                          .value_for = io_max_for },
        [KNOB_CPU_MAX] = { "cpu.max",
                           "cpu",
                           { "", "" },
                           .stock = { { UINT64_MAX, STOCK_CPU_PERIOD_USEC } },
                           .merge = lower_limit,
                           .value_for = cpu_max_for,
                           .fit = cpu_max_above_burst,
                           .could_be_ours = has_unusual_period },
        [KNOB_CPU_WEIGHT] = { "cpu.weight",
                              "cpu",
                              { "" },
                              .stock = { { STOCK_WEIGHT } },
                              .merge = lower_limit,
                              .value_for = cpu_weight_for,
                              .fit = cpu_weight_fit,
                              .could_be_ours = is_least_weight,
                              .second_file = "cpu.idle",
                              .read = cpu_weight_read,
                              .write = cpu_weight_write },
        [KNOB_MEMORY_MAX] = { "memory.max",
                              "memory",
                              { "" },
                              .reclaims = true,
                              .stock = { { UINT64_MAX } },
                              .merge = lower_limit,
                              .value_for = memory_max_for,
                              .step = next_memory_limit,
                              .could_be_ours = has_our_mark },
        [KNOB_MEMORY_LOW] = { "memory.low",
                              "memory",
                              { "" },
                              .place = KNOB_ANYWHERE,
                              .stock = { { 0 } },
                              .merge = higher_limit,
                              .value_for = memory_low_for,
                              .is_taken = is_set,
                              .could_be_ours = has_our_mark },
        [KNOB_CPU_WEIGHT_RAISED] = { "cpu.weight",
                                     "cpu",
                                     { "" },
                                     .place = KNOB_ANYWHERE,
                                     .stock = { { STOCK_WEIGHT } },
                                     .merge = higher_limit,
                                     .value_for = weight_for,
                                     .is_taken = has_own_weight,
                                     .could_be_ours = is_raised_weight },
        [KNOB_IO_WEIGHT] = { "io.weight",
                             "io",
                             { "default " },
                             .stock = { { STOCK_WEIGHT } },
                             .merge = lower_limit,
                             .value_for = weight_for,
                             .is_taken = has_own_weight,
                             .could_be_ours = is_least_weight },
        [KNOB_IO_WEIGHT_RAISED] = { "io.weight",
                                    "io",
                                    { "default " },
                                    .place = KNOB_ANYWHERE,
                                    .stock = { { STOCK_WEIGHT } },
                                    .merge = higher_limit,
                                    .value_for = weight_for,
                                    .is_taken = has_own_weight,
                                    .could_be_ours = is_raised_weight },
        [KNOB_IO_COST] = { "io.cost.qos",
                           NULL,
                           { IO_COST_KEYS, "qos=" },
                           .has_line_per_device = true,
                           .outlasts_daemon_reload = true,
                           .may_hang = true,
                           .place = KNOB_ANYWHERE,
                           .stock = { { 0 } },
                           .merge = higher_limit,
                           .value_for = io_cost_for,
                           .is_taken = is_set,
                           .could_be_ours = io_cost_is_ours,
                           .second_file = "io.cost.model",
                           .read = io_cost_read,
                           .write = io_cost_write,
                           .without = io_cost_without },
};

Knob knob_by_file(const char *file) {
        Knob knob = 0;

        while (knob < KNOB_COUNT && strcmp(knob_types[knob].file, file) != 0)
                knob++;
        return knob;
}

unsigned knob_count_numbers(Knob knob) {
        unsigned count = 0;

        while (count < KNOB_NUMBERS_MAX && knob_types[knob].keys[count])
                count++;
        return count;
}

typedef struct Reading {
        Knob knob;
        Device device;
        KnobValue *value;
} Reading;

static void parse(Knob knob, const char *text, KnobValue *value) {
        for (unsigned i = 0; i < knob_count_numbers(knob); i++) {
                const char *key = knob_types[knob].keys[i];

                value->numbers[i] =
                        key[0] ? text_number_after(text, key) : text_number(text_skip_words(text, i));
        }
}

static int read_device_line(const char *line, void *userdata) {
        const Reading *reading = userdata;

        if (text_device(line) != reading->device)
                return 0;
        parse(reading->knob, line, reading->value);
        return 1;
}

static int read_in(int dir_fd, const char *folder, Knob knob, Device device, KnobValue *ret) {
        char text[KNOB_TEXT_MAX], name[CGROUP_PATH_MAX + 64];
        int r;

        *ret = (KnobValue){ 0 };
        if (knob_types[knob].read)
                return knob_types[knob].read(dir_fd, folder, device, ret);
        snprintf(name, sizeof(name), "%s/%s", folder, knob_file(knob));
        if (knob_types[knob].has_line_per_device) {
                /* A disk with no limit has no line. */
                memset(ret, 0xff, knob_count_numbers(knob) * sizeof(*ret->numbers));
                r = file_each_line(dir_fd, name, read_device_line, &(Reading){ knob, device, ret });
        } else {
                r = file_read(dir_fd, name, text, sizeof(text));
                parse(knob, text, ret);
        }
        return r < 0 ? r : 0;
}

int knob_read(int dir_fd, Knob knob, Device device, KnobValue *ret) {
        return read_in(dir_fd, ".", knob, device, ret);
}

int knob_read_by_path(const Cgroupfs *fs, const char *path, Knob knob, Device device, KnobValue *ret) {
        return read_in(fs->fd, path[1] ? path + 1 : ".", knob, device, ret);
}

void knob_format(Knob knob, Device device, const KnobValue *value, char ret[KNOB_TEXT_MAX]) {
        Text text = text_in(ret, KNOB_TEXT_MAX);

        if (knob_types[knob].has_line_per_device)
                text_add(&text, "%u:%u", DEVICE_MAJOR(device), DEVICE_MINOR(device));
        for (unsigned i = 0; i < knob_count_numbers(knob); i++) {
                text_add(&text, "%s%s", text.length > 0 ? " " : "", knob_types[knob].keys[i]);
                if (value->numbers[i] == UINT64_MAX)
                        text_add(&text, "max");
                else
                        text_add(&text, "%" PRIu64, value->numbers[i]);
        }
}

int knob_write(int dir_fd, Knob knob, Device device, const KnobValue *value) {
        char text[KNOB_TEXT_MAX];

        if (knob_types[knob].write)
                return knob_types[knob].write(dir_fd, device, value);
        knob_format(knob, device, value, text);
        return file_write(dir_fd, knob_file(knob), text);
}
