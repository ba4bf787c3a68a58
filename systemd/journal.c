/* SPDX-License-Identifier: MIT */
#include "systemd/journal.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/fields.h"

#define PATIENCE_SECONDS 1

static const struct {
        const char *message_id;
        int priority;
} kinds[EVENT_TYPE_COUNT] = {
        [EVENT_INCIDENT] = { "35d80f637d194f8aa5ccf47a738e55fd", LOG_WARNING },
        [EVENT_ACTION] = { "40df6f9e16814276b6e15656c7a7c568", LOG_NOTICE },
        [EVENT_SKIPPED] = { "93b9bbce3e4b438c8e2836a7526c9a38", LOG_INFO },
        [EVENT_DISMISSED] = { "53be628ecbac48faae957b4592de2134", LOG_INFO },
        [EVENT_RELEASED] = { "3a85d7686d524aab93bf743c6d9dc374", LOG_INFO },
        [EVENT_RESOLVED] = { "9c4fcbfc218444a2bf90ad602c954b35", LOG_INFO },
        [EVENT_EXHAUSTED] = { "bbbfc79a76b94b04a36d10e062386a89", LOG_ERR },
        [EVENT_OPERATOR] = { "df66568dc618449da47141ab5086bed5", LOG_NOTICE },
        [EVENT_UPDATE] = { "b2ab15df369048c396bdaccf8f4abc6d", LOG_NOTICE },
};

typedef struct Entry {
        Text text;
        struct iovec fields[EVENT_FIELDS_MAX + 4 + TARGETS_MAX];
        int n_fields;
} Entry;

/* systemd says which stream it connected. A shell that inherited the variable has another. */
static bool stderr_is_journal(void) {
        const char *stream = getenv("JOURNAL_STREAM");
        struct stat info;
        char ours[48];

        if (!stream || fstat(STDERR_FILENO, &info) < 0)
                return false;
        snprintf(ours, sizeof(ours), "%llu:%llu", (unsigned long long)info.st_dev,
                 (unsigned long long)info.st_ino);
        return strcmp(stream, ours) == 0;
}

static void add_field(Entry *entry, const char *prefix, const char *name, const char *value) {
        size_t start = entry->text.length;

        text_add(&entry->text, "%s%s=", prefix, name);
        text_add_escaped(&entry->text, value);
        entry->fields[entry->n_fields++] =
                (struct iovec){ entry->text.buffer + start, entry->text.length - start };
}

static void add_relief_field(const char *name, const char *value, void *userdata) {
        add_field(userdata, "RELIEF_", name, value);
}

/* The field is repeated, so that a match on any member finds the entry. */
static void add_other_targets(Entry *entry, const Event *event) {
        /* Enough for the longest paths, unless they need escaping. It is touched only as far as it is used.
         */
        static char buffer[TARGETS_MAX * (sizeof("RELIEF_TARGET=") + CGROUP_PATH_MAX)];
        Text text = { .buffer = buffer, .size = sizeof(buffer) };

        for (unsigned i = 0; i < event->targets.count; i++) {
                const char *path = event->targets.paths[i];
                size_t start = text.length;

                if (!path[0] || strcmp(path, event->target) == 0)
                        continue;
                text_add(&text, "RELIEF_TARGET=");
                text_add_escaped(&text, path);
                if (text.length + 1 < text.size)
                        entry->fields[entry->n_fields++] =
                                (struct iovec){ buffer + start, text.length - start };
                else
                        text.length = start;
        }
}

static void send_entry(int priority, const char *sentence, const Event *event) {
        char buffer[8192];
        Entry entry = { .text = TEXT_IN(buffer) };

        if (!stderr_is_journal()) {
                fprintf(stderr, "%s\n", sentence);
                return;
        }
        add_field(&entry, "", "PRIORITY", (char[]){ (char)('0' + priority), '\0' });
        add_field(&entry, "", "SYSLOG_IDENTIFIER", "reliefd");
        if (event) {
                add_field(&entry, "", "MESSAGE_ID", kinds[event->type].message_id);
                event_each_field(event, add_relief_field, &entry);
                add_other_targets(&entry, event);
        }
        add_field(&entry, "", "MESSAGE", sentence);
        sd_journal_sendv(entry.fields, entry.n_fields);
}

void journal_send_event(const Event *event, const char *sentence) {
        send_entry(event->reason == REASON_FAILED ? LOG_ERR : kinds[event->type].priority, sentence, event);
}

void journal_send_line(int priority, const char *line) {
        send_entry(priority, line, NULL);
}

static volatile sig_atomic_t status_on_timeout;

static void give_up(int signal) {
        (void)signal;
        _exit(status_on_timeout);
}

/* On the stream, whose unit journald knows even when the sender has gone. */
static void send_in_time(int priority, const char *line, void *userdata) {
        (void)userdata;
        alarm(PATIENCE_SECONDS);
        if (stderr_is_journal())
                dprintf(STDERR_FILENO, "<%d>%s\n", priority, line);
        else
                journal_send_line(priority, line);
        alarm(0);
}

void journal_send_deferred_lines(int exit_status) {
        status_on_timeout = exit_status;
        signal(SIGALRM, give_up);
        log_set_sink(send_in_time, NULL);
}
