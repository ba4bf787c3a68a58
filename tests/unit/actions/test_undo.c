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
#include <sys/wait.h>

#include "actions/command.h"
#include "actions/ledger_v2.h"
#include "actions/undo.h"
#include "common/base/clock.h"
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

static LedgerEntry add(const UndoRecord *record) {
        LedgerEntry entry = { 0 };

        assert_int_equal(ledger_add(&ledger, record, &entry), 0);
        return entry;
}

/* memory.high was "max", and is being tightened from 200 to 100. */
static UndoRecord tightening(void) {
        return (UndoRecord){ UNDO_KNOB, .knob = { .cgroup = { job_id(), "/job" },
                                                  .knob = KNOB_MEMORY_HIGH,
                                                  .original = { { UINT64_MAX } },
                                                  .previous = { { 200 } },
                                                  .intended = { { 100 } } } };
}

static LedgerEntry record_tightening(void) {
        UndoRecord record = tightening();

        return add(&record);
}

static UndoRecord command(const char *script) {
        char words[COMMAND_BYTES_MAX];
        UndoRecord record = { .kind = UNDO_COMMAND };
        int size = snprintf(words, sizeof(words), "/bin/sh%c-c%c%s", 0, 0, script);

        invocation_init(&record.command, (Command){ words, size + 1 }, SEC(60), &(Event){ .target = "/job" });
        return record;
}

static LedgerEntry entries[LEDGER_ENTRIES_MAX];

/* As the next process would. */
static void reopen(void) {
        ledger_close(&ledger);
        assert_int_equal(ledger_open(&ledger, "ledger"), 0);
        assert_int_equal(ledger.error, 0);
}

static unsigned reopen_and_undo(void) {
        reopen();
        assert_false(ledger.was_damaged);
        return undo_all(&fs, &ledger, UNDO_EVERYTHING);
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
        UndoRecord record = tightening();

        (void)state;
        record.knob.cgroup.id++;
        add(&record);
        put("job/memory.high", "100");
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("job/memory.high", "100");
}

static void test_damage_to_any_byte_is_told_and_does_not_stop_the_others(void **state) {
        UndoRecord before = tightening(), victim = command("echo >> ran");
        uint8_t bytes[LEDGER_PAGE_BYTES];
        size_t size = ledger_v2_encode(&victim, 0, bytes);

        (void)state;
        before.knob.knob = KNOB_MEMORY_MAX;
        for (size_t at = 0; at < 2 * size; at += at < size ? 1 : 7) {
                add(&before);
                LedgerEntry entry = add(&victim);
                record_tightening();
                put("job/memory.high", "100");
                put("job/memory.max", "100");

                /* First each byte is changed, and then the entry is cut short. */
                assert_int_equal(pread(ledger.file.fd, bytes, size, entry.offset), size);
                if (at < size)
                        bytes[at] ^= 0x10;
                else
                        memset(bytes + min_u64(at - size + 1, size - 2), 0,
                               size - min_u64(at - size + 1, size - 2));
                assert_int_equal(pwrite(ledger.file.fd, bytes, size, entry.offset), size);

                reopen();
                assert_true(ledger.was_damaged);
                assert_int_equal(undo_all(&fs, &ledger, UNDO_EVERYTHING), 0);
                assert_holds("job/memory.high", "max");
                assert_holds("job/memory.max", "max");
                assert_int_equal(reopen_and_undo(), 0);
        }
        assert_int_equal(access("ran", F_OK), -1);
}

static void test_ledger_is_right_whenever_its_writer_is_killed(void **state) {
        (void)state;
        for (unsigned round = 0; round < 30; round++) {
                UndoRecord record = tightening(), other = command("true");
                LedgerEntry entry = add(&record), other_entry;
                pid_t pid = fork();

                assert_true(pid >= 0);
                while (pid == 0) {
                        record.knob.previous.numbers[0]++;
                        if (ledger_rewrite(&ledger, entry, &record) < 0 ||
                            ledger_add(&ledger, &other, &other_entry) < 0)
                                _exit(EXIT_FAILURE);
                        ledger_remove(&ledger, &other_entry);
                }
                usleep(2000 + 137 * round);
                kill(pid, SIGKILL);
                waitpid(pid, NULL, 0);
                if (round % 2)
                        ledger_take_over(&ledger);
                put("job/memory.high", "100");
                assert_int_equal(reopen_and_undo(), 0);
                assert_holds("job/memory.high", "max");
        }
}

static void test_the_longest_undo_command_fits_with_a_full_environment(void **state) {
        char script[UNDO_COMMAND_BYTES_MAX - sizeof("/bin/sh -c")];

        (void)state;
        snprintf(script, sizeof(script), "%*s", (int)sizeof(script) - 1, "echo whole >> ran");
        UndoRecord record = command(script);
        assert_int_equal(record.command.words_size, UNDO_COMMAND_BYTES_MAX);
        record.command.environment_size = ENVIRONMENT_BYTES_MAX;
        add(&record);

        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("ran", "whole\n");
}

static void test_commands_are_undone_newest_first_and_once_even_if_they_fail(void **state) {
        UndoRecord first = command("echo 1 $RELIEF_TARGET >> ran; exit 1"), second = command("echo 2 >> ran");
        LedgerEntry earlier_place = add(&second);

        (void)state;
        add(&first);
        ledger_remove(&ledger, &earlier_place);
        add(&second);
        assert_int_equal(undo_all(&fs, &ledger, UNDO_ALL_BUT_COMMANDS), 0);
        assert_int_equal(access("ran", F_OK), -1);
        assert_int_equal(reopen_and_undo(), 1);
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("ran", "2\n1 /job\n");
}

static void test_gap_is_only_between_signals_to_one_recipient(void **state) {
        UndoRecord record = { UNDO_SIGNAL, .signal = { .cgroup.path = "/gone", .signal = SIGCONT } };

        (void)state;
        for (unsigned i = 0; i < 3 * 200; i++) {
                record.signal.cgroup.id = 1 + i / 3;
                add(&record);
        }
        uint64_t start_usec = clock_now_usec();
        assert_int_equal(reopen_and_undo(), 0);
        assert_in_range(clock_now_usec() - start_usec, 2 * UNDO_GAP_USEC, 40 * UNDO_GAP_USEC);
        assert_int_equal(ledger_list(&ledger, entries), 0);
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
                UndoRecord record = { UNDO_SIGNAL,
                                      .signal = { { job_id(), "/job" }, self.process, SIGRTMIN } };

                record.signal.process.start_ticks += later_ticks;
                add(&record);
        }

        assert_int_equal(reopen_and_undo(), 0);
        assert_int_equal(reopen_and_undo(), 0);
        assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){ 0 }), SIGRTMIN);
        assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){ 0 }), -1);
}

/* The stored files are cut short after their last record. */
static void open_stored(const char *name) {
        static char bytes[MIB(1)];
        _cleanup_close_ int folder_fd = open(getenv("LEDGERS") ?: "", O_RDONLY | O_CLOEXEC);
        int size = file_read(folder_fd, name, bytes, sizeof(bytes));

        ledger_close(&ledger);
        _cleanup_close_ int fd = open("ledger", O_WRONLY | O_TRUNC | O_CLOEXEC);
        assert_true(size > 0);
        assert_int_equal(write(fd, bytes, size), size);
        assert_int_equal(ftruncate(fd, LEDGER_BYTES), 0);
        assert_int_equal(ledger_open(&ledger, "ledger"), 0);
        assert_false(ledger.was_damaged);
}

/* The stored knobs are of a cgroup with id 4242. */
static void give_knobs_to_job(void) {
        for (unsigned i = 0, count = ledger_list(&ledger, entries); i < count; i++) {
                UndoRecord record;
                uint64_t id = job_id();

                assert_int_equal(ledger_read(&ledger, entries[i], &record), 0);
                if (record.kind != UNDO_KNOB)
                        continue;
                assert_int_equal(record.knob.cgroup.id, 4242);
                record.knob.cgroup.id = id;
                assert_int_equal(ledger_rewrite(&ledger, entries[i], &record), 0);
        }
}

static void assert_has_signal(unsigned position, int32_t pid, uint64_t start_ticks, int signal) {
        UndoRecord record;

        assert_true(ledger_list(&ledger, entries) > position);
        assert_int_equal(ledger_read(&ledger, entries[position], &record), 0);
        assert_true(record.kind == UNDO_SIGNAL && record.signal.signal == signal);
        assert_true(record.signal.process.pid == pid && record.signal.process.start_ticks == start_ticks);
        assert_string_equal(record.signal.cgroup.path, "/job");
}

static void test_version_1_opens(void **state) {
        (void)state;
        open_stored("version-1");
        assert_has_signal(1, 70000001, 555, SIGTTIN);
        give_knobs_to_job();
        put("job/io.max", "8:0 rbps=1 wbps=1 riops=1 wiops=1\n8:16 rbps=4096 wbps=8192 riops=50 wiops=50\n");

        assert_int_equal(undo_all(&fs, &ledger, UNDO_EVERYTHING), 0);
        assert_holds("job/io.max", "8:16 rbps=max wbps=max riops=900 wiops=max");
        assert_holds("ran", "/job\n");
        assert_int_equal(ledger_list(&ledger, entries), 0);
        record_tightening();
}

/* Both files have every knob, a signal to a process and one to a cgroup, and two commands. */
static void assert_undone_whole(const char *name) {
        Ledger second;

        open_stored(name);
        assert_int_equal(ledger_list(&ledger, entries), 9);
        assert_has_signal(2, 0, 0, SIGCONT);
        assert_has_signal(3, 70000001, 555, SIGTTIN);
        give_knobs_to_job();
        put("job/cgroup.freeze", "1");
        put("job/memory.high", "209715200");
        put("job/io.max", "259:1 rbps=4096 wbps=8192 riops=50 wiops=60\n");
        put("job/cpu.max", "1000 20000");
        assert_int_equal(mkdir("job/cpu.weight", 0700), 0); /* so that it cannot be restored */

        assert_int_equal(undo_all(&fs, &ledger, UNDO_EVERYTHING), 1);
        assert_holds("job/cgroup.freeze", "0");
        assert_holds("job/memory.high", "max");
        assert_holds("job/io.max", "259:1 rbps=max wbps=max riops=900 wiops=max");
        assert_holds("job/cpu.max", "150000 100000");
        assert_holds("ran", "second /job\nfirst /job\n");

        assert_int_equal(ledger_open(&second, "ledger"), -EBUSY);
        record_tightening();
        assert_int_equal(rmdir("job/cpu.weight"), 0);
        put("job/cpu.weight", "1");
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("job/cpu.weight", "200");
        assert_holds("ran", "second /job\nfirst /job\n");
        assert_int_equal(ledger_list(&ledger, entries), 0);
}

static void test_whole_version_1(void **state) {
        (void)state;
        assert_undone_whole("version-1-whole");
}

static void test_whole_version_2(void **state) {
        (void)state;
        assert_undone_whole("version-2");
}

static void test_knob_of_a_later_release_is_kept(void **state) {
        LedgerEntry entry = record_tightening();
        UndoRecord record = tightening();
        uint8_t bytes[LEDGER_PAGE_BYTES];
        size_t size = ledger_v2_encode(&record, 1, bytes);

        (void)state;
        *(char *)memmem(bytes, size, "memory.high", 11) = 'n';
        uint32_t checksum = ledger_v2_checksum(bytes, size);
        memcpy(bytes, &checksum, sizeof(checksum));
        assert_int_equal(pwrite(ledger.file.fd, bytes, size, entry.offset), size);
        assert_int_equal(reopen_and_undo(), 1);
        assert_int_equal(ledger_list(&ledger, entries), 1);
}

static void test_io_limits_are_restored_one_by_one(void **state) {
        KnobValue ours = { { 4096, 4096, 50, 50 } },
                  none = { { UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX } };

        (void)state;
        add(&(UndoRecord){ UNDO_KNOB,
                           .knob = { { job_id(), "/job" }, KNOB_IO_MAX, DEVICE(8, 0), none, ours, ours } });
        put("job/io.max", "8:0 rbps=777 wbps=4096 riops=50 wiops=50\n");

        undo_knobs_for_now(&fs, &ledger);
        assert_holds("job/io.max", "8:0 rbps=777 wbps=max riops=max wiops=max");
        put("job/io.max", "8:0 rbps=4096 wbps=4096 riops=50 wiops=50\n");
        assert_int_equal(reopen_and_undo(), 0);
        assert_holds("job/io.max", "8:0 rbps=max wbps=max riops=max wiops=max");
}

static void test_ledger_of_a_later_release_is_kept_aside(void **state) {
        (void)state;
        assert_int_equal(pwrite(ledger.file.fd, "\3", 1, 8), 1);
        reopen();
        assert_true(ledger.was_damaged);
        assert_holds("ledger.unreadable", "reliefd");
        record_tightening();
}

typedef struct Damage {
        const char *command;
        bool spares_the_entry;
} Damage;

static const Damage damages[] = {
        { ": > ledger", false },
        { "truncate --size 5 ledger", false },
        { "truncate --size 100 ledger", false },
        { "truncate --size 1000 ledger", true },
        { "dd if=/dev/zero of=ledger bs=4096 count=160 status=none", false },
        { "dd if=/dev/zero of=ledger bs=64 count=1 conv=notrunc status=none", true },
        { "dd if=/dev/zero of=ledger bs=64 seek=1 count=9 conv=notrunc status=none", false },
        { "yes | head -c 9999 > ledger", false },
        { "echo other > new && mv new ledger", false },
        { "rm ledger", false },
};

static void hold_and_damage(const Damage *damage) {
        UndoRecord record = command(damage->command);

        record_tightening();
        put("job/memory.high", "100");
        assert_int_equal(command_run(&record.command, -EBADF, (char[99]){ 0 }, 99), 0);
}

static void test_damage_after_the_daemon_has_gone_is_noticed(void **state) {
        (void)state;
        for (const Damage *damage = damages; damage < damages + ELEMENTSOF(damages); damage++) {
                hold_and_damage(damage);
                reopen();
                assert_true(ledger.was_damaged || ledger.was_missing);
                assert_int_equal(reopen_and_undo(), 0);
                assert_holds("job/memory.high", damage->spares_the_entry ? "max" : "100");
        }
}

static void test_damage_beside_the_copy_loses_nothing(void **state) {
        void (*const remedies[])(Ledger *) = { ledger_mend, ledger_take_over };
        Ledger second;

        (void)state;
        for (size_t i = 0; i < 2 * ELEMENTSOF(damages); i++) {
                hold_and_damage(&damages[i / 2]);
                remedies[i % 2](&ledger);
                assert_int_equal(ledger.n_mends, i % 2 == 0);
                assert_int_equal(ledger_open(&second, "ledger"), -EBUSY);
                assert_int_equal(reopen_and_undo(), 0);
                assert_holds("job/memory.high", "max");
        }
}

static void test_no_entry_is_taken_while_the_file_cannot_be_made(void **state) {
        UndoRecord record = tightening();

        (void)state;
        ledger_close(&ledger);
        put("run", "not a folder");
        assert_int_equal(ledger_open(&ledger, "run/ledger"), 0);
        assert_int_equal(ledger.error, -ENOTDIR);
        assert_int_equal(ledger_add(&ledger, &record, &(LedgerEntry){ 0 }), -ENOSPC);

        assert_int_equal(unlink("run"), 0);
        ledger_mend(&ledger);
        add(&record);
        assert_int_equal(access("run/ledger", F_OK), 0);
}

static void test_controller_is_disabled_unless_another_has_come_to_use_it(void **state) {
        static const char *const cases[][2] = { { "max 100000\n", "-cpu" },
                                                { "5000 100000\n", "cpu memory\n" } };

        (void)state;
        assert_int_equal(mkdir("job/child", 0700), 0);
        for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
                add(&(UndoRecord){ UNDO_CONTROLLER, .controller = { { job_id(), "/job" }, "cpu" } });
                put("job/cgroup.subtree_control", "cpu memory\n");
                put("job/child/cpu.max", cases[i][0]);
                assert_int_equal(reopen_and_undo(), 0);
                assert_holds("job/cgroup.subtree_control", cases[i][1]);
                assert_int_equal(ledger_list(&ledger, entries), 0);
        }
}

static void test_ledger_has_one_user_and_room_for_a_crowd(void **state) {
        UndoRecord knob = tightening(), undo = command("true");
        LedgerEntry last;
        Ledger second;
        struct stat info;

        (void)state;
        assert_int_equal(ledger_open(&second, "ledger"), -EBUSY);
        assert_int_equal(fstat(ledger.file.fd, &info), 0);
        assert_true(info.st_size == KIB(640) && info.st_blocks * 512 >= info.st_size);

        /* As long as the paths and the fields of containers in pods. */
        memset(knob.knob.cgroup.path + 1, 'x', 200);
        undo.command.environment_size = 800;
        for (unsigned i = 0; i < 500; i++) {
                knob.knob.knob = KNOB_IO_MAX;
                add(&knob);
                knob.knob.knob = KNOB_MEMORY_HIGH;
                last = add(&knob);
                if (i < MEMBERS_MAX)
                        add(&undo);
        }
        while (ledger_add(&ledger, &knob, &last) == 0)
                continue;
        ledger_close(&ledger);
        assert_int_equal(ledger_open(&ledger, "ledger"), 0);
        assert_int_equal(ledger_add(&ledger, &knob, &last), -ENOSPC);
        ledger_remove(&ledger, &last);
        add(&knob);
}

#define UNDO_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
        const struct CMUnitTest tests[] = {
                UNDO_TEST(test_only_values_of_ours_are_restored),
                UNDO_TEST(test_later_cgroup_of_the_same_name_is_left_alone),
                UNDO_TEST(test_damage_to_any_byte_is_told_and_does_not_stop_the_others),
                UNDO_TEST(test_ledger_is_right_whenever_its_writer_is_killed),
                UNDO_TEST(test_the_longest_undo_command_fits_with_a_full_environment),
                UNDO_TEST(test_commands_are_undone_newest_first_and_once_even_if_they_fail),
                UNDO_TEST(test_gap_is_only_between_signals_to_one_recipient),
                UNDO_TEST(test_signal_is_undone_once_and_only_to_its_process),
                UNDO_TEST(test_version_1_opens),
                UNDO_TEST(test_whole_version_1),
                UNDO_TEST(test_whole_version_2),
                UNDO_TEST(test_knob_of_a_later_release_is_kept),
                UNDO_TEST(test_io_limits_are_restored_one_by_one),
                UNDO_TEST(test_ledger_of_a_later_release_is_kept_aside),
                UNDO_TEST(test_damage_after_the_daemon_has_gone_is_noticed),
                UNDO_TEST(test_damage_beside_the_copy_loses_nothing),
                UNDO_TEST(test_no_entry_is_taken_while_the_file_cannot_be_made),
                UNDO_TEST(test_controller_is_disabled_unless_another_has_come_to_use_it),
                UNDO_TEST(test_ledger_has_one_user_and_room_for_a_crowd),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
