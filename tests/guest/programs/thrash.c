/* Touches pages at random from several threads: of its own memory, or of the start of a mapped file.
 * Progress is in pages. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "options.h"
#include "pages.h"
#include "report.h"
#include "thread.h"

static _Atomic uint64_t pages_touched;
static const volatile char *data;
static size_t page_count;

static const volatile char *fill_memory(void) {
        char *memory = mmap(NULL, page_count * PAGE_BYTES, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");

        /* Not zeros, which newer kernels swap out without any I/O. */
        for (size_t page = 0; page < page_count; page++, pages_touched++)
                memory[page * PAGE_BYTES] = 1;
        return memory;
}

static void *touch_for_ever(__attribute__((unused)) void *userdata) {
        for (;; pages_touched++)
                (void)data[(size_t)random() % page_count * PAGE_BYTES];
        return NULL;
}

int main(int argc, char *argv[]) {
        const char *path = NULL;
        uint64_t size_mb = 64, threads = 1;
        const Option options[] = {
                { "--file", .text = &path },
                { "--size-mb", .number = &size_mb },
                { "--threads", .number = &threads },
                { 0 },
        };

        options_parse(argc, argv, options);
        report_progress(&pages_touched);

        page_count = size_mb * MB / PAGE_BYTES;
        data = path ? paged_file_map(paged_file_open(path, 0)) : fill_memory();
        for (uint64_t i = 0; i < threads; i++)
                thread_start(touch_for_ever, NULL);

        for (;;)
                pause();
}
