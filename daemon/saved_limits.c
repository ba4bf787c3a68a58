/* SPDX-License-Identifier: MIT */
#include "daemon/saved_limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/protocol/control.h"
#include "daemon/runtime_file.h"

#define PATH RUNTIME_DIR "/limits"
#define VERSION_LINE "version 1"
#define RESERVED_BYTES KIB(64)

typedef struct Loading {
        Policy *policy;
        Naming *naming;
        bool is_known_version;
} Loading;

static void copy_word(char *to, size_t size, const char *line, unsigned index) {
        const char *word = text_skip_words(line, index);

        snprintf(to, size, "%.*s", (int)strcspn(word, " "), word);
}

static void recall_pod(Naming *naming, const char *line) {
        char restart[16];
        PodMark mark = { .is_critical = text_number(text_skip_words(line, 2)) != 0,
                         .priority = (int32_t)strtol(text_skip_words(line, 3), NULL, 10),
                         .request_bytes = text_number(text_skip_words(line, 4)) };

        copy_word(mark.uid, sizeof(mark.uid), line, 1);
        copy_word(restart, sizeof(restart), line, 5);
        copy_word(mark.label, sizeof(mark.label), line, 6);
        mark.restart = restart_by_name(restart);
        naming_keep_mark(naming, &mark);
}

static int take_line(const char *line, void *userdata) {
        Loading *loading = userdata;
        uint64_t usec = text_number(text_skip_words(line, 1)), now_usec = clock_now_usec();
        const char *name = text_skip_words(line, 2);

        if (!loading->is_known_version) {
                loading->is_known_version = strcmp(line, VERSION_LINE) == 0;
                return loading->is_known_version ? 0 : -EBADMSG;
        }
        if (strncmp(line, "ended ", strlen("ended ")) == 0 && usec <= now_usec)
                policy_recall_kill(loading->policy, name, usec);
        if (strncmp(line, "released ", strlen("released ")) == 0 && usec > now_usec && name[0] == '/')
                policy_recall_exemption(loading->policy, name, now_usec, usec - now_usec);
        if (strncmp(line, "pod ", strlen("pod ")) == 0)
                recall_pod(loading->naming, line);
        return 0;
}

static void write_text(Job *job) {
        SavedLimits *saved = container_of(job, SavedLimits, job);

        saved->error = runtime_file_write(PATH, &saved->text);
}

static void tell_failure(Job *job) {
        const SavedLimits *saved = container_of(job, SavedLimits, job);

        if (saved->error < 0)
                log_message(LOG_WARNING, saved->error,
                            "Cannot update " PATH ", so a restart would forget releases and endings");
}

void saved_limits_load(SavedLimits *saved, Policy *policy, Naming *naming, Worker *worker) {
        int r = file_each_line(AT_FDCWD, PATH, take_line, &(Loading){ .policy = policy, .naming = naming });

        if (r < 0 && r != -ENOENT)
                log_message(LOG_WARNING, r,
                            "Cannot read " PATH ", so earlier releases and endings are forgotten");
        runtime_file_reserve(PATH, RESERVED_BYTES);
        saved->worker = worker;
        saved->naming = naming;
        saved->revision = policy_limits_revision(policy) + naming->revision;
        saved->job = (Job){ .run = write_text, .done = tell_failure };
}

typedef struct Saving {
        Text *text;
        uint64_t now_usec;
} Saving;

static void add_exemption(const char *path, uint64_t left_usec, void *userdata) {
        const Saving *saving = userdata;

        text_add(saving->text, "released %" PRIu64 " %s\n", saving->now_usec + left_usec, path);
}

static void add_kill(const char *rule, uint64_t at_usec, void *userdata) {
        text_add(userdata, "ended %" PRIu64 " %s\n", at_usec, rule);
}

void saved_limits_update(SavedLimits *saved, const Policy *policy, const Frame *frame) {
        if (!saved->worker || saved->job.busy ||
            saved->revision == policy_limits_revision(policy) + saved->naming->revision)
                return;
        saved->revision = policy_limits_revision(policy) + saved->naming->revision;
        saved->text = TEXT_IN(saved->buffer);
        text_add(&saved->text, VERSION_LINE "\n");
        policy_each_exemption(policy, frame, add_exemption, &(Saving){ &saved->text, frame->now_usec });
        policy_each_kill(policy, add_kill, &saved->text);
        for (const PodMark *mark = saved->naming->marks; mark < saved->naming->marks + saved->naming->n_marks;
             mark++)
                text_add(&saved->text, "pod %s %d %" PRId32 " %" PRIu64 " %s %s\n", ESCAPED(mark->uid),
                         mark->is_critical, mark->priority, mark->request_bytes, restart_names[mark->restart],
                         ESCAPED(mark->label));
        worker_submit(saved->worker, &saved->job);
}
