/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "actions/command.h"
#include "actions/undo.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "tests/unit/folder.h"

/* A temporary folder, and the working directory, stands for both the cgroup root and /run/reliefd. */
static char folder[32];
static Cgroupfs fs;
static Ledger ledger;

static int set_up(void **state) {
        (void)state;
        snprintf(folder, sizeof(folder), "/tmp/reliefd-undo-XXXXXX");
        if (!mkdtemp(folder) || chdir(folder) < 0 || mkdir("job", 0700) < 0)
                return -1;
        fs.fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        return ledger_open(&ledger, "ledger");
}

static int tear_down(void **state) {
        (void)state;
        ledger_close(&ledger);
        close(fs.fd);
        return remove_folder(folder);
}

static void put(const char *path, const char *text) {
        close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        assert_int_equal(file_write(AT_FDCWD, path, text), 0);
}

static void assert_holds(const char *path, const char *expected) {
        char text[128];

        assert_true(file_read(AT_FDCWD, path, text, sizeof(text)) >= 0);
        assert_string_equal(text, expected);
}

static uint64_t job_id(void) {
        _cleanup_close_ int fd = cgroup_open(&fs, "/job");

        return cgroup_id_of(fd);
}

/* memory.high was "max", and is being tightened from 200 to 100. */
static Record *record_tightening(void) {
        Record *record = ledger_reserve(&ledger);

        record->knob = (KnobRecord){ .cgroup = { job_id(), "/job" },
                                     .knob = KNOB_MEMORY_HIGH,
                                     .original = { { UINT64_MAX } } };
        ledger_intend(&ledger, record, &(KnobValue){ { 200 } }, &(KnobValue){ { 100 } });
        return record;
}

/* As the next process would. */
static unsigned reopen_and_undo(void) {
        ledger_close(&ledger);
        assert_int_equal(ledger_open(&ledger, "ledger"), 0);
        return undo_all(&fs, &ledger);
}

static void test_only_values_of_ours_are_restored(void **state) {
        static const char *const cases[][2] = { { "200", "max" }, { "100", "max" }, { "150", "150" } };

        (void)state;
        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                record_tightening();
                put("job/memory.high", cases[i][0]);
                assert_int_equal(reopen_and_undo(), 0);
                assert_holds("job/memory.high", cases[i][1]);
        }
}

static void test_later_cgroup_of_the_same_name_is_left_alone(void **state) {
        (void)state;
        record_tightening()->knob.cgroup.id++;
        put("job/memory.high", "100");
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("job/memory.high", "100");
}

static void test_unfinished_and_damaged_records_do_not_stop_the_others(void **state) {
        (void)state;
        record_tightening();
        memset(ledger_reserve(&ledger), 0xff, sizeof(Record));
        for (RecordKind kind = RECORD_KNOB; kind <= RECORD_COMMAND + 1; kind++)
                ledger_mark(&ledger, memset(ledger_reserve(&ledger), 0xff, sizeof(Record)), kind);
        put("job/memory.high", "100");

        assert_int_equal(reopen_and_undo(), 4);
        assert_holds("job/memory.high", "max");
        assert_int_equal(reopen_and_undo(), 0);
}

static void test_command_is_undone_at_most_once_even_if_it_fails(void **state) {
        static const char words[] = "/bin/sh\0-c\0echo $RELIEF_TARGET >> ran; exit 1";
        Record *record = ledger_reserve(&ledger);

        (void)state;
        invocation_init(&record->command, (Command){ words, sizeof(words) }, SEC(60),
                        &(Event){ .target = "/job" });
        ledger_mark(&ledger, record, RECORD_COMMAND);
        assert_int_equal(reopen_and_undo(), 1);
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("ran", "/job\n");
}

static void test_signal_is_undone_once_and_only_to_its_process(void **state) {
        ProcessStat self;
        sigset_t signals;

        (void)state;
        sigemptyset(&signals);
        sigaddset(&signals, SIGRTMIN); /* these queue, so they can be counted */
        sigprocmask(SIG_BLOCK, &signals, NULL);
        assert_int_equal(process_read_stat(getpid(), &self), 0);
        for (uint64_t later_ticks = 0; later_ticks < 2; later_ticks++) {
                Record *record = ledger_reserve(&ledger);

                record->signal = (SignalRecord){ { job_id(), "/job" }, self.process, SIGRTMIN };
                record->signal.process.start_ticks += later_ticks;
                ledger_mark(&ledger, record, RECORD_SIGNAL);
        }

        assert_int_equal(reopen_and_undo(), 0);
        assert_int_equal(reopen_and_undo(), 0);
        assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){ 0 }), SIGRTMIN);
        assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){ 0 }), -1);
}

/* That version wrote the file, which is cut short after its last record. */
static void test_version_1_opens(void **state) {
        static char bytes[KIB(16)];
        _cleanup_close_ int fd = open("old", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        int size = file_read(AT_FDCWD, getenv("LEDGER_VERSION_1"), bytes, sizeof(bytes));

        (void)state;
        assert_int_equal(write(fd, bytes, size), size);
        ledger_close(&ledger);
        assert_int_equal(ledger_open(&ledger, "old"), 0);
        const SignalRecord *signal = &ledger.file->records[1].signal;
        assert_true(ledger.file->kinds[1] == RECORD_SIGNAL && signal->signal == SIGTTIN);
        assert_true(signal->process.pid == 70000001 && signal->process.start_ticks == 555);
        assert_int_equal(ledger.file->records[0].knob.cgroup.id, 4242);
        ledger.file->records[0].knob.cgroup.id = job_id();
        put("job/io.max", "8:0 rbps=1 wbps=1 riops=1 wiops=1\n8:16 rbps=4096 wbps=8192 riops=50 wiops=50\n");

        assert_int_equal(undo_all(&fs, &ledger), 0);
        assert_holds("job/io.max", "8:16 rbps=max wbps=max riops=900 wiops=max");
        assert_holds("ran", "/job\n");
}

static void test_io_limits_are_restored_one_by_one(void **state) {
        Record *record = ledger_reserve(&ledger);
        KnobValue ours = { { 4096, 4096, 50, 50 } };

        (void)state;
        record->knob =
                (KnobRecord){ .cgroup = { job_id(), "/job" }, .knob = KNOB_IO_MAX, .device = DEVICE(8, 0) };
        memset(&record->knob.original, 0xff, sizeof(KnobValue));
        ledger_intend(&ledger, record, &ours, &ours);
        put("job/io.max", "8:0 rbps=777 wbps=4096 riops=50 wiops=50\n");

        undo_knobs_for_now(&fs, &ledger);
        assert_holds("job/io.max", "8:0 rbps=777 wbps=max riops=max wiops=max");
        put("job/io.max", "8:0 rbps=4096 wbps=4096 riops=50 wiops=50\n");
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("job/io.max", "8:0 rbps=max wbps=max riops=max wiops=max");
}

static void test_foreign_file_is_kept_aside(void **state) {
        (void)state;
        ledger_close(&ledger);
        put("ledger", "something else entirely");
        assert_int_equal(ledger_open(&ledger, "ledger"), -EPROTO);
        assert_holds("ledger.unreadable", "something else entirely");
        assert_int_equal(ledger_open(&ledger, "ledger"), 0);
}

static void test_ledger_has_one_user_and_a_limit(void **state) {
        Ledger second;

        (void)state;
        assert_int_equal(ledger_open(&second, "ledger"), -EBUSY);
        for (unsigned i = 0; i < LEDGER_RECORDS; i++)
                assert_non_null(ledger_reserve(&ledger));
        assert_null(ledger_reserve(&ledger));
}

#define UNDO_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                UNDO_TEST(test_only_values_of_ours_are_restored),
                UNDO_TEST(test_later_cgroup_of_the_same_name_is_left_alone),
                UNDO_TEST(test_unfinished_and_damaged_records_do_not_stop_the_others),
                UNDO_TEST(test_command_is_undone_at_most_once_even_if_it_fails),
                UNDO_TEST(test_signal_is_undone_once_and_only_to_its_process),
                UNDO_TEST(test_version_1_opens),
                UNDO_TEST(test_io_limits_are_restored_one_by_one),
                UNDO_TEST(test_foreign_file_is_kept_aside),
                UNDO_TEST(test_ledger_has_one_user_and_a_limit),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
