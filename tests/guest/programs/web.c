/* A service under load. Each request touches random pages of a mapped file. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "health.h"
#include "lock.h"
#include "options.h"
#include "pages.h"

#define REQUESTS_PER_SECOND 100
#define DEADLINE_USEC (50 * USEC_PER_MSEC)

/* With a size file, only as many MB of the data are used as that says, from one second to the next. */
static void follow_size(PagedFile *file, const char *size_path) {
        char text[32] = "";
        int fd = size_path ? open(size_path, O_RDONLY | O_CLOEXEC) : -1;

        if (fd < 0)
                return;
        if (read(fd, text, sizeof(text) - 1) > 0)
                file->page_count = strtoull(text, NULL, 10) * MB / PAGE_BYTES;
        close(fd);
}

/* The second reading moves the pages to the active list, as long use would. One byte of a page is enough. */
static void warm_half(const char *path, const char *size_path, size_t half) {
        PagedFile file = paged_file_open(path, 0);
        char byte;

        follow_size(&file, size_path);
        for (int reading = 0; reading < 2; reading++)
                for (size_t page = file.page_count * half / 2; page < file.page_count * (half + 1) / 2;
                     page++)
                        if (pread(file.fd, &byte, 1, (off_t)(page * PAGE_BYTES)) < 0)
                                err(EXIT_FAILURE, "read");
        close(file.fd);
}

/* On both CPUs: most tests wait for this. */
static void warm_cache(const char *path, const char *size_path) {
        pid_t pid = fork();
        int status;

        warm_half(path, size_path, pid == 0);
        if (pid == 0)
                _exit(EXIT_SUCCESS);
        if (pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0)
                errx(EXIT_FAILURE, "half of %s was not read", path);
}

static void burn_cpu(uint64_t usec) {
        uint64_t end_usec = clock_usec(CLOCK_THREAD_CPUTIME_ID) + usec;

        while (clock_usec(CLOCK_THREAD_CPUTIME_ID) < end_usec)
                continue;
}

int main(int argc, char *argv[]) {
        const char *path = "/slow/web.data", *lock_path = NULL, *size_path = NULL;
        uint64_t pages_per_request = 32, cpu_usec_per_request = 0;
        const Option options[] = {
                { "--file", .text = &path },
                { "--lock", .text = &lock_path },
                { "--size-file", .text = &size_path },
                { "--pages", .number = &pages_per_request },
                { "--cpu-usec", .number = &cpu_usec_per_request },
                { 0 },
        };

        options_parse(argc, argv, options);

        /* The code stays resident, so that reports keep coming while the data is evicted. */
        if (mlockall(MCL_CURRENT) < 0)
                err(EXIT_FAILURE, "mlockall");

        int lock = lock_path ? lock_open(lock_path) : -1;
        warm_cache(path, size_path);
        PagedFile file = paged_file_open(path, 0);
        const volatile char *data = paged_file_map(file);

        health_start(REQUESTS_PER_SECOND, DEADLINE_USEC);
        for (uint64_t request = 0;; request++) {
                if (request % REQUESTS_PER_SECOND == 0)
                        follow_size(&file, size_path);
                if (!health_await(request))
                        continue;
                lock_change(lock, LOCK_SH);
                lock_change(lock, LOCK_UN);
                for (uint64_t i = 0; i < pages_per_request; i++)
                        (void)data[paged_file_random_offset(file)];
                burn_cpu(cpu_usec_per_request);
                health_count_served(request);
        }
}
