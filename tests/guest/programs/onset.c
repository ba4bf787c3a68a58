/* Dates the start of each of a cgroup's stalls, by polling its pressure totals. A stall starts with the
 * first tenth of a second in which it waits 10% of the time for memory, 20% for I/O or 30% for a CPU, and
 * is over after a whole second without one. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "report.h"

#define TICK_USEC (100 * USEC_PER_MSEC)
#define RESOURCES 3

static uint64_t read_total_usec(int fd) {
        char text[256] = "";

        if (pread(fd, text, sizeof(text) - 1, 0) < 0 || !strstr(text, "total="))
                err(EXIT_FAILURE, "reading pressure");
        return strtoull(strstr(text, "total=") + strlen("total="), NULL, 10);
}

int main(int argc, char *argv[]) {
        static const char *const names[RESOURCES] = { "memory", "io", "cpu" };
        static const uint64_t tenths[RESOURCES] = { 1, 2, 3 };
        const char *cgroup = "";
        uint64_t totals_usec[RESOURCES], last_stall_usec = 0;
        int fds[RESOURCES];

        options_parse(argc, argv, (const Option[]){ { "--cgroup", .text = &cgroup }, { 0 } });
        for (int i = 0; i < RESOURCES; i++) {
                char path[1024];

                snprintf(path, sizeof(path), "/sys/fs/cgroup%s/%s.pressure", cgroup, names[i]);
                fds[i] = open(path, O_RDONLY | O_CLOEXEC);
                totals_usec[i] = read_total_usec(fds[i]);
        }
        report("stall_usec=0");
        if (mlockall(MCL_CURRENT) < 0 || sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 }) < 0)
                err(EXIT_FAILURE, "locking memory and taking priority");

        for (;;) {
                uint64_t began_usec = now_usec();

                sleep_until_usec(began_usec + TICK_USEC);
                for (int i = 0; i < RESOURCES; i++) {
                        uint64_t before_usec = totals_usec[i];

                        totals_usec[i] = read_total_usec(fds[i]);
                        if ((totals_usec[i] - before_usec) * 10 <= (now_usec() - began_usec) * tenths[i])
                                continue;
                        if (began_usec - last_stall_usec > USEC_PER_SEC)
                                report("stall_usec=%" PRIu64, began_usec);
                        last_stall_usec = began_usec;
                }
        }
}
