/* SPDX-License-Identifier: MIT */
#include "actions/ledger_v2.h"

#include <string.h>

#define KNOB_FILE_MAX 64

typedef struct EntryHeader {
        uint32_t checksum;
        uint16_t size; /* with this header */
        uint16_t kind;
        uint64_t serial;
} EntryHeader;

_Static_assert(UNDO_KNOB == 1 && UNDO_SIGNAL == 2 && UNDO_COMMAND == 3 && UNDO_CONTROLLER == 4,
               "these are stored");

#define RECORD_BYTES_MAX (sizeof(UndoRecord) - COMMAND_BYTES_MAX + UNDO_COMMAND_BYTES_MAX)
_Static_assert(sizeof(EntryHeader) + RECORD_BYTES_MAX + KNOB_FILE_MAX <= LEDGER_PAGE_BYTES, "one page");

/* One description of each kind serves for both reading and writing. */
typedef struct Cursor {
        const uint8_t *source; /* NULL when writing */
        uint8_t *destination;
        size_t at;
        size_t size;
        bool has_failed;
} Cursor;

static void pass_bytes(Cursor *cursor, void *field, size_t size, size_t capacity) {
        cursor->has_failed |= size > capacity || size > cursor->size - cursor->at;
        if (cursor->has_failed)
                return;
        if (cursor->source)
                memcpy(field, cursor->source + cursor->at, size);
        else
                memcpy(cursor->destination + cursor->at, field, size);
        cursor->at += size;
}

#define PASS(cursor, field) pass_bytes(cursor, &(field), sizeof(field), sizeof(field))

static void pass_string(Cursor *cursor, char *string, size_t capacity) {
        size_t length =
                cursor->source ? strnlen((const char *)cursor->source + cursor->at, cursor->size - cursor->at)
                               : strlen(string);

        pass_bytes(cursor, string, length + 1, capacity);
}

static void pass_cgroup(Cursor *cursor, CgroupRef *cgroup) {
        PASS(cursor, cgroup->id);
        pass_string(cursor, cgroup->path, sizeof(cgroup->path));
}

static void pass_knob(Cursor *cursor, KnobRecord *record) {
        KnobValue *values[] = { &record->original, &record->previous, &record->intended };
        uint8_t n_numbers = knob_count_numbers(record->knob);
        char file[KNOB_FILE_MAX] = "";

        strncpy(file, knob_file(record->knob), sizeof(file) - 1);
        pass_cgroup(cursor, &record->cgroup);
        pass_string(cursor, file, sizeof(file));
        record->knob = knob_by_file(file);
        PASS(cursor, record->device);
        PASS(cursor, n_numbers);
        for (size_t i = 0; i < ELEMENTSOF(values); i++)
                pass_bytes(cursor, values[i]->numbers, n_numbers * sizeof(uint64_t), sizeof(KnobValue));
}

static void pass_record(Cursor *cursor, UndoRecord *record) {
        Invocation *command = &record->command;

        switch (record->kind) {
        case UNDO_KNOB:
                pass_knob(cursor, &record->knob);
                break;
        case UNDO_SIGNAL:
                pass_cgroup(cursor, &record->signal.cgroup);
                PASS(cursor, record->signal.process.pid);
                PASS(cursor, record->signal.process.start_ticks);
                PASS(cursor, record->signal.signal);
                break;
        case UNDO_COMMAND:
                PASS(cursor, command->timeout_usec);
                PASS(cursor, command->words_size);
                PASS(cursor, command->environment_size);
                pass_bytes(cursor, command->words, command->words_size, sizeof(command->words));
                pass_bytes(cursor, command->environment, command->environment_size,
                           sizeof(command->environment));
                break;
        case UNDO_CONTROLLER:
                pass_cgroup(cursor, &record->controller.cgroup);
                pass_string(cursor, record->controller.name, sizeof(record->controller.name));
                break;
        default:
                cursor->has_failed = true;
        }
}

/* FNV-1a. */
uint32_t ledger_v2_checksum(const uint8_t *bytes, size_t size) {
        uint32_t hash = 2166136261U;

        for (size_t i = offsetof(EntryHeader, size); i < size; i++)
                hash = (hash ^ bytes[i]) * 16777619U;
        return hash;
}

size_t ledger_v2_encode(const UndoRecord *record, uint64_t serial, uint8_t bytes[LEDGER_PAGE_BYTES]) {
        Cursor cursor = { .destination = bytes, .at = sizeof(EntryHeader), .size = LEDGER_PAGE_BYTES };
        UndoRecord copy = *record;

        pass_record(&cursor, &copy);
        EntryHeader header = { .size = cursor.at, .kind = record->kind, .serial = serial };
        memcpy(bytes, &header, sizeof(header));
        header.checksum = ledger_v2_checksum(bytes, header.size);
        memcpy(bytes, &header, sizeof(header));
        return header.size;
}

static bool read_header(const uint8_t *bytes, size_t room, EntryHeader *ret) {
        if (room < sizeof(*ret))
                return false;
        memcpy(ret, bytes, sizeof(*ret));
        return ret->size >= sizeof(*ret) && ret->size <= room &&
               ret->checksum == ledger_v2_checksum(bytes, ret->size);
}

size_t ledger_v2_check(const uint8_t *bytes, size_t room, uint64_t *ret_serial) {
        EntryHeader header;

        if (!read_header(bytes, room, &header))
                return 0;
        *ret_serial = header.serial;
        return header.size;
}

void ledger_v2_decode(const uint8_t *bytes, size_t room, UndoRecord *ret) {
        EntryHeader header;

        memset(ret, 0, sizeof(*ret));
        if (!read_header(bytes, room, &header))
                return;
        Cursor cursor = { .source = bytes, .at = sizeof(header), .size = header.size };
        ret->kind = header.kind;
        pass_record(&cursor, ret);
        if (cursor.has_failed)
                ret->kind = UNDO_DAMAGED;
}
