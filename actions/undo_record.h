/* SPDX-License-Identifier: MIT */
#pragma once

/* How to take back one change. */

#include "actions/knob.h"
#include "common/protocol/helper_request.h"

typedef enum UndoKind {
        UNDO_DAMAGED,
        UNDO_KNOB,
        UNDO_SIGNAL,
        UNDO_COMMAND,
        UNDO_CONTROLLER,
} UndoKind;

typedef struct CgroupRef {
        uint64_t id;
        char path[CGROUP_PATH_MAX];
} CgroupRef;

/* The knob is ours while it holds `previous` or `intended`. */
typedef struct KnobRecord {
        CgroupRef cgroup;
        Knob knob; /* KNOB_COUNT: one that only a later release knows */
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

/* It was enabled for the cgroup's children. */
typedef struct ControllerRecord {
        CgroupRef cgroup;
        char name[16];
} ControllerRecord;

typedef struct UndoRecord {
        UndoKind kind;
        union {
                KnobRecord knob;
                SignalRecord signal;
                Invocation command;
                ControllerRecord controller;
        };
} UndoRecord;

/* Where a record is in the ledger. */
typedef struct LedgerEntry {
        uint32_t offset;
        uint32_t size; /* 0: nowhere */
        uint64_t serial;
} LedgerEntry;
