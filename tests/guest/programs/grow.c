/* Takes anonymous memory and keeps it: without end, unless given a size or an amount to leave available.
 * Progress is in MB. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "pages.h"
#include "report.h"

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

int main(int argc, char *argv[]) {
        static _Atomic uint64_t taken_mb;
        uint64_t mb_per_second = 0, size_mb = UINT64_MAX, until_available_mb = 0;
        const Option options[] = {
                { "--mb-per-second", .number = &mb_per_second },
                { "--size-mb", .number = &size_mb },
                { "--until-available-mb", .number = &until_available_mb },
                { 0 },
        };

        options_parse(argc, argv, options);
        report_progress(&taken_mb);

        while (taken_mb < size_mb && (until_available_mb == 0 || available_mb() > until_available_mb)) {
                /* Paced from now, not from the start: there is no burst to catch up after a freeze. */
                uint64_t began_usec = now_usec();

                take_one_mb();
                taken_mb++;
                if (mb_per_second > 0)
                        sleep_until_usec(began_usec + USEC_PER_SEC / mb_per_second);
        }

        for (;;)
                pause();
}
