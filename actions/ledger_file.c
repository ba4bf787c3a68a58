/* SPDX-License-Identifier: MIT */
#include "actions/ledger_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LOCKED_BYTES KIB(32)

int ledger_write_at(int fd, const void *bytes, size_t size, off_t offset) {
        int r = or_errno(pwrite(fd, bytes, size, offset));

        return r < 0 ? r : (size_t)r == size ? 0 : -EIO;
}

/* They are never read or written through the mapping, which would crash if the file were cut short. */
void *ledger_pages_lock(int fd) {
        void *pages = mmap(NULL, LOCKED_BYTES, PROT_READ, MAP_SHARED | MAP_LOCKED, fd, 0);

        return pages == MAP_FAILED ? NULL : pages;
}

void ledger_pages_unlock(void *pages) {
        if (pages)
                munmap(pages, LOCKED_BYTES);
}

static bool is_at_path(const LedgerFile *file, struct stat *ret) {
        struct stat found;

        return fstat(file->fd, ret) == 0 && lstat(file->path, &found) == 0 && found.st_dev == ret->st_dev &&
               found.st_ino == ret->st_ino;
}

int ledger_file_lock(LedgerFile *file) {
        char folder[PATH_MAX];

        snprintf(folder, sizeof(folder), "%s", file->path);
        mkdir(dirname(folder), 0755);
        _cleanup_close_ int fd = or_errno(open(file->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));

        if (fd < 0)
                return fd;
        if (flock(fd, LOCK_EX | LOCK_NB) < 0)
                return errno == EWOULDBLOCK ? -EBUSY : or_errno(-1);
        return dup3(fd, file->fd, O_CLOEXEC) < 0 ? or_errno(-1) : 0;
}

/* Leaves the copy's page in `wanted`. */
static bool page_is_equal(const LedgerFile *file, int copy_fd, unsigned page,
                          uint8_t wanted[LEDGER_PAGE_BYTES]) {
        uint8_t found[LEDGER_PAGE_BYTES] = { 0 };
        off_t offset = (off_t)page * LEDGER_PAGE_BYTES;

        return pread(copy_fd, wanted, LEDGER_PAGE_BYTES, offset) == LEDGER_PAGE_BYTES &&
               pread(file->fd, found, sizeof(found), offset) >= 0 &&
               memcmp(found, wanted, sizeof(found)) == 0;
}

bool ledger_file_is_intact(const LedgerFile *file, int copy_fd, const uint64_t used_blocks[LEDGER_PAGES]) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        struct stat info;

        if (!is_at_path(file, &info) || info.st_size != LEDGER_BYTES)
                return false;
        for (unsigned page = 0; page < LEDGER_PAGES; page++)
                if (used_blocks[page] != 0 && !page_is_equal(file, copy_fd, page, bytes))
                        return false;
        return true;
}

static void lock_pages(LedgerFile *file) {
        /* Not through the locked descriptor: a mapping would keep the lock for as long as any child lives. */
        _cleanup_close_ int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);

        ledger_pages_unlock(file->locked_pages);
        file->locked_pages = ledger_pages_lock(fd);
}

int ledger_file_rewrite(LedgerFile *file, int copy_fd) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        int r = is_at_path(file, &(struct stat){ 0 }) ? 0 : ledger_file_lock(file);

        if (r < 0)
                return r;
        /* The entries come first: there may be room for them, though not for the whole file. */
        for (unsigned page = 0; page < LEDGER_PAGES && r == 0; page++)
                if (!page_is_equal(file, copy_fd, page, bytes))
                        r = ledger_write_at(file->fd, bytes, sizeof(bytes), (off_t)page * LEDGER_PAGE_BYTES);
        r = r ?: or_errno(ftruncate(file->fd, LEDGER_BYTES)) ?: -posix_fallocate(file->fd, 0, LEDGER_BYTES);
        if (r == 0)
                lock_pages(file);
        return r;
}

void ledger_file_close(LedgerFile *file) {
        ledger_pages_unlock(file->locked_pages);
        close_and_clear(&file->fd);
}
