/* Forks processes that do nothing, far faster than a shell could. Progress is in processes. */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "report.h"

int main(int argc, char *argv[]) {
        uint64_t processes = 50;
        const Option options[] = {
                { "--processes", .number = &processes },
                { 0 },
        };
        pid_t pid = getpid();

        options_parse(argc, argv, options);

        for (uint64_t i = 0; i < processes && pid != 0; i++)
                if ((pid = fork()) < 0)
                        err(EXIT_FAILURE, "fork");
        if (pid != 0)
                report("progress=%" PRIu64, processes);

        for (;;)
                pause();
}
