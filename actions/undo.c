/* SPDX-License-Identifier: MIT */
#include "actions/undo.h"

#include <string.h>

#include "actions/command.h"
#include "actions/victim.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

static KnobValue without_ours(const KnobRecord *record, KnobValue value) {
        if (record->knob != KNOB_IO_MAX)
                return knob_values_equal(&value, &record->intended) ||
                                       knob_values_equal(&value, &record->previous)
                               ? record->original
                               : value;

        /* Someone can set one of its four limits and leave the other three ours. */
        for (size_t i = 0; i < ELEMENTSOF(value.numbers); i++)
                if (value.numbers[i] == record->intended.numbers[i] ||
                    value.numbers[i] == record->previous.numbers[i])
                        value.numbers[i] = record->original.numbers[i];
        return value;
}

int undo_knob(const Cgroupfs *fs, const KnobRecord *record) {
        _cleanup_close_ int fd = cgroup_open_exactly(fs, record->cgroup.path, record->cgroup.id);
        KnobValue found;
        int r = fd < 0 ? fd : knob_read(fd, record->knob, record->device, &found);

        if (r == 0) {
                KnobValue restored = without_ours(record, found);

                if (knob_values_equal(&found, &restored))
                        return 0;
                r = knob_write(fd, record->knob, record->device, &restored);
        }
        return r == 0 ? 1 : error_is_gone(r) ? 0 : r;
}

int undo_signal(const Cgroupfs *fs, const SignalRecord *record) {
        bool is_whole = record->process.pid == 0;
        _cleanup_close_ int fd = is_whole ? cgroup_open_exactly(fs, record->cgroup.path, record->cgroup.id)
                                          : process_open(&record->process);
        int r = fd;

        if (fd >= 0 && is_whole)
                r = signal_each_process(fd, record->cgroup.path, record->signal, false);
        else if (fd >= 0)
                r = process_signal(fd, record->signal);
        return r >= 0 ? 1 : error_is_gone(r) ? 0 : r;
}

static bool path_is_sound(const CgroupRef *cgroup) {
        return cgroup->path[0] == '/' && strnlen(cgroup->path, sizeof(cgroup->path)) < sizeof(cgroup->path);
}

static int replay_knob(const Cgroupfs *fs, const KnobRecord *record) {
        int r = undo_knob(fs, record);

        if (r < 0)
                return log_error(r, "Cannot restore %s of %s", knob_file(record->knob),
                                 ESCAPED(record->cgroup.path));
        if (r > 0)
                log_info("Restored %s of %s.", knob_file(record->knob), ESCAPED(record->cgroup.path));
        return 0;
}

static int replay_signal(const Cgroupfs *fs, const SignalRecord *record) {
        int r = undo_signal(fs, record);

        if (r < 0)
                return log_error(r, "Cannot send the undo signal to %s", ESCAPED(record->cgroup.path));
        if (r > 0) {
                log_info("Sent the undo signal to %s.", ESCAPED(record->cgroup.path));
                usleep(UNDO_SIGNAL_GAP_USEC);
        }
        return 0;
}

static int replay_command(const Invocation *command) {
        char detail[RESULT_DETAIL_MAX];
        int r = command_run(command, detail, sizeof(detail));

        if (r < 0)
                log_message(LOG_ERR, 0, "An undo command failed: %s", ESCAPED(detail));
        else
                log_info("Ran the undo command %s.", ESCAPED(command->words));
        return r;
}

static bool record_is_sound(const Record *record, uint32_t kind) {
        switch (kind) {
        case RECORD_KNOB:
                return path_is_sound(&record->knob.cgroup) && record->knob.knob < KNOB_COUNT;
        case RECORD_SIGNAL:
                return path_is_sound(&record->signal.cgroup);
        default:
                return kind == RECORD_COMMAND && invocation_is_sound(&record->command);
        }
}

static int replay(const Cgroupfs *fs, Ledger *ledger, const Record *record, uint32_t kind) {
        if (kind == RECORD_KNOB && record_is_sound(record, kind)) {
                int r = replay_knob(fs, &record->knob);

                if (r == 0)
                        ledger_mark(ledger, record, RECORD_FREE);
                return r;
        }

        /* Struck out first: a signal or command is undone at most once. */
        ledger_mark(ledger, record, RECORD_FREE);
        if (kind == RECORD_RESERVED)
                return 0;
        if (!record_is_sound(record, kind))
                return log_error(-EBADMSG, "Dropped a damaged record of the ledger");
        return kind == RECORD_SIGNAL ? replay_signal(fs, &record->signal) : replay_command(&record->command);
}

void undo_knobs_for_now(const Cgroupfs *fs, const Ledger *ledger) {
        for (unsigned i = 0; i < LEDGER_RECORDS; i++)
                if (ledger->file->kinds[i] == RECORD_KNOB)
                        replay_knob(fs, &ledger->file->records[i].knob);
}

unsigned undo_all(const Cgroupfs *fs, Ledger *ledger) {
        unsigned n_failed = 0;

        /* Knobs first: they are quick, and a frozen process cannot handle its undo signal. */
        for (int knobs = 1; knobs >= 0; knobs--) {
                for (unsigned i = LEDGER_RECORDS; i-- > 0;) {
                        uint32_t kind = ledger->file->kinds[i];

                        if (kind != RECORD_FREE && (kind == RECORD_KNOB) == knobs)
                                n_failed += replay(fs, ledger, &ledger->file->records[i], kind) < 0;
                }
        }
        return n_failed;
}
