/* SPDX-License-Identifier: MIT */

/* The input is a ledger file. Only the records of knobs and controllers may outlast an undo, and the file is
 * then whole. */

#include "actions/ledger_v2.h"
#include "actions/undo.h"
#include "common/base/log.h"
#include "tests/fuzz/fuzz.h"

int __wrap_command_run(const Invocation *invocation, int owner_fd, char *detail, size_t size);
int __wrap_knob_write(void);
int __wrap_process_signal(void);
int __wrap_signal_each_process(void);
int __wrap_usleep(void);

int __wrap_command_run(const Invocation *invocation, int owner_fd, char *detail, size_t size) {
        REQUIRE(invocation->words[0] == '/' && invocation->words[invocation->words_size - 1] == '\0');
        REQUIRE(owner_fd < 0);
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

/* No input would guess the cgroup's id, or the checksum of an entry. */
static void mend_first_record(uint8_t *file, uint64_t cgroup_id) {
        bool is_version_1 = file[8] == 1;
        uint8_t *entry = file + 64;
        uint16_t size;

        if (is_version_1 ? file[16] != 4 : entry[6] != UNDO_COMMAND)
                memcpy(is_version_1 ? file + 1040 : entry + 16, &cgroup_id, sizeof(cgroup_id));
        memcpy(&size, entry + 4, sizeof(size));
        uint32_t checksum = ledger_v2_checksum(entry, min_u64(size, LEDGER_PAGE_BYTES));
        if (!is_version_1)
                memcpy(entry, &checksum, sizeof(checksum));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
        static LedgerEntry entries[LEDGER_ENTRIES_MAX];
        _cleanup_close_ int root_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        uint8_t file[2 * LEDGER_PAGE_BYTES] = { 0 };
        UndoRecord record;
        Ledger ledger;

        log_set_sink(drop_line, NULL);
        memcpy(file, data, min_u64(size, sizeof(file)));
        mend_first_record(file, cgroup_id_of(root_fd));
        put_file("cpu.max", "1 1\n", 4);
        put_file("ledger", (const void *)file, sizeof(file));
        REQUIRE(ledger_open(&ledger, "ledger") == 0 && ledger.error == 0);

        unsigned n_failed = undo_all(&(Cgroupfs){ root_fd, "." }, &ledger, UNDO_EVERYTHING);
        unsigned n_left = ledger_list(&ledger, entries);
        REQUIRE(n_left <= n_failed);
        ledger_close(&ledger);
        REQUIRE(ledger_open(&ledger, "ledger") == 0 && !ledger.was_damaged &&
                ledger_list(&ledger, entries) == n_left);
        for (unsigned i = 0; i < n_left; i++)
                REQUIRE(ledger_read(&ledger, entries[i], &record) == 0 &&
                        (record.kind == UNDO_KNOB || record.kind == UNDO_CONTROLLER));
        ledger_close(&ledger);
        return 0;
}
