#include "pages.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

PagedFile paged_file_open(const char *path, int flags) {
        int fd = open(path, O_RDONLY | O_CLOEXEC | flags);
        if (fd < 0)
                err(EXIT_FAILURE, "%s", path);

        off_t size = lseek(fd, 0, SEEK_END);
        if (size < (off_t)PAGE_BYTES)
                errx(EXIT_FAILURE, "%s is smaller than a page", path);
        return (PagedFile){ .fd = fd, .page_count = (size_t)size / PAGE_BYTES };
}

const volatile char *paged_file_map(PagedFile file) {
        void *map = mmap(NULL, file.page_count * PAGE_BYTES, PROT_READ, MAP_SHARED, file.fd, 0);

        if (map == MAP_FAILED)
                err(EXIT_FAILURE, "mmap");
        return map;
}

size_t paged_file_random_offset(PagedFile file) {
        return (size_t)random() % file.page_count * PAGE_BYTES;
}
