#include "report.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-login.h>
#include <unistd.h>

#include "thread.h"

const struct sockaddr_un report_address = { .sun_family = AF_UNIX, .sun_path = "\0guest-agent-reports" };

static int connect_to_agent(void) {
        int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

        if (fd < 0 || connect(fd, (const struct sockaddr *)&report_address, sizeof(report_address)) < 0)
                err(EXIT_FAILURE, "connecting to the guest's agent");
        return fd;
}

void report(const char *format, ...) {
        static char *cgroup;
        static int fd;
        char line[REPORT_MAX_BYTES];
        va_list arguments;

        if (!cgroup) {
                if (sd_pid_get_cgroup(0, &cgroup) < 0)
                        errx(EXIT_FAILURE, "cannot find our cgroup");
                fd = connect_to_agent();
        }

        int length = snprintf(line, sizeof(line), "%.512s ", cgroup);
        va_start(arguments, format);
        (void)vsnprintf(line + length, sizeof(line) - (size_t)length, format, arguments);
        va_end(arguments);
        if (send(fd, line, strlen(line), 0) < 0)
                err(EXIT_FAILURE, "reporting to the guest's agent");
}

static void *report_every_second(void *userdata) {
        _Atomic uint64_t *counter = userdata;

        for (;;) {
                sleep(1);
                report("progress=%" PRIu64, atomic_load(counter));
        }
        return NULL;
}

void report_progress(_Atomic uint64_t *counter) {
        report("progress=%" PRIu64, atomic_load(counter));
        thread_start(report_every_second, (void *)counter);
}
