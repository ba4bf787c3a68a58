/* SPDX-License-Identifier: MIT */
#include "daemon/saved_limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/protocol/control.h"
#include "daemon/runtime_file.h"

#define PATH RUNTIME_DIR "/limits"
#define VERSION_LINE "version 1"
#define RESERVED_BYTES KIB(32)

typedef struct Loading {
        Policy *policy;
        bool is_known_version;
} Loading;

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

void saved_limits_load(SavedLimits *saved, Policy *policy, Worker *worker) {
        int r = file_each_line(AT_FDCWD, PATH, take_line, &(Loading){ .policy = policy });

        if (r < 0 && r != -ENOENT)
                log_message(LOG_WARNING, r,
                            "Cannot read " PATH ", so earlier releases and endings are forgotten");
        runtime_file_reserve(PATH, RESERVED_BYTES);
        saved->worker = worker;
        saved->revision = policy_limits_revision(policy);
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
        if (!saved->worker || saved->job.busy || saved->revision == policy_limits_revision(policy))
                return;
        saved->revision = policy_limits_revision(policy);
        saved->text = TEXT_IN(saved->buffer);
        text_add(&saved->text, VERSION_LINE "\n");
        policy_each_exemption(policy, frame, add_exemption, &(Saving){ &saved->text, frame->now_usec });
        policy_each_kill(policy, add_kill, &saved->text);
        worker_submit(saved->worker, &saved->job);
}
