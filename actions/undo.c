/* SPDX-License-Identifier: MIT */
#include "actions/undo.h"

#include <string.h>

#include "actions/command.h"
#include "actions/victim.h"
#include "common/base/controllers.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

static KnobValue without_ours(const KnobRecord *record, KnobValue value) {
        const KnobType *type = &knob_types[record->knob];

        if (type->without)
                return type->without(type->without(value, &record->intended, &record->original),
                                     &record->previous, &record->original);
        if (!type->has_line_per_device)
                return knob_values_equal(&value, &record->intended) ||
                                       knob_values_equal(&value, &record->previous)
                               ? record->original
                               : value;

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

int undo_controller(const Cgroupfs *fs, const ControllerRecord *record) {
        _cleanup_close_ int fd = cgroup_open_exactly(fs, record->cgroup.path, record->cgroup.id);
        int r = fd < 0 ? fd : controller_disable_if_unused(fd, record->name);

        return error_is_gone(r) ? 0 : r;
}

static int replay_knob(const Cgroupfs *fs, const KnobRecord *record) {
        if (record->knob == KNOB_COUNT)
                return log_error(-EOPNOTSUPP, "Cannot restore a knob of %s that a later release has set",
                                 ESCAPED(record->cgroup.path));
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
        if (r > 0)
                log_info("Sent the undo signal to %s.", ESCAPED(record->cgroup.path));
        return 0;
}

static int replay_command(const Invocation *command) {
        char detail[RESULT_DETAIL_MAX];
        int r = command_run(command, -EBADF, detail, sizeof(detail));

        if (r < 0)
                log_message(LOG_ERR, 0, "An undo command failed: %s", ESCAPED(detail));
        else
                log_info("Ran the undo command %s.", ESCAPED(command->words));
        return r;
}

static int replay_controller(const Cgroupfs *fs, const ControllerRecord *record) {
        int r = undo_controller(fs, record);

        if (r < 0)
                return log_error(r, "Cannot disable the %s controller in %s", ESCAPED(record->name),
                                 ESCAPED(record->cgroup.path));
        if (r > 0)
                log_info("Disabled the %s controller in %s again.", ESCAPED(record->name),
                         ESCAPED(record->cgroup.path));
        return 0;
}

/* Too large for a stack. One thread undoes, and it touches only the part that is used. */
static LedgerEntry entries[LEDGER_ENTRIES_MAX];
static Recipient signalled[LEDGER_ENTRIES_MAX];

static bool may_hang(const UndoRecord *record) {
        return record->kind == UNDO_KNOB && record->knob.knob != KNOB_COUNT &&
               knob_types[record->knob.knob].may_hang;
}

void undo_knobs_for_now(const Cgroupfs *fs, const Ledger *ledger) {
        UndoRecord record;

        for (unsigned i = 0, count = ledger_list(ledger, entries); i < count; i++)
                if (ledger_read(ledger, entries[i], &record) == 0 && record.kind == UNDO_KNOB &&
                    !may_hang(&record))
                        replay_knob(fs, &record.knob);
}

static int replay(const Cgroupfs *fs, Ledger *ledger, LedgerEntry *entry, const UndoRecord *record) {
        if (record->kind == UNDO_KNOB || record->kind == UNDO_CONTROLLER) {
                int r = record->kind == UNDO_KNOB ? replay_knob(fs, &record->knob)
                                                  : replay_controller(fs, &record->controller);

                if (r == 0)
                        ledger_remove(ledger, entry);
                return r;
        }
        /* Struck out first: a signal or command is undone at most once. */
        ledger_remove(ledger, entry);
        if (record->kind == UNDO_DAMAGED)
                return log_error(-EBADMSG, "Dropped a damaged record of the ledger");
        return record->kind == UNDO_SIGNAL ? replay_signal(fs, &record->signal)
                                           : replay_command(&record->command);
}

/* False if the recipient has had a signal in this round already. */
static bool take_turn(const SignalRecord *record, unsigned *n_signalled) {
        Recipient recipient = { record->cgroup.id, record->process.pid };

        for (unsigned i = 0; i < *n_signalled; i++)
                if (recipients_overlap(signalled[i], recipient))
                        return false;
        signalled[(*n_signalled)++] = recipient;
        return true;
}

typedef struct Stage {
        UndoKind kind;
        bool may_hang;
} Stage;

/* Returns whether entries of this stage are left for another round. */
static bool undo_round(const Cgroupfs *fs, Ledger *ledger, Stage stage, unsigned *n_failed) {
        unsigned n_signalled = 0;
        bool has_more = false;

        for (unsigned i = 0, count = ledger_list(ledger, entries); i < count; i++) {
                UndoRecord record;

                if (ledger_read(ledger, entries[i], &record) < 0 || record.kind != stage.kind ||
                    may_hang(&record) != stage.may_hang)
                        continue;
                if (stage.kind == UNDO_SIGNAL && !take_turn(&record.signal, &n_signalled))
                        has_more = true;
                else
                        *n_failed += replay(fs, ledger, &entries[i], &record) < 0;
        }
        return has_more;
}

unsigned undo_all(const Cgroupfs *fs, Ledger *ledger, UndoScope scope) {
        /* Knobs first: a frozen process cannot handle its undo signal, and a limit keeps its controller in
         * use. But a hung disk must hold up no other undo. */
        static const Stage order[] = { { UNDO_KNOB, false },       { UNDO_SIGNAL, false },
                                       { UNDO_CONTROLLER, false }, { UNDO_DAMAGED, false },
                                       { UNDO_KNOB, true },        { UNDO_COMMAND, false } };
        unsigned n_failed = 0;

        for (size_t i = 0; i < ELEMENTSOF(order); i++)
                while ((order[i].kind != UNDO_COMMAND || scope == UNDO_EVERYTHING) &&
                       undo_round(fs, ledger, order[i], &n_failed))
                        usleep(UNDO_GAP_USEC);
        return n_failed;
}
