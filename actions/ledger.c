/* SPDX-License-Identifier: MIT */
#include "actions/ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "actions/command.h"
#include "actions/ledger_v1.h"
#include "actions/ledger_v2.h"

#define BLOCK_BYTES (LEDGER_PAGE_BYTES / LEDGER_BLOCKS_PER_PAGE)
#define FILE_BYTES ((off_t)LEDGER_PAGES * LEDGER_PAGE_BYTES)
#define LOCKED_BYTES KIB(32)

typedef struct FileHeader {
        char magic[8];
        uint32_t version;
        uint32_t count; /* of records in version 1, and of pages in version 2 */
} FileHeader;

static const FileHeader header_v1 = { "reliefd", 1, LEDGER_V1_RECORDS };
static const FileHeader header_v2 = { "reliefd", 2, LEDGER_PAGES };
static const uint8_t zeroes[LEDGER_PAGE_BYTES];

static int write_at(int fd, const void *bytes, size_t size, off_t offset) {
        int r = or_errno(pwrite(fd, bytes, size, offset));

        return r < 0 ? r : (size_t)r == size ? 0 : -EIO;
}

static size_t in_whole_blocks(size_t size) {
        return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* Within its page. */
static uint64_t blocks_of(LedgerEntry entry) {
        return UINT64_MAX >> (LEDGER_BLOCKS_PER_PAGE - entry.size / BLOCK_BYTES)
                                     << (entry.offset % LEDGER_PAGE_BYTES / BLOCK_BYTES);
}

/* Returns how many entries the page has. Free blocks are zeroes, so whatever else is no entry is damage. */
static int list_page(int fd, unsigned page, LedgerEntry entries[LEDGER_BLOCKS_PER_PAGE]) {
        uint8_t bytes[LEDGER_PAGE_BYTES] = { 0 };
        bool follows_damage = false;
        int count = 0;

        if (pread(fd, bytes, sizeof(bytes), (off_t)page * LEDGER_PAGE_BYTES) < 0)
                return or_errno(-1);
        for (size_t at = page == 0 ? BLOCK_BYTES : 0; at < sizeof(bytes);) {
                LedgerEntry entry = { .offset = (size_t)page * LEDGER_PAGE_BYTES + at };
                size_t size = ledger_v2_check(bytes + at, sizeof(bytes) - at, &entry.serial);
                bool is_damage = size == 0 && memcmp(bytes + at, zeroes, BLOCK_BYTES) != 0;

                entry.size = in_whole_blocks(size ?: 1);
                if (is_damage && follows_damage)
                        entries[count - 1].size += entry.size;
                else if (is_damage || size > 0)
                        entries[count++] = entry;
                follows_damage = is_damage;
                at += entry.size;
        }
        return count;
}

static int prepare_v2(Ledger *ledger) {
        /* Now, so that a full /run cannot fail a later write. */
        int r = -posix_fallocate(ledger->fd, 0, FILE_BYTES);

        if (r < 0)
                return r;
        ledger->used_blocks[0] = 1; /* by the header */
        for (unsigned page = 0; page < LEDGER_PAGES; page++) {
                LedgerEntry entries[LEDGER_BLOCKS_PER_PAGE];
                int count = list_page(ledger->fd, page, entries);

                if (count < 0)
                        return count;
                for (int i = 0; i < count; i++) {
                        ledger->used_blocks[page] |= blocks_of(entries[i]);
                        ledger->last_serial = max_u64(ledger->last_serial, entries[i].serial);
                }
        }

        /* Never read or written: it only keeps the pages of the first holds out of swap. */
        void *pages = mmap(NULL, LOCKED_BYTES, PROT_READ, MAP_SHARED | MAP_LOCKED, ledger->fd, 0);
        ledger->locked_pages = pages == MAP_FAILED ? NULL : pages;
        return 0;
}

/* Returns the version, having made an empty file a ledger. */
static int settle_version(int fd) {
        FileHeader found = { 0 };
        int r = or_errno(pread(fd, &found, sizeof(found), 0));

        if (r <= 0)
                return r ?: write_at(fd, &header_v2, sizeof(header_v2), 0) ?: 2;
        if (r == sizeof(found) && (memcmp(&found, &header_v1, r) == 0 || memcmp(&found, &header_v2, r) == 0))
                return (int)found.version;
        return -EPROTO;
}

/* Takes the descriptor if it succeeds. */
static int adopt(Ledger *ret, int *fd) {
        Ledger ledger = { .fd = *fd };
        int version = settle_version(*fd), r = version == 2 ? prepare_v2(&ledger) : version;

        if (r < 0)
                return r;
        ledger.version = version;
        take_fd(fd);
        *ret = ledger;
        return 0;
}

int ledger_open(Ledger *ret, const char *path) {
        _cleanup_close_ int fd = or_errno(open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
        char aside[PATH_MAX];
        struct stat info;

        if (fd < 0)
                return fd;
        if (flock(fd, LOCK_EX | LOCK_NB) < 0)
                return errno == EWOULDBLOCK ? -EBUSY : or_errno(-1);
        /* Another reliefd has just upgraded it, and has the new file. */
        if (fstat(fd, &info) == 0 && info.st_nlink == 0)
                return -EBUSY;
        int r = adopt(ret, &fd);
        if (r != -EPROTO)
                return r;
        snprintf(aside, sizeof(aside), "%s.unreadable", path);
        return rename(path, aside) < 0 ? or_errno(-1) : -EPROTO;
}

int ledger_open_in_memory(Ledger *ret) {
        _cleanup_close_ int fd = or_errno(memfd_create("ledger", MFD_CLOEXEC));

        return fd < 0 ? fd : adopt(ret, &fd);
}

void ledger_close(Ledger *ledger) {
        if (ledger->locked_pages)
                munmap(ledger->locked_pages, LOCKED_BYTES);
        if (ledger_is_open(ledger))
                close(ledger->fd);
        *ledger = (Ledger){ 0 };
}

static int copy_entries(const Ledger *from, const LedgerEntry *entries, int count, Ledger *to) {
        int r = 0;

        for (int i = 0; i < count && r == 0; i++) {
                UndoRecord record;

                r = ledger_read(from, entries[i], &record);
                if (r == 0 && record.kind != UNDO_DAMAGED)
                        r = ledger_add(to, &record, &(LedgerEntry){ 0 });
        }
        return r;
}

int ledger_upgrade(Ledger *ledger, const char *path) {
        LedgerEntry entries[LEDGER_V1_RECORDS];
        char new_path[PATH_MAX];
        Ledger upgraded = { 0 };

        if (ledger->version != 1)
                return 0;
        int count = ledger_v1_list(ledger->fd, entries);
        /* On a full /run, the old file's room is all that there is. */
        if (count < 0 || (count == 0 && ftruncate(ledger->fd, 0) < 0))
                return or_errno(-1);

        snprintf(new_path, sizeof(new_path), "%s.new", path);
        unlink(new_path);
        int r = ledger_open(&upgraded, new_path) ?: copy_entries(ledger, entries, count, &upgraded) ?: or_errno(rename(new_path, path));
        if (r < 0) {
                unlink(new_path);
                ledger_close(&upgraded);
                return r;
        }
        ledger_close(ledger);
        *ledger = upgraded;
        return 0;
}

static bool take_blocks(Ledger *ledger, LedgerEntry *entry) {
        for (unsigned page = 0; page < LEDGER_PAGES; page++) {
                uint64_t used = ledger->used_blocks[page];

                for (size_t at = 0; used != UINT64_MAX && at + entry->size <= LEDGER_PAGE_BYTES;
                     at += BLOCK_BYTES) {
                        entry->offset = (size_t)page * LEDGER_PAGE_BYTES + at;
                        for (uint64_t wanted = blocks_of(*entry); !(used & wanted);)
                                if (atomic_compare_exchange_weak(&ledger->used_blocks[page], &used,
                                                                 used | wanted))
                                        return true;
                }
        }
        return false;
}

static void free_blocks(Ledger *ledger, LedgerEntry entry) {
        if (ledger->version == 2)
                ledger->used_blocks[entry.offset / LEDGER_PAGE_BYTES] &= ~blocks_of(entry);
}

int ledger_add(Ledger *ledger, const UndoRecord *record, LedgerEntry *ret) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        LedgerEntry entry = { .serial = ++ledger->last_serial };
        size_t size = ledger_v2_encode(record, entry.serial, bytes);

        entry.size = in_whole_blocks(size);
        if (ledger->version != 2 || !take_blocks(ledger, &entry))
                return -ENOSPC;
        int r = write_at(ledger->fd, bytes, size, entry.offset);
        if (r < 0)
                free_blocks(ledger, entry);
        else
                *ret = entry;
        return r;
}

int ledger_rewrite(const Ledger *ledger, LedgerEntry entry, const UndoRecord *record) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        size_t size = ledger_v2_encode(record, entry.serial, bytes);

        return size > entry.size ? -EINVAL : write_at(ledger->fd, bytes, size, entry.offset);
}

static bool record_is_sound(const UndoRecord *record) {
        const CgroupRef *cgroup = record->kind == UNDO_KNOB ? &record->knob.cgroup : &record->signal.cgroup;

        if (record->kind == UNDO_COMMAND)
                return invocation_is_sound(&record->command);
        return cgroup->path[0] == '/' && strnlen(cgroup->path, sizeof(cgroup->path)) < sizeof(cgroup->path);
}

static int read_v2(int fd, LedgerEntry entry, UndoRecord *ret) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        int size = or_errno(pread(fd, bytes, entry.size, entry.offset));

        if (size < 0)
                return size;
        ledger_v2_decode(bytes, size, ret);
        return 0;
}

int ledger_read(const Ledger *ledger, LedgerEntry entry, UndoRecord *ret) {
        int r = (ledger->version == 1 ? ledger_v1_read : read_v2)(ledger->fd, entry, ret);

        if (r == 0 && !record_is_sound(ret))
                ret->kind = UNDO_DAMAGED;
        return r;
}

int ledger_erase(const Ledger *ledger, LedgerEntry entry) {
        return write_at(ledger->fd, zeroes, entry.size, entry.offset);
}

int ledger_remove(Ledger *ledger, LedgerEntry *entry) {
        if (entry->size == 0)
                return 0;
        int r = ledger_erase(ledger, *entry);
        if (r < 0)
                return r;
        free_blocks(ledger, *entry);
        *entry = (LedgerEntry){ 0 };
        return 0;
}

/* By insertion, since qsort() would allocate. */
static void put_newest_first(LedgerEntry *entries, int count) {
        for (int i = 1; i < count; i++) {
                LedgerEntry entry = entries[i];
                int at = i;

                for (; at > 0 && entries[at - 1].serial < entry.serial; at--)
                        entries[at] = entries[at - 1];
                entries[at] = entry;
        }
}

int ledger_list(const Ledger *ledger, LedgerEntry entries[LEDGER_ENTRIES_MAX]) {
        int count = ledger->version == 1 ? ledger_v1_list(ledger->fd, entries) : 0;

        for (unsigned page = 0; ledger->version == 2 && page < LEDGER_PAGES; page++) {
                int r = list_page(ledger->fd, page, entries + count);

                if (r < 0)
                        return r;
                count += r;
        }
        put_newest_first(entries, count);
        return count;
}
