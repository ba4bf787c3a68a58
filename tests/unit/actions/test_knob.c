/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "actions/knob.h"

#define UNLIMITED UINT64_MAX

static void assert_strictest(Knob knob, KnobValue original, Limit limit, KnobValue expected) {
        KnobValue value = knob_types[knob].value_for(&original, limit);

        assert_memory_equal(&value, &expected, sizeof(value));
}

static void test_memory_high_is_whole_pages_and_never_raised(void **state) {
        (void)state;
        assert_strictest(KNOB_MEMORY_HIGH, (KnobValue){ { UNLIMITED } }, (Limit){ .amount = MIB(60) + 123 },
                         (KnobValue){ { MIB(60) } });
        assert_strictest(KNOB_MEMORY_HIGH, (KnobValue){ { KIB(4100) } }, (Limit){ .amount = MIB(60) },
                         (KnobValue){ { KIB(4100) } });
}

static void test_each_io_limit_keeps_a_stricter_original(void **state) {
        (void)state;
        assert_strictest(KNOB_IO_MAX, (KnobValue){ { UNLIMITED, 1000, 500, UNLIMITED } },
                         (Limit){ 4096, 100, 4096, 100 }, (KnobValue){ { 4096, 1000, 100, 100 } });
        assert_strictest(KNOB_IO_MAX, (KnobValue){ { UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED } },
                         (Limit){ .amount = 4096, .operations = 100 },
                         (KnobValue){ { 4096, UNLIMITED, 100, UNLIMITED } });
}

static void test_limit_on_reads_does_not_tighten_a_throttles_writes(void **state) {
        Limit reads = { .operations = 50 }, throttle = { MIB(8), 200, MIB(8), 200 };
        KnobValue none = { { UNLIMITED, UNLIMITED, UNLIMITED, UNLIMITED } },
                  both = { { MIB(8), MIB(8), 50, 200 } };

        (void)state;
        assert_strictest(KNOB_IO_MAX, none, knob_types[KNOB_IO_MAX].merge(reads, throttle), both);
        assert_strictest(KNOB_IO_MAX, none, knob_types[KNOB_IO_MAX].merge(throttle, reads), both);
}

static void test_cpu_quotas_are_compared_across_periods(void **state) {
        KnobValue tenth = { { 100000, 1000000 } }, none = { { UNLIMITED, 100000 } };

        (void)state;
        assert_strictest(KNOB_CPU_MAX, tenth, (Limit){ .amount = MSEC(500) }, tenth);
        assert_strictest(KNOB_CPU_MAX, tenth, (Limit){ .amount = MSEC(50) }, (KnobValue){ { 1000, 20000 } });
        assert_strictest(KNOB_CPU_MAX, none, (Limit){ .amount = SEC(64) }, (KnobValue){ { 1280000, 20000 } });
}

static void test_idle_cgroup_keeps_its_weight_of_zero(void **state) {
        (void)state;
        assert_strictest(KNOB_CPU_WEIGHT, (KnobValue){ { 0 } }, (Limit){ .amount = 1 }, (KnobValue){ { 0 } });
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_memory_high_is_whole_pages_and_never_raised),
                cmocka_unit_test(test_each_io_limit_keeps_a_stricter_original),
                cmocka_unit_test(test_limit_on_reads_does_not_tighten_a_throttles_writes),
                cmocka_unit_test(test_cpu_quotas_are_compared_across_periods),
                cmocka_unit_test(test_idle_cgroup_keeps_its_weight_of_zero),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
