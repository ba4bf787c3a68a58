#include "news.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#include "channel.h"
#include "clock.h"
#include "report.h"

void *news_follow_reports(__attribute__((unused)) void *userdata) {
        char line[REPORT_MAX_BYTES];

        int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        if (fd < 0 || bind(fd, (const struct sockaddr *)&report_address, sizeof(report_address)) < 0)
                err(EXIT_FAILURE, "report socket");

        for (;;) {
                ssize_t size = recv(fd, line, sizeof(line), 0);
                if (size < 0)
                        err(EXIT_FAILURE, "report socket");
                channel_send("report", 0, now_usec(), line, (size_t)size);
        }
}

static void check_journal(int r) {
        if (r < 0)
                errx(EXIT_FAILURE, "journal: %s", strerror(-r));
}

/* When the entry was sent: a starved journald stamps it much later. */
static uint64_t entry_sent_usec(sd_journal *journal) {
        static const char field[] = "_SOURCE_REALTIME_TIMESTAMP";
        uint64_t monotonic_usec, realtime_usec;
        char digits[24] = "";
        const void *data;
        size_t size;

        check_journal(sd_journal_get_monotonic_usec(journal, &monotonic_usec, NULL));
        check_journal(sd_journal_get_realtime_usec(journal, &realtime_usec));
        if (sd_journal_get_data(journal, field, &data, &size) < 0 || size - sizeof(field) >= sizeof(digits))
                return monotonic_usec;

        memcpy(digits, (const char *)data + sizeof(field), size - sizeof(field));
        return monotonic_usec - (realtime_usec - strtoull(digits, NULL, 10));
}

static void send_entry(sd_journal *journal) {
        char *fields = NULL;
        size_t fields_size = 0, size;
        const void *data;

        FILE *stream = open_memstream(&fields, &fields_size);
        if (!stream)
                err(EXIT_FAILURE, "journal entry");
        while (sd_journal_enumerate_available_data(journal, &data, &size) > 0)
                if (fwrite(data, 1, size, stream) != size || fputc('\0', stream) == EOF)
                        err(EXIT_FAILURE, "journal entry");
        if (fclose(stream) != 0)
                err(EXIT_FAILURE, "journal entry");

        channel_send("journal", 0, entry_sent_usec(journal), fields, fields_size);
        free(fields);
}

/* journald counts an entry before it links its fields. A reader with matches that looks in between does not
 * look again until the count changes, or its matches do. */
static void renew_matches(sd_journal *journal) {
        static const char *const matches[] = {
                "_SYSTEMD_UNIT=reliefd.service",
                "SYSLOG_IDENTIFIER=reliefd",
                "UNIT=reliefd.service",
        };

        sd_journal_flush_matches(journal);
        for (size_t i = 0; i < sizeof(matches) / sizeof(matches[0]); i++) {
                check_journal(sd_journal_add_match(journal, matches[i], 0));
                check_journal(sd_journal_add_disjunction(journal));
        }
}

void *news_follow_journal(__attribute__((unused)) void *userdata) {
        sd_journal *journal;

        check_journal(sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY));
        for (;;) {
                check_journal(sd_journal_wait(journal, UINT64_MAX));
                renew_matches(journal);
                while (sd_journal_next(journal) > 0)
                        send_entry(journal);
        }
}

void *news_follow_oom_kills(__attribute__((unused)) void *userdata) {
        char record[8192];

        int fd = open("/dev/kmsg", O_RDONLY | O_CLOEXEC);
        if (fd < 0)
                err(EXIT_FAILURE, "/dev/kmsg");

        for (;;) {
                ssize_t size = read(fd, record, sizeof(record) - 1);
                if (size < 0 && errno == EPIPE) /* older records were overwritten */
                        continue;
                if (size < 0)
                        err(EXIT_FAILURE, "/dev/kmsg");
                record[size] = '\0';

                const char *text = strchr(record, ';');
                if (text && strstr(text, "Killed process "))
                        channel_send("oom-kill", 0, now_usec(), text + 1, strcspn(text + 1, "\n"));
        }
}
