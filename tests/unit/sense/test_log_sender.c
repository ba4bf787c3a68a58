/* SPDX-License-Identifier: MIT */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>
#include <systemd/sd-journal.h>

#include "common/base/clock.h"
#include "sense/log_sender.h"
#include "systemd/journal_sender.h"

#define JOB "/system.slice/job.service"
#define FROM_JOB "_SYSTEMD_CGROUP=" JOB
#define FROM_WEB "_SYSTEMD_CGROUP=/system.slice/web.service"

/* These functions stand in for the library's, over entries that the test adds from the oldest on. */
struct sd_journal {
        struct {
                const char *field;
                uint64_t age_usec;
        } entries[2000];
        unsigned n_entries;
        unsigned position;
};

static sd_journal journal;

int sd_journal_open(sd_journal **ret, int flags) {
        (void)flags;
        *ret = &journal;
        return 0;
}

void sd_journal_close(sd_journal *j) {
        j->n_entries = 0;
}

int sd_journal_seek_tail(sd_journal *j) {
        j->position = j->n_entries;
        return 0;
}

int sd_journal_previous(sd_journal *j) {
        return j->position-- > 0;
}

int sd_journal_get_realtime_usec(sd_journal *j, uint64_t *ret) {
        *ret = clock_read_usec(CLOCK_REALTIME) - j->entries[j->position].age_usec;
        return 0;
}

int sd_journal_get_data(sd_journal *j, const char *field, const void **data, size_t *l) {
        const char *text = j->entries[j->position].field;

        if (!text || strncmp(text, field, strlen(field)) != 0)
                return -ENOENT;
        *data = text;
        *l = strlen(text);
        return 0;
}

static void add_entries(unsigned count, const char *field, uint64_t age_usec) {
        for (; count > 0; count--, journal.n_entries++) {
                journal.entries[journal.n_entries].field = field;
                journal.entries[journal.n_entries].age_usec = age_usec;
        }
}

static const char *main_sender(void) {
        static char path[CGROUP_PATH_MAX];

        return journal_find_main_sender(path) > 0 ? path : "nobody";
}

static void test_sender_must_have_sent_more_than_half(void **state) {
        (void)state;
        for (unsigned more = 0; more <= 1; more++) {
                add_entries(30, FROM_JOB, 0);
                add_entries(25, FROM_WEB, 0);
                add_entries(25, NULL, 0);
                add_entries(20 + more, FROM_JOB, 0);
                assert_string_equal(main_sender(), more ? JOB : "nobody");
        }
        add_entries(100, NULL, 0);
        assert_string_equal(main_sender(), "nobody");
}

static void test_only_the_latest_entries_of_the_last_seconds_count(void **state) {
        (void)state;
        add_entries(1500, FROM_WEB, 0);
        add_entries(200, FROM_JOB, 0);
        assert_string_equal(main_sender(), JOB);

        add_entries(200, FROM_WEB, SEC(30));
        add_entries(3, FROM_JOB, 0);
        assert_string_equal(main_sender(), "nobody");
}

static bool is_requested(LogSender *sender, uint64_t now_usec) {
        HelperRequest request;
        int fds[2];

        assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds), 0);
        log_sender_request(sender, LOGS_IN_JOURNAL, fds[0], now_usec);
        bool was_sent = recv(fds[1], &request, sizeof(request), MSG_DONTWAIT) > 0;
        close(fds[0]);
        close(fds[1]);
        return was_sent && request.kind == HELPER_FIND_LOG_SENDER;
}

static void test_requests_come_one_at_a_time_and_a_second_apart(void **state) {
        LogSender sender = { 0 };

        (void)state;
        assert_true(is_requested(&sender, MSEC(1000)));
        log_sender_take_reply(&sender, &(HelperReply){ 0 }, MSEC(1100));
        assert_false(is_requested(&sender, MSEC(1900)));
        assert_true(is_requested(&sender, MSEC(2000)));
        assert_false(is_requested(&sender, SEC(9)));
        assert_true(is_requested(&sender, MINUTES(1)));
}

static void test_answer_lasts_a_few_seconds_and_no_longer_than_its_cgroup(void **state) {
        static Cgroup cgroups[] = { { .id = 1 }, { .id = 0 }, { .id = 77 } };
        static Frame frame = { .now_usec = SEC(3), .cgroups = cgroups, .n_slots = ELEMENTSOF(cgroups) };
        LogSender sender = { 0 };

        (void)state;
        assert_int_equal(log_sender_slot(&sender, &frame), SLOT_ROOT);
        log_sender_take_reply(&sender, &(HelperReply){ .result = 1, .cgroup_id = 77 }, SEC(1));
        log_sender_take_reply(&sender, &(HelperReply){ .result = -EBUSY }, SEC(2));
        assert_int_equal(log_sender_slot(&sender, &frame), 2);
        cgroups[2].id = 78;
        assert_int_equal(log_sender_slot(&sender, &frame), SLOT_ROOT);
        cgroups[2].id = 77;
        frame.now_usec = SEC(6);
        assert_int_equal(log_sender_slot(&sender, &frame), SLOT_ROOT);
}

int main(void) {
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(test_sender_must_have_sent_more_than_half),
                cmocka_unit_test(test_only_the_latest_entries_of_the_last_seconds_count),
                cmocka_unit_test(test_requests_come_one_at_a_time_and_a_second_apart),
                cmocka_unit_test(test_answer_lasts_a_few_seconds_and_no_longer_than_its_cgroup),
        };

        return cmocka_run_group_tests(tests, NULL, NULL);
}
