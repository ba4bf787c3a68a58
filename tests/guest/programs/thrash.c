/* Touches pages at random from several threads: of its own memory, or of the start of a mapped file.
 * With --mb-per-second its memory grows at that pace, and is touched meanwhile. Progress is in pages. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "clock.h"
#include "options.h"
#include "pages.h"
#include "report.h"
#include "thread.h"

static _Atomic uint64_t pages_touched;
static const volatile char *data;
static _Atomic size_t page_count;

static char *map_memory(uint64_t size_mb) {
        char *memory = mmap(NULL, size_mb * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");
        return memory;
}

/* Not with zeros, which newer kernels swap out without any I/O. */
static void fill_up_to(char *memory, uint64_t size_mb) {
        for (; page_count < size_mb * MB / PAGE_BYTES; page_count++) {
                memory[page_count * PAGE_BYTES] = 1;
                pages_touched++;
        }
}

static void *touch_for_ever(__attribute__((unused)) void *userdata) {
        for (;; pages_touched++)
                (void)data[(size_t)random() % page_count * PAGE_BYTES];
        return NULL;
}

int main(int argc, char *argv[]) {
        const char *path = NULL;
        uint64_t size_mb = 64, threads = 1, mb_per_second = 0;
        char *memory = NULL;
        const Option options[] = {
                { "--file", .text = &path },
                { "--size-mb", .number = &size_mb },
                { "--mb-per-second", .number = &mb_per_second },
                { "--threads", .number = &threads },
                { 0 },
        };

        options_parse(argc, argv, options);
        report_progress(&pages_touched);

        if (path) {
                data = paged_file_map(paged_file_open(path, 0));
                page_count = size_mb * MB / PAGE_BYTES;
        } else {
                data = memory = map_memory(size_mb);
                fill_up_to(memory, mb_per_second > 0 ? 1 : size_mb);
        }
        for (uint64_t i = 0; i < threads; i++)
                thread_start(touch_for_ever, NULL);

        for (uint64_t mb = 2; memory && mb_per_second > 0 && mb <= size_mb; mb++) {
                uint64_t began_usec = now_usec();

                fill_up_to(memory, mb);
                sleep_until_usec(began_usec + USEC_PER_SEC / mb_per_second);
        }
        for (;;)
                pause();
}
