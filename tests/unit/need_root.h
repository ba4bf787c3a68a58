/* SPDX-License-Identifier: MIT */
#pragma once

/* Include it after cmocka.h. */

#include <stdlib.h>
#include <unistd.h>

/* Meson counts a program with skipped tests as passed, so in CI a test fails instead. */
static inline void need_root(void) {
        if (geteuid() == 0)
                return;
        if (getenv("CI"))
                fail_msg("This test needs root, and no test may be skipped in CI");
        skip();
}
