/* SPDX-License-Identifier: MIT */
#include "systemd/journal_sender.h"

#include <stdio.h>
#include <string.h>
#include <systemd/sd-journal.h>

#include "common/base/cleanup.h"
#include "common/base/clock.h"
#include "common/model/runtime_layout.h"

#define RECENT_USEC SEC(5)
#define ENTRIES_MAX 256
#define ENTRIES_MIN 16 /* fewer are no flood, whoever sent them */

typedef struct Sender {
        char path[CGROUP_PATH_MAX]; /* or a container's id; empty for the kernel, and for a process that had
                                       left */
} Sender;

/* Leaves `ret` as it is if the entry has no such field. */
static void read_field(sd_journal *journal, const char *field, char *ret, size_t ret_size) {
        size_t size, prefix = strlen(field) + 1;
        const void *data;

        if (sd_journal_get_data(journal, field, &data, &size) >= 0 && size - prefix < ret_size)
                snprintf(ret, ret_size, "%.*s", (int)(size - prefix), (const char *)data + prefix);
}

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
                char uid[16] = "", id[CGROUP_PATH_MAX] = "";

                read_field(journal, "_SYSTEMD_CGROUP", senders[count].path, CGROUP_PATH_MAX);
                read_field(journal, "_UID", uid, sizeof(uid));
                read_field(journal, "CONTAINER_ID_FULL", id, sizeof(id));
                /* Docker and Podman send on a container's behalf. Anybody could write that field. */
                if (strcmp(uid, "0") == 0 && container_id_in(id) == id)
                        memcpy(senders[count].path, id, sizeof(id));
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
        if (n_sent <= count / 2 || !middle->path[0])
                return 0;
        memcpy(ret, middle->path, CGROUP_PATH_MAX);
        return 1;
}
