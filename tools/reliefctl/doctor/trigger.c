/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/doctor/trigger.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "common/base/clock.h"

#define TIMEOUT_MSEC 10000

static int arm(int fd, const char *trigger) {
        return or_errno(write(fd, trigger, strlen(trigger) + 1));
}

void check_trigger(json_t *checks, Scratch *scratch) {
        _cleanup_close_ int fd = or_errno(openat(scratch->fd, "cpu.pressure", O_RDWR | O_CLOEXEC));
        int r = fd < 0 ? fd : arm(fd, "some 50000 500000");
        bool is_slow = r == -EINVAL;

        if (is_slow)
                r = arm(fd, "some 50000 2000000");
        if (r >= 0)
                r = scratch_spawn(scratch, true) ?: scratch_spawn(scratch, true);
        uint64_t start_usec = clock_now_usec();
        struct pollfd trigger = { .fd = fd, .events = POLLPRI };

        if (r < 0)
                note(checks, "trigger", GRADE_FAILED,
                     FORMAT("Cannot arm a pressure trigger: %s.", strerror(-r)),
                     "Boot with psi=1, and without cgroup_disable=pressure.");
        else if (poll(&trigger, 1, TIMEOUT_MSEC) <= 0 || trigger.revents != POLLPRI)
                note(checks, "trigger", GRADE_FAILED, "A pressure trigger did not fire on a stall.",
                     "Check that /proc/pressure/cpu moves under load, and update the kernel.");
        else if (is_slow)
                note(checks, "trigger", GRADE_WARNING, "Triggers fire, but only with windows of 2 s or more.",
                     "Grant CAP_SYS_RESOURCE, for action within a second.");
        else
                note(checks, "trigger", GRADE_OK,
                     FORMAT("A trigger fired %s into a stall.", DURATION(clock_now_usec() - start_usec)),
                     NULL);
        scratch_empty(scratch);
}
