/* Dates the start of each of a cgroup's stalls, by polling its pressure totals. A stall starts with the
 * first tenth of a second in which it waits for over the given percentage of the time, and is over after
 * half a second without one. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "report.h"
#include "watcher.h"

#define TICK_USEC (100 * USEC_PER_MSEC)
#define PAUSE_USEC (500 * USEC_PER_MSEC)

static uint64_t read_total_usec(int fd) {
        char text[256] = "";

        if (pread(fd, text, sizeof(text) - 1, 0) < 0 || !strstr(text, "total="))
                err(EXIT_FAILURE, "reading pressure");
        return strtoull(strstr(text, "total=") + strlen("total="), NULL, 10);
}

int main(int argc, char *argv[]) {
        const char *cgroup = "";
        uint64_t percents[RESOURCES] = { 0 }, totals_usec[RESOURCES], last_stall_usec = 0;
        const Option options[] = {
                { "--cgroup", .text = &cgroup },
                { "--memory", .number = &percents[0] },
                { "--io", .number = &percents[1] },
                { "--cpu", .number = &percents[2] },
                { 0 },
        };
        int fds[RESOURCES];

        options_parse(argc, argv, options);
        for (int i = 0; i < RESOURCES; i++) {
                fds[i] = pressure_open(cgroup, resource_names[i], O_RDONLY);
                totals_usec[i] = read_total_usec(fds[i]);
        }
        report("stall_usec=0");
        stay_alert();

        for (;;) {
                uint64_t began_usec = now_usec();

                sleep_until_usec(began_usec + TICK_USEC);
                for (int i = 0; i < RESOURCES; i++) {
                        uint64_t before_usec = totals_usec[i];

                        if (percents[i] == 0)
                                continue;
                        totals_usec[i] = read_total_usec(fds[i]);
                        if ((totals_usec[i] - before_usec) * 100 <= (now_usec() - began_usec) * percents[i])
                                continue;
                        if (began_usec - last_stall_usec > PAUSE_USEC)
                                report("stall_usec=%" PRIu64, began_usec);
                        last_stall_usec = began_usec;
                }
        }
}
