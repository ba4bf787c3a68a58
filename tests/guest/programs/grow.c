/* Takes anonymous memory and keeps it: without end, unless given a size or an amount to leave available.
 * With --file, the memory is that file's, on a tmpfs. Progress is in MB. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "pages.h"
#include "report.h"
#include "thread.h"

static uint64_t available_mb(void) {
        static const char key[] = "MemAvailable:";
        char text[256] = "";

        int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
        if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
                err(EXIT_FAILURE, "/proc/meminfo");
        close(fd);

        const char *line = strstr(text, key);
        if (!line)
                errx(EXIT_FAILURE, "/proc/meminfo has no %s", key);
        return strtoull(line + strlen(key), NULL, 10) / 1024;
}

static void take_one_mb(void) {
        if (mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) ==
            MAP_FAILED)
                err(EXIT_FAILURE, "mmap");
}

static void append_one_mb(int fd, uint64_t size_mb) {
        if (fallocate(fd, 0, (off_t)(size_mb * MB), MB) < 0)
                err(EXIT_FAILURE, "fallocate");
}

/* For a moment each child looks as big as its parent, and then its PID is gone. */
static void *fork_and_reap(void *userdata) {
        const uint64_t *forks_per_second = userdata;

        for (;;) {
                pid_t pid = fork();
                if (pid == 0)
                        _exit(EXIT_SUCCESS);
                if (pid > 0)
                        waitpid(pid, NULL, 0);
                sleep_until_usec(now_usec() + USEC_PER_SEC / *forks_per_second);
        }
        return NULL;
}

int main(int argc, char *argv[]) {
        static _Atomic uint64_t taken_mb;
        uint64_t mb_per_second = 0, size_mb = UINT64_MAX, until_available_mb = 0;
        uint64_t rush_until_available_mb = 0, forks_per_second = 0;
        const char *path = NULL;
        int fd = -1;
        const Option options[] = {
                { "--mb-per-second", .number = &mb_per_second },
                { "--size-mb", .number = &size_mb },
                { "--until-available-mb", .number = &until_available_mb },
                /* Unpaced while more than this is available, to reach the interesting part sooner. */
                { "--rush-until-available-mb", .number = &rush_until_available_mb },
                { "--forks-per-second", .number = &forks_per_second },
                { "--file", .text = &path },
                { 0 },
        };

        options_parse(argc, argv, options);
        report_progress(&taken_mb);
        if (path && (fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644)) < 0)
                err(EXIT_FAILURE, "%s", path);
        if (forks_per_second > 0)
                thread_start(fork_and_reap, &forks_per_second);

        while (taken_mb < size_mb && (until_available_mb == 0 || available_mb() > until_available_mb)) {
                /* Paced from now, not from the start: there is no burst to catch up after a freeze. */
                uint64_t began_usec = now_usec();

                if (path)
                        append_one_mb(fd, taken_mb);
                else
                        take_one_mb();
                taken_mb++;
                if (rush_until_available_mb > 0 && available_mb() > rush_until_available_mb)
                        continue;
                rush_until_available_mb = 0;
                if (mb_per_second > 0)
                        sleep_until_usec(began_usec + USEC_PER_SEC / mb_per_second);
        }

        for (;;)
                pause();
}
