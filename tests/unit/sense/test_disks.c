/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sense/disks.h"

static Host host;
static LastDisks last;

/* Returns how long the disk was busy since the last sample. */
static uint64_t sample(uint32_t active_msec, uint32_t waited_msec) {
        uint64_t before_usec = host.disks[0].busy_usec;
        int fd = memfd_create("diskstats", MFD_CLOEXEC);
        char path[32];

        dprintf(fd, " 4000 0 xda 9 0 72 1 0 0 0 0 1 %u %u\n", active_msec, waited_msec);
        snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
        disks_sample(path, &host, &last);
        close(fd);
        assert_int_equal(host.n_disks, 1);
        return host.disks[0].busy_usec - before_usec;
}

static void test_busy_time_is_that_of_the_clock_that_moved_most(void **state) {
        (void)state;
        assert_int_equal(sample(1000, UINT32_MAX - 99), 0);
        assert_int_equal(sample(1100, UINT32_MAX - 99), MSEC(100));
        assert_int_equal(sample(1110, 200), MSEC(300));
        assert_int_equal(sample(1110, 250), MSEC(50));
}

int main(void) {
        const struct CMUnitTest tests[] = { cmocka_unit_test(
                test_busy_time_is_that_of_the_clock_that_moved_most) };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
