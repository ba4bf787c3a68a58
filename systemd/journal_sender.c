/* SPDX-License-Identifier: MIT */
#include "systemd/journal_sender.h"

#include <stdio.h>
#include <string.h>
#include <systemd/sd-journal.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"

#define FIELD "_SYSTEMD_CGROUP"
#define RECENT_USEC SEC(5)
#define ENTRIES_MAX 256
#define ENTRIES_MIN 16 /* fewer are no flood, whoever sent them */

typedef struct Sender {
        char path[CGROUP_PATH_MAX]; /* empty for the kernel, and for a process that had already left */
} Sender;

/* Returns their number, or -errno. */
static int read_senders(Sender senders[ENTRIES_MAX]) {
        _cleanup_(sd_journal_closep) sd_journal *journal = NULL;
        uint64_t since_usec = less_by(clock_read_usec(CLOCK_REALTIME), RECENT_USEC), at_usec;
        int count = 0, r = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY);

        if (r >= 0)
                r = sd_journal_seek_tail(journal);
        if (r < 0)
                return r;
        for (; count < ENTRIES_MAX && sd_journal_previous(journal) > 0 &&
               sd_journal_get_realtime_usec(journal, &at_usec) >= 0 && at_usec >= since_usec;
             count++) {
                size_t size, prefix = strlen(FIELD "=");
                const void *data;

                if (sd_journal_get_data(journal, FIELD, &data, &size) >= 0 && size - prefix < CGROUP_PATH_MAX)
                        memcpy(senders[count].path, (const char *)data + prefix, size - prefix);
        }
        return count;
}

static int compare_senders(const void *a, const void *b) {
        return strcmp(((const Sender *)a)->path, ((const Sender *)b)->path);
}

int journal_find_main_sender(char ret[CGROUP_PATH_MAX]) {
        Sender senders[ENTRIES_MAX] = { 0 };
        int count = read_senders(senders), n_sent = 0;

        if (count < ENTRIES_MIN)
                return count < 0 ? count : 0;
        /* Whoever sent more than half is in the middle. */
        qsort(senders, count, sizeof(Sender), compare_senders);
        const Sender *middle = &senders[count / 2];
        for (int i = 0; i < count; i++)
                n_sent += compare_senders(&senders[i], middle) == 0;
        if (n_sent <= count / 2 || middle->path[0] != '/')
                return 0;
        memcpy(ret, middle->path, CGROUP_PATH_MAX);
        return 1;
}
