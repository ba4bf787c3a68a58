/* Makes cgroups at a steady pace, and removes each a second later. Progress is in cgroups made. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "report.h"

static const char *name_of(uint64_t number) {
        static char name[48];

        snprintf(name, sizeof(name), "churn-%d-%" PRIu64 ".service", getpid(), number);
        return name;
}

int main(int argc, char *argv[]) {
        static _Atomic uint64_t made;
        const char *parent = "/sys/fs/cgroup/system.slice";
        uint64_t per_second = 50, start_usec = now_usec();
        const Option options[] = {
                { "--parent", .text = &parent },
                { "--per-second", .number = &per_second },
                { 0 },
        };

        options_parse(argc, argv, options);
        if (chdir(parent) < 0)
                err(EXIT_FAILURE, "%s", parent);
        report_progress(&made);
        for (;; made++) {
                sleep_until_usec(start_usec + made * USEC_PER_SEC / per_second);
                if (mkdir(name_of(made), 0755) < 0)
                        err(EXIT_FAILURE, "making %s", name_of(made));
                if (made >= per_second && rmdir(name_of(made - per_second)) < 0)
                        err(EXIT_FAILURE, "removing %s", name_of(made - per_second));
        }
}
