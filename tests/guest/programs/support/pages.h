#pragma once

#include <stddef.h>

#define PAGE_BYTES ((size_t)4096)
#define MB ((size_t)1024 * 1024)

typedef struct PagedFile {
        int fd;
        size_t page_count;
} PagedFile;

/* Opens for reading, with any further open(2) flags. Both exit on failure. */
PagedFile paged_file_open(const char *path, int flags);
const volatile char *paged_file_map(PagedFile file);

/* The byte offset of a page chosen with random(3). */
size_t paged_file_random_offset(PagedFile file);
