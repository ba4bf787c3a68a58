/* SPDX-License-Identifier: MIT */
#include "actions/ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "actions/command.h"
#include "actions/ledger_v1.h"
#include "common/base/worker.h"

#define BLOCK_BYTES (LEDGER_PAGE_BYTES / LEDGER_BLOCKS_PER_PAGE)

typedef struct FileHeader {
        char magic[8];
        uint32_t version;
        uint32_t count; /* of records in version 1, and of pages in version 2 */
} FileHeader;

/* Never more than there are, so that entries which were zeroed are missed. */
#define ENTRY_COUNT_OFFSET sizeof(FileHeader)

static const FileHeader header_v1 = { "reliefd", 1, LEDGER_V1_RECORDS };
static const FileHeader header_v2 = { "reliefd", 2, LEDGER_PAGES };
static const uint8_t zeroes[LEDGER_PAGE_BYTES];

static size_t in_whole_blocks(size_t size) {
        return (size + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* Within its page. */
static uint64_t blocks_of(LedgerEntry entry) {
        return UINT64_MAX >> (LEDGER_BLOCKS_PER_PAGE - entry.size / BLOCK_BYTES)
                                     << (entry.offset % LEDGER_PAGE_BYTES / BLOCK_BYTES);
}

typedef struct Page {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        unsigned n_entries;
        LedgerEntry entries[LEDGER_BLOCKS_PER_PAGE];
        bool has_damage; /* free blocks are zeroes, so whatever else is no entry is damage */
} Page;

static void read_page(int fd, unsigned number, Page *page) {
        *page = (Page){ 0 };
        page->has_damage = pread(fd, page->bytes, LEDGER_PAGE_BYTES, (off_t)number * LEDGER_PAGE_BYTES) !=
                           LEDGER_PAGE_BYTES;
        if (memcmp(page->bytes, zeroes, LEDGER_PAGE_BYTES) == 0)
                return;
        for (size_t at = number == 0 ? BLOCK_BYTES : 0; at < LEDGER_PAGE_BYTES;) {
                LedgerEntry entry = { .offset = (size_t)number * LEDGER_PAGE_BYTES + at };
                size_t size = ledger_v2_check(page->bytes + at, LEDGER_PAGE_BYTES - at, &entry.serial);

                entry.size = in_whole_blocks(size ?: 1);
                if (size > 0)
                        page->entries[page->n_entries++] = entry;
                else
                        page->has_damage |= memcmp(page->bytes + at, zeroes, BLOCK_BYTES) != 0;
                at += entry.size;
        }
}

/* Only the copy's failure is returned: a file that has failed must not keep anything from being undone. */
static int write_both(Ledger *ledger, const void *bytes, size_t size, off_t offset) {
        int r = ledger_write_at(ledger->copy_fd, bytes, size, offset);

        if (r == 0 && ledger->file.path) {
                int error = ledger_write_at(ledger->file.fd, bytes, size, offset);

                ledger->error = ledger->error ?: error;
        }
        return r;
}

static void set_entry_count(Ledger *ledger, uint32_t count) {
        ledger->n_entries = count;
        write_both(ledger, &count, sizeof(count), ENTRY_COUNT_OFFSET);
}

static void index_copy(Ledger *ledger) {
        uint32_t count = 0;
        Page page;

        for (unsigned number = 0; number < LEDGER_PAGES; number++) {
                ledger->used_blocks[number] = number == 0; /* by the header */
                read_page(ledger->copy_fd, number, &page);
                for (unsigned i = 0; i < page.n_entries; i++, count++) {
                        ledger->used_blocks[number] |= blocks_of(page.entries[i]);
                        ledger->last_serial = max_u64(ledger->last_serial, page.entries[i].serial);
                }
        }
        ledger->n_entries = count;
        ledger_write_at(ledger->copy_fd, &count, sizeof(count), ENTRY_COUNT_OFFSET);
}

static bool record_is_sound(const UndoRecord *record) {
        const CgroupRef *cgroup = &record->knob.cgroup; /* the first member of the other kinds too */

        if (record->kind == UNDO_COMMAND)
                return invocation_is_sound(&record->command);
        return record->kind != UNDO_DAMAGED && cgroup->path[0] == '/' &&
               strnlen(cgroup->path, sizeof(cgroup->path)) < sizeof(cgroup->path);
}

/* Each entry keeps its place, so that the file is right at any moment while it is written anew. */
static int take_in_v2(Ledger *ledger, int fd) {
        uint32_t count = 0;
        Page page;

        for (unsigned number = 0; number < LEDGER_PAGES; number++) {
                read_page(fd, number, &page);
                ledger->was_damaged |= page.has_damage;
                for (const LedgerEntry *entry = page.entries; entry < page.entries + page.n_entries;
                     entry++) {
                        int r = ledger_write_at(ledger->copy_fd,
                                                page.bytes + entry->offset % LEDGER_PAGE_BYTES, entry->size,
                                                entry->offset);
                        if (r < 0)
                                return r;
                }
        }
        index_copy(ledger);
        ledger->was_damaged |=
                pread(fd, &count, sizeof(count), ENTRY_COUNT_OFFSET) < 0 || count > ledger->n_entries;
        return 0;
}

static int take_in_v1(Ledger *ledger, int fd) {
        LedgerEntry entries[LEDGER_V1_RECORDS];
        int count = ledger_v1_list(fd, entries), r = count < 0 ? count : 0;

        for (int i = 0; i < count && r == 0; i++) {
                UndoRecord record;

                if (ledger_v1_read(fd, entries[i], &record) == 0 && record_is_sound(&record))
                        r = ledger_add(ledger, &record, &(LedgerEntry){ 0 });
                else
                        ledger->was_damaged = true;
        }
        return r;
}

static int take_in(Ledger *ledger, const LedgerFile *file) {
        FileHeader header = { 0 };
        char aside[PATH_MAX];

        ledger->was_damaged = pread(file->fd, &header, sizeof(header), 0) != sizeof(header);
        if (memcmp(&header, &header_v1, sizeof(header)) == 0)
                return take_in_v1(ledger, file->fd);
        ledger->was_damaged |= memcmp(&header, &header_v2, sizeof(header)) != 0;
        /* A later release can still undo it. */
        if (memcmp(header.magic, header_v2.magic, sizeof(header.magic)) == 0 && header.version > 2) {
                snprintf(aside, sizeof(aside), "%s.unreadable", file->path);
                return or_errno(rename(file->path, aside));
        }
        return take_in_v2(ledger, file->fd);
}

int ledger_open_in_memory(Ledger *ret) {
        _cleanup_close_ int fd = or_errno(memfd_create("ledger", MFD_CLOEXEC));
        int r = fd < 0 ? fd
                       : or_errno(ftruncate(fd, LEDGER_BYTES)) ?: ledger_write_at(fd, &header_v2, sizeof(header_v2), 0);

        if (r < 0)
                return r;
        *ret = (Ledger){ .locked_pages = ledger_pages_lock(fd), .file.fd = -EBADF, .used_blocks = { 1 } };
        ret->copy_fd = take_fd(&fd);
        mutex_init_inheriting(&ret->mutex);
        return 0;
}

int ledger_open(Ledger *ret, const char *path) {
        bool is_missing = access(path, F_OK) < 0;
        int r = ledger_open_in_memory(ret);

        if (r < 0)
                return r;
        /* The copy stands in until there is a file. */
        LedgerFile file = { .path = path, .fd = or_errno(fcntl(ret->copy_fd, F_DUPFD_CLOEXEC, 0)) };
        int locked = file.fd < 0 ? file.fd : ledger_file_lock(&file);

        if (file.fd < 0 || locked == -EBUSY || locked == -EACCES)
                r = locked;
        else if (locked == 0 && !is_missing)
                r = take_in(ret, &file);
        ret->file = file;
        ret->was_missing = is_missing;
        if (r < 0)
                ledger_close(ret);
        else
                ret->error = ledger_file_rewrite(&ret->file, ret->copy_fd);
        return r;
}

void ledger_close(Ledger *ledger) {
        ledger_file_close(&ledger->file);
        ledger_pages_unlock(ledger->locked_pages);
        close_and_clear(&ledger->copy_fd);
}

void ledger_take_over(Ledger *ledger) {
        mutex_init_inheriting(&ledger->mutex);
        index_copy(ledger);
        ledger->error = ledger_file_rewrite(&ledger->file, ledger->copy_fd);
}

void ledger_mend(Ledger *ledger) {
        pthread_mutex_lock(&ledger->mutex);
        bool is_damaged = ledger->file.path && ledger->error == 0 &&
                          !ledger_file_is_intact(&ledger->file, ledger->copy_fd, ledger->used_blocks);

        if (is_damaged || ledger->error < 0)
                ledger->error = ledger_file_rewrite(&ledger->file, ledger->copy_fd);
        ledger->n_mends += is_damaged;
        pthread_mutex_unlock(&ledger->mutex);
}

static bool take_blocks(Ledger *ledger, LedgerEntry *entry) {
        for (unsigned page = 0; page < LEDGER_PAGES; page++) {
                uint64_t *used = &ledger->used_blocks[page];

                for (size_t at = 0; *used != UINT64_MAX && at + entry->size <= LEDGER_PAGE_BYTES;
                     at += BLOCK_BYTES) {
                        entry->offset = (size_t)page * LEDGER_PAGE_BYTES + at;
                        if (!(*used & blocks_of(*entry))) {
                                *used |= blocks_of(*entry);
                                return true;
                        }
                }
        }
        return false;
}

static bool is_struck_out(const Ledger *ledger, LedgerEntry entry) {
        uint8_t block[BLOCK_BYTES];

        return pread(ledger->copy_fd, block, sizeof(block), entry.offset) == sizeof(block) &&
               memcmp(block, zeroes, sizeof(block)) == 0;
}

static int put(Ledger *ledger, LedgerEntry entry, const uint8_t *bytes, size_t size) {
        pthread_mutex_lock(&ledger->mutex);
        bool is_new = is_struck_out(ledger, entry);
        int r = write_both(ledger, bytes, size, entry.offset);

        if (r == 0 && is_new)
                set_entry_count(ledger, ledger->n_entries + 1);
        pthread_mutex_unlock(&ledger->mutex);
        return r;
}

int ledger_add(Ledger *ledger, const UndoRecord *record, LedgerEntry *ret) {
        uint8_t bytes[LEDGER_PAGE_BYTES];

        /* Nobody looks after an empty one. */
        if (ledger->n_entries == 0 && ledger->error == 0)
                ledger_mend(ledger);

        pthread_mutex_lock(&ledger->mutex);
        LedgerEntry entry = { .serial = ++ledger->last_serial };
        size_t size = ledger_v2_encode(record, entry.serial, bytes);
        entry.size = in_whole_blocks(size);
        bool has_room = ledger->error == 0 && take_blocks(ledger, &entry);
        pthread_mutex_unlock(&ledger->mutex);

        if (!has_room)
                return -ENOSPC;
        int r = put(ledger, entry, bytes, size) ?: ledger->error < 0 ? -ENOSPC : 0;
        if (r < 0)
                ledger_remove(ledger, &entry);
        else
                *ret = entry;
        return r;
}

int ledger_rewrite(Ledger *ledger, LedgerEntry entry, const UndoRecord *record) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        size_t size = ledger_v2_encode(record, entry.serial, bytes);

        return size > entry.size ? -EINVAL : put(ledger, entry, bytes, size);
}

int ledger_read(const Ledger *ledger, LedgerEntry entry, UndoRecord *ret) {
        uint8_t bytes[LEDGER_PAGE_BYTES];
        int size = or_errno(pread(ledger->copy_fd, bytes, entry.size, entry.offset));

        if (size < 0)
                return size;
        ledger_v2_decode(bytes, size, ret);
        if (!record_is_sound(ret))
                ret->kind = UNDO_DAMAGED;
        return 0;
}

/* The copy's page is there, so writing to it cannot fail. */
void ledger_erase(Ledger *ledger, LedgerEntry entry) {
        pthread_mutex_lock(&ledger->mutex);
        if (!is_struck_out(ledger, entry)) {
                set_entry_count(ledger, ledger->n_entries - 1);
                write_both(ledger, zeroes, entry.size, entry.offset);
        }
        pthread_mutex_unlock(&ledger->mutex);
}

void ledger_remove(Ledger *ledger, LedgerEntry *entry) {
        if (entry->size == 0)
                return;
        ledger_erase(ledger, *entry);
        pthread_mutex_lock(&ledger->mutex);
        ledger->used_blocks[entry->offset / LEDGER_PAGE_BYTES] &= ~blocks_of(*entry);
        pthread_mutex_unlock(&ledger->mutex);
        *entry = (LedgerEntry){ 0 };
}

/* By insertion, since qsort() would allocate. */
static void insert_newest_first(LedgerEntry *entries, unsigned count, LedgerEntry entry) {
        for (; count > 0 && entries[count - 1].serial < entry.serial; count--)
                entries[count] = entries[count - 1];
        entries[count] = entry;
}

unsigned ledger_list(const Ledger *ledger, LedgerEntry entries[LEDGER_ENTRIES_MAX]) {
        unsigned count = 0;
        Page page;

        for (unsigned number = LEDGER_PAGES; number-- > 0;) {
                if (ledger->used_blocks[number] == 0)
                        continue;
                read_page(ledger->copy_fd, number, &page);
                for (unsigned i = page.n_entries; i-- > 0;)
                        insert_newest_first(entries, count++, page.entries[i]);
        }
        return count;
}
