/* SPDX-License-Identifier: MIT */
#include "actions/ledger_v1.h"

#include <string.h>

#define KINDS_OFFSET 16
#define RECORDS_OFFSET 1040

/* A reserved record was being filled in, and nothing had changed yet. */
enum {
        KIND_FREE,
        KIND_RESERVED,
        KIND_KNOB,
        KIND_SIGNAL,
        KIND_COMMAND,
};

static const char *const knob_files[] = { "cgroup.freeze", "memory.high", "io.max", "cpu.max", "cpu.weight" };

typedef union StoredRecord {
        struct {
                uint64_t cgroup_id;
                char path[512];
                uint32_t knob;
                uint32_t device;
                uint64_t original[4];
                uint64_t previous[4];
                uint64_t intended[4];
        } knob;
        struct {
                uint64_t cgroup_id;
                char path[512];
                int32_t pid;
                uint64_t start_ticks;
                char name[16];
                int32_t signal;
        } signal;
        struct {
                uint64_t timeout_usec;
                uint32_t words_size;
                uint32_t environment_size;
                char words[1024];
                char environment[1536];
        } command;
} StoredRecord;

_Static_assert(sizeof(StoredRecord) == 2576, "ledger version 1");
_Static_assert(CGROUP_PATH_MAX >= 512 && COMMAND_BYTES_MAX >= 1024 && ENVIRONMENT_BYTES_MAX >= 1536,
               "a record of version 1 must fit");

#define COPY(to, from) memcpy(to, from, sizeof(from))

int ledger_v1_list(int fd, LedgerEntry entries[LEDGER_V1_RECORDS]) {
        uint32_t kinds[LEDGER_V1_RECORDS] = { 0 };
        int count = 0;

        if (pread(fd, kinds, sizeof(kinds), KINDS_OFFSET) < 0)
                return or_errno(-1);
        for (unsigned i = 0; i < LEDGER_V1_RECORDS; i++)
                if (kinds[i] > KIND_RESERVED)
                        entries[count++] =
                                (LedgerEntry){ KINDS_OFFSET + i * sizeof(*kinds), sizeof(*kinds), i };
        return count;
}

int ledger_v1_read(int fd, LedgerEntry entry, UndoRecord *ret) {
        StoredRecord stored;
        uint32_t kind = KIND_FREE;

        memset(&stored, 0, sizeof(stored));
        memset(ret, 0, sizeof(*ret));
        if (pread(fd, &kind, sizeof(kind), entry.offset) < 0 ||
            pread(fd, &stored, sizeof(stored), (off_t)(RECORDS_OFFSET + entry.serial * sizeof(stored))) < 0)
                return or_errno(-1);

        if (kind == KIND_KNOB && stored.knob.knob < ELEMENTSOF(knob_files)) {
                ret->kind = UNDO_KNOB;
                ret->knob.cgroup.id = stored.knob.cgroup_id;
                ret->knob.knob = knob_by_file(knob_files[stored.knob.knob]);
                ret->knob.device = stored.knob.device;
                COPY(ret->knob.cgroup.path, stored.knob.path);
                COPY(ret->knob.original.numbers, stored.knob.original);
                COPY(ret->knob.previous.numbers, stored.knob.previous);
                COPY(ret->knob.intended.numbers, stored.knob.intended);
        } else if (kind == KIND_SIGNAL) {
                ret->kind = UNDO_SIGNAL;
                ret->signal.cgroup.id = stored.signal.cgroup_id;
                ret->signal.process.pid = stored.signal.pid;
                ret->signal.process.start_ticks = stored.signal.start_ticks;
                ret->signal.signal = stored.signal.signal;
                COPY(ret->signal.cgroup.path, stored.signal.path);
        } else if (kind == KIND_COMMAND) {
                ret->kind = UNDO_COMMAND;
                ret->command.timeout_usec = stored.command.timeout_usec;
                ret->command.words_size = stored.command.words_size;
                ret->command.environment_size = stored.command.environment_size;
                COPY(ret->command.words, stored.command.words);
                COPY(ret->command.environment, stored.command.environment);
        }
        return 0;
}
