/* SPDX-License-Identifier: MIT */
#include "actions/ledger.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#define RECORDS_PREFAULTED 16

/* A change to any of these is a new version, which must still read this one. */
_Static_assert(sizeof(Record) == 2576 && offsetof(LedgerFile, records) == 1040, "ledger version 1");
_Static_assert(sizeof(KnobRecord) == 624 && sizeof(SignalRecord) == 560, "ledger version 1");
_Static_assert(KNOB_FREEZE == 0 && KNOB_MEMORY_HIGH == 1 && KNOB_IO_MAX == 2 && KNOB_CPU_MAX == 3 &&
                       KNOB_CPU_WEIGHT == 4,
               "ledger version 1");

static int check_or_write_header(int fd, const char *path) {
        static const LedgerHeader ours = { "reliefd", LEDGER_VERSION, LEDGER_RECORDS };
        char aside[PATH_MAX];
        LedgerHeader found;
        int r = or_errno(pread(fd, &found, sizeof(found), 0));

        if (r <= 0)
                return r < 0 ? r : or_errno(pwrite(fd, &ours, sizeof(ours), 0));
        if (r == sizeof(found) && memcmp(&found, &ours, sizeof(ours)) == 0)
                return 0;
        snprintf(aside, sizeof(aside), "%s.unreadable", path);
        return rename(path, aside) < 0 ? or_errno(-1) : -EPROTO;
}

int ledger_open(Ledger *ret, const char *path) {
        _cleanup_close_ int fd = or_errno(open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));

        if (fd < 0)
                return fd;
        if (flock(fd, LOCK_EX | LOCK_NB) < 0)
                return errno == EWOULDBLOCK ? -EBUSY : or_errno(-1);
        int r = check_or_write_header(fd, path);
        if (r < 0)
                return r;
        /* Now, so that a full /run cannot fault a later store. */
        r = -posix_fallocate(fd, 0, sizeof(LedgerFile));
        if (r < 0)
                return r;

        LedgerFile *file = mmap(NULL, sizeof(*file), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (file == MAP_FAILED)
                return or_errno(-1);
        /* Or the pages of the first holds could be in swap when they are needed. */
        mlock(file, offsetof(LedgerFile, records[RECORDS_PREFAULTED]));
        *ret = (Ledger){ .fd = take_fd(&fd), .file = file };
        return 0;
}

void ledger_close(Ledger *ledger) {
        if (!ledger->file)
                return;
        munmap(ledger->file, sizeof(*ledger->file));
        close(ledger->fd);
        *ledger = (Ledger){ 0 };
}

Record *ledger_reserve(Ledger *ledger) {
        for (unsigned i = 0; ledger->file && i < LEDGER_RECORDS; i++) {
                uint32_t expected = RECORD_FREE;

                if (atomic_compare_exchange_strong(&ledger->file->kinds[i], &expected, RECORD_RESERVED))
                        return &ledger->file->records[i];
        }
        return NULL;
}

void ledger_mark(Ledger *ledger, const Record *record, RecordKind kind) {
        ledger->file->kinds[record - ledger->file->records] = kind;
}

void ledger_intend(Ledger *ledger, Record *record, const KnobValue *found, const KnobValue *intended) {
        /* The knob's value must stand whole in one field while the other is half written. */
        record->knob.previous = *found;
        atomic_signal_fence(memory_order_seq_cst);
        record->knob.intended = *intended;
        ledger_mark(ledger, record, RECORD_KNOB);
}
