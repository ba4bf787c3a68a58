/* SPDX-License-Identifier: MIT */

/* The input is a record's kind, in one byte, and the record. Only a knob's may outlast an undo. */

#include "actions/undo.h"
#include "common/base/log.h"
#include "tests/fuzz/fuzz.h"

int __wrap_command_run(const Invocation *invocation, char *detail, size_t size);
int __wrap_knob_write(void);
int __wrap_process_signal(void);
int __wrap_signal_each_process(void);
int __wrap_usleep(void);

int __wrap_command_run(const Invocation *invocation, char *detail, size_t size) {
        REQUIRE(invocation->words[0] == '/' && invocation->words[invocation->words_size - 1] == '\0');
        snprintf(detail, size, "not run");
        return -ENOEXEC;
}

int __wrap_knob_write(void) {
        return 0;
}

int __wrap_process_signal(void) {
        return 0;
}

int __wrap_signal_each_process(void) {
        return 0;
}

int __wrap_usleep(void) {
        return 0;
}

static void drop_line(int priority, const char *line, void *userdata) {
        (void)priority, (void)userdata;
        REQUIRE(!strchr(line, '\033'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        _cleanup_close_ int root_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        Ledger ledger;

        if (size == 0)
                return 0;
        log_set_sink(drop_line, NULL);
        put_file("cpu.max", "1 1\n", 4);
        REQUIRE(ledger_open(&ledger, "ledger") == 0);
        Record *record = memset(&ledger.file->records[0], 0, sizeof(Record));
        memcpy(record, data + 1, min_u64(size - 1, sizeof(Record)));
        /* No input would guess it. */
        if (data[0] != RECORD_COMMAND)
                record->knob.cgroup.id = cgroup_id_of(root_fd);
        ledger.file->kinds[0] = data[0];

        unsigned n_failed = undo_all(&(Cgroupfs){ root_fd, "." }, &ledger);
        REQUIRE(ledger.file->kinds[0] == RECORD_FREE || (data[0] == RECORD_KNOB && n_failed == 1));
        ledger_close(&ledger);
        return 0;
}
