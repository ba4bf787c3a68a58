/* Fills a cgroup with children that each hold one sleeping process. Nothing removes them again. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "options.h"

/* Born there: moving a process would cost an RCU grace period each. */
static void add_sleeper(uint64_t number) {
        char name[48];

        snprintf(name, sizeof(name), "crowd-%d-%" PRIu64 ".service", getpid(), number);
        int fd = mkdir(name, 0755) < 0 ? -1 : open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct clone_args arguments = { .flags = CLONE_INTO_CGROUP,
                                        .exit_signal = SIGCHLD,
                                        .cgroup = (unsigned)fd };
        long pid = fd < 0 ? -1 : syscall(SYS_clone3, &arguments, sizeof(arguments));

        if (pid < 0)
                err(EXIT_FAILURE, "starting a process in cgroup %s", name);
        if (pid == 0) {
                close_range(0, ~0U, 0); /* or whoever reads our output would wait for it */
                for (;;)
                        pause();
        }
        close(fd);
}

int main(int argc, char *argv[]) {
        const char *parent = "/sys/fs/cgroup/system.slice";
        uint64_t cgroups = 10;
        const Option options[] = {
                { "--parent", .text = &parent },
                { "--cgroups", .number = &cgroups },
                { 0 },
        };

        options_parse(argc, argv, options);
        if (chdir(parent) < 0)
                err(EXIT_FAILURE, "%s", parent);
        for (uint64_t i = 0; i < cgroups; i++)
                add_sleeper(i);
        return EXIT_SUCCESS;
}
