/* SPDX-License-Identifier: MIT */
#pragma once

/* The undo ledger: a mapped file that says how to take back every change in force. A record is complete
 * before its change is made, so it is right at whatever instruction the daemon dies. Using it allocates
 * nothing and makes no system call. docs/architecture.md describes the format. */

#include <stdatomic.h>

#include "actions/knob.h"
#include "common/protocol/helper_request.h"

#define LEDGER_VERSION 1
#define LEDGER_RECORDS 256

typedef enum RecordKind {
        RECORD_FREE,
        RECORD_RESERVED, /* being filled in; nothing has changed yet */
        RECORD_KNOB,
        RECORD_SIGNAL,
        RECORD_COMMAND,
} RecordKind;

typedef struct CgroupRef {
        uint64_t id;
        char path[CGROUP_PATH_MAX];
} CgroupRef;

/* The knob is ours while it holds `previous` or `intended`. */
typedef struct KnobRecord {
        CgroupRef cgroup;
        uint32_t knob;
        Device device;
        KnobValue original;
        KnobValue previous;
        KnobValue intended;
} KnobRecord;

typedef struct SignalRecord {
        CgroupRef cgroup;
        Process process; /* pid 0: each process of the cgroup */
        int32_t signal;
} SignalRecord;

typedef union Record {
        KnobRecord knob;
        SignalRecord signal;
        Invocation command;
} Record;

typedef struct LedgerHeader {
        char magic[8];
        uint32_t version;
        uint32_t n_records;
} LedgerHeader;

typedef struct LedgerFile {
        LedgerHeader header;
        _Atomic uint32_t kinds[LEDGER_RECORDS];
        Record records[LEDGER_RECORDS];
} LedgerFile;

typedef struct Ledger {
        int fd;
        LedgerFile *file;
} Ledger;

/* Makes the file if need be, and locks it. -EBUSY: another reliefd has it. -EPROTO: not a ledger that this
 * version can read; it has been moved to PATH.unreadable, and the next call starts a new one. */
int ledger_open(Ledger *ret, const char *path);
void ledger_close(Ledger *ledger);

/* From any thread. NULL when the ledger is full. */
Record *ledger_reserve(Ledger *ledger);
void ledger_mark(Ledger *ledger, const Record *record, RecordKind kind);

/* Call before each write of a knob that now holds `found`. */
void ledger_intend(Ledger *ledger, Record *record, const KnobValue *found, const KnobValue *intended);
