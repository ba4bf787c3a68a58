/* Knows the culprit and the remedy: on a cgroup's first pressure trigger, writes a value to a knob.
 * Triggers that come before the knob exists are let pass. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "report.h"
#include "watcher.h"

static int arm(const char *cgroup, const char *resource, uint64_t stall_msec) {
        char text[40];

        if (stall_msec == 0)
                return -1;
        int fd = pressure_open(cgroup, resource, O_RDWR);
        int length = snprintf(text, sizeof(text), "some %" PRIu64 " 500000", stall_msec * USEC_PER_MSEC);
        if (write(fd, text, (size_t)length + 1) < 0)
                err(EXIT_FAILURE, "arming a trigger");
        return fd;
}

int main(int argc, char *argv[]) {
        const char *cgroup = "", *knob = "", *value = "";
        uint64_t stalls_msec[RESOURCES] = { 0 };
        const Option options[] = {
                { "--cgroup", .text = &cgroup },
                { "--memory-msec", .number = &stalls_msec[0] },
                { "--io-msec", .number = &stalls_msec[1] },
                { "--cpu-msec", .number = &stalls_msec[2] },
                { "--knob", .text = &knob },
                { "--value", .text = &value },
                { 0 },
        };
        struct pollfd triggers[RESOURCES];
        char path[1024];
        int fd = -1;

        options_parse(argc, argv, options);
        snprintf(path, sizeof(path), "/sys/fs/cgroup%s", knob);
        for (int i = 0; i < RESOURCES; i++)
                triggers[i] = (struct pollfd){ .fd = arm(cgroup, resource_names[i], stalls_msec[i]),
                                               .events = POLLPRI };
        report("acted_usec=0");
        stay_alert();

        while (fd < 0 && poll(triggers, RESOURCES, -1) > 0)
                fd = open(path, O_WRONLY | O_CLOEXEC);
        uint64_t acted_usec = now_usec();
        if (write(fd, value, strlen(value)) < 0)
                err(EXIT_FAILURE, "%s", path);
        report("acted_usec=%" PRIu64, acted_usec);

        /* This unit's settings keep the knob's controller enabled. */
        for (;;)
                pause();
}
