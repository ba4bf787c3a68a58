/* Maps a file and touches it round and round, pushing everything else out of the page cache.
 * Progress is in pages. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "options.h"
#include "pages.h"
#include "report.h"

int main(int argc, char *argv[]) {
        static _Atomic uint64_t pages_touched;
        const char *path = "/slow/scan.data";
        const Option options[] = {
                { "--file", .text = &path },
                { 0 },
        };

        options_parse(argc, argv, options);

        PagedFile file = paged_file_open(path, 0);
        const volatile char *data = paged_file_map(file);

        report_progress(&pages_touched);
        for (;; pages_touched++) {
                size_t offset = pages_touched % file.page_count * PAGE_BYTES;
                char byte;

                /* Used twice: pages that are used once displace active ones only by chance. */
                if (pread(file.fd, &byte, 1, (off_t)offset) < 0)
                        err(EXIT_FAILURE, "read");
                (void)data[offset];
        }
}
