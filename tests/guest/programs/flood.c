/* Fills a disk's queue with direct random reads from many processes. Progress is in reads. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "lock.h"
#include "options.h"
#include "pages.h"
#include "report.h"

#define LOCK_PERIOD_USEC (120 * USEC_PER_MSEC)

/* With a lock, reads once a period and holds it meanwhile: the slower the read, the less the lock is free. */
static _Noreturn void read_for_ever(PagedFile file, int lock, _Atomic uint64_t *reads) {
        static _Alignas(PAGE_BYTES) char page[PAGE_BYTES];

        srandom((unsigned)getpid());
        for (;;) {
                uint64_t began_usec = lock >= 0 ? now_usec() : 0;

                lock_change(lock, LOCK_EX);
                if (pread(file.fd, page, sizeof(page), (off_t)paged_file_random_offset(file)) < 0)
                        err(EXIT_FAILURE, "read");
                lock_change(lock, LOCK_UN);
                (*reads)++;
                if (lock >= 0)
                        sleep_until_usec(began_usec + LOCK_PERIOD_USEC);
        }
}

int main(int argc, char *argv[]) {
        const char *path = "/slow/flood.data", *lock_path = NULL;
        uint64_t processes = 32;
        const Option options[] = {
                { "--file", .text = &path },
                { "--lock", .text = &lock_path },
                { "--processes", .number = &processes },
                { 0 },
        };

        options_parse(argc, argv, options);

        PagedFile file = paged_file_open(path, O_DIRECT);
        _Atomic uint64_t *reads =
                mmap(NULL, sizeof(*reads), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (reads == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");

        for (uint64_t i = 0; i < processes; i++) {
                pid_t pid = fork();
                if (pid < 0)
                        err(EXIT_FAILURE, "fork");
                if (pid == 0)
                        read_for_ever(file, i == 0 && lock_path ? lock_open(lock_path) : -1, reads);
        }

        report_progress(reads);
        wait(NULL);
        errx(EXIT_FAILURE, "a reader ended");
}
