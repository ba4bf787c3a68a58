/* A build step: takes memory at a steady pace, keeps it for a moment, and exits. Progress is in MB. */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "clock.h"
#include "options.h"
#include "pages.h"
#include "report.h"

int main(int argc, char *argv[]) {
        uint64_t mb_per_second = 20, size_mb = 100, keep_seconds = 2;
        const Option options[] = {
                { "--mb-per-second", .number = &mb_per_second },
                { "--size-mb", .number = &size_mb },
                { "--keep-seconds", .number = &keep_seconds },
                { 0 },
        };

        options_parse(argc, argv, options);
        if (mb_per_second == 0)
                errx(EXIT_FAILURE, "--mb-per-second must be more than 0");

        for (uint64_t taken_mb = 0; taken_mb < size_mb; taken_mb++) {
                uint64_t began_usec = now_usec();

                if (taken_mb % mb_per_second == 0)
                        report("progress=%" PRIu64, taken_mb);
                if (mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                         0) == MAP_FAILED)
                        err(EXIT_FAILURE, "mmap");
                sleep_until_usec(began_usec + USEC_PER_SEC / mb_per_second);
        }

        /* The full size is reported only by a step that has finished. */
        sleep_until_usec(now_usec() + keep_seconds * USEC_PER_SEC);
        report("progress=%" PRIu64, size_mb);
        return EXIT_SUCCESS;
}
