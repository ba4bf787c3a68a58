/* SPDX-License-Identifier: MIT */
#include "actions/command.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/protocol/fields.h"

#define SEARCH_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define OOM_SCORE_ADJ_PATH "/proc/self/oom_score_adj"

/* A command that floods its output is read at this pace, so that it cannot take a CPU as well. */
#define OUTPUT_PAUSE_USEC MSEC(1)

static void add_variable(const char *name, const char *value, void *userdata) {
        Invocation *invocation = userdata;
        size_t room = sizeof(invocation->environment) - invocation->environment_size;
        size_t length = snprintf(invocation->environment + invocation->environment_size, room, "RELIEF_%s=%s",
                                 name, value);

        if (length < room)
                invocation->environment_size += length + 1;
}

void invocation_init(Invocation *invocation, Command command, uint64_t timeout_usec, const Event *event) {
        invocation->timeout_usec = timeout_usec;
        invocation->words_size = command.size;
        invocation->environment_size = 0;
        memcpy(invocation->words, command.words, command.size);
        event_each_field(event, add_variable, invocation);
}

static bool list_is_sound(const char *list, size_t size, size_t capacity) {
        return size > 0 && size <= capacity && list[size - 1] == '\0';
}

bool invocation_is_sound(const Invocation *invocation) {
        return invocation->words[0] == '/' &&
               list_is_sound(invocation->words, invocation->words_size, sizeof(invocation->words)) &&
               list_is_sound(invocation->environment, invocation->environment_size,
                             sizeof(invocation->environment));
}

static void split_list(const char *list, size_t size, const char *strings[], size_t most) {
        for (size_t at = 0, n = 0; at < size && n < most; at += strlen(list + at) + 1)
                strings[n++] = list + at;
}

/* Returns the PID, or -errno. */
static pid_t spawn(const Invocation *invocation, int output_fd) {
        const char *words[COMMAND_WORDS_MAX + 1] = { 0 }, *variables[EVENT_FIELDS_MAX + 2] = { SEARCH_PATH };
        posix_spawn_file_actions_t files;
        posix_spawnattr_t attributes;
        char oom_score_adj[16];
        sigset_t signals;
        pid_t pid;

        split_list(invocation->words, invocation->words_size, words, COMMAND_WORDS_MAX);
        split_list(invocation->environment, invocation->environment_size, variables + 1, EVENT_FIELDS_MAX);
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&files, output_fd, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&files, output_fd, STDERR_FILENO);
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setflags(&attributes,
                                 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
        sigemptyset(&signals);
        posix_spawnattr_setsigmask(&attributes, &signals);
        sigaddset(&signals, SIGPIPE);
        posix_spawnattr_setsigdefault(&attributes, &signals);

        /* The daemon's shelter from the OOM killer is not for its commands, which inherit it. */
        file_read(AT_FDCWD, OOM_SCORE_ADJ_PATH, oom_score_adj, sizeof(oom_score_adj));
        file_write(AT_FDCWD, OOM_SCORE_ADJ_PATH, "0");
        int error =
                posix_spawn(&pid, invocation->words, &files, &attributes, (char **)words, (char **)variables);
        file_write(AT_FDCWD, OOM_SCORE_ADJ_PATH, oom_score_adj);

        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&files);
        return error != 0 ? -error : pid;
}

/* Returns whether the command ended in time. */
static bool drain_until_exit(int pidfd, int output_fd, int owner_fd, uint64_t deadline_usec, Text *output) {
        struct pollfd fds[] = { { .fd = pidfd, .events = POLLIN },
                                { .fd = output_fd, .events = POLLIN },
                                { .fd = owner_fd } };
        char chunk[65536];

        for (uint64_t left_usec;
             !fds[2].revents && (left_usec = less_by(deadline_usec, clock_now_usec())) > 0;) {
                if (poll(fds, ELEMENTSOF(fds), (int)min_u64(left_usec / MSEC(1) + 1, INT32_MAX)) <= 0)
                        continue;
                ssize_t length = fds[1].revents ? read(output_fd, chunk, sizeof(chunk)) : -1;
                if (length == 0)
                        fds[1].fd = -1;
                if (length > 0)
                        text_add(output, "%.*s", (int)min_u64(length, output->size), chunk);
                if (fds[0].revents)
                        return true;
                usleep(OUTPUT_PAUSE_USEC);
        }
        return false;
}

static int run(const Invocation *invocation, int owner_fd, Text *verdict, Text *output) {
        int pipe_fds[2], status = 0;

        if (pipe2(pipe_fds, O_CLOEXEC) < 0)
                return or_errno(-1);
        _cleanup_close_ int output_fd = pipe_fds[0];
        pid_t pid = spawn(invocation, pipe_fds[1]);
        close(pipe_fds[1]);
        if (pid < 0)
                return pid;

        _cleanup_close_ int pidfd = or_errno(syscall(SYS_pidfd_open, pid, 0));
        if (pidfd < 0 || !drain_until_exit(pidfd, output_fd, owner_fd,
                                           clock_now_usec() + invocation->timeout_usec, output)) {
                /* Not waited for: it may be stuck in the kernel. */
                kill(-pid, SIGKILL);
                kill(pid, SIGKILL);
                if (pidfd < 0)
                        return pidfd;
                text_add(verdict, "timed out after ");
                text_add_duration(verdict, invocation->timeout_usec);
                return -ETIMEDOUT;
        }
        waitpid(pid, &status, 0);
        if (WIFSIGNALED(status))
                text_add(verdict, "ended by signal %d", WTERMSIG(status));
        else if (status != 0)
                text_add(verdict, "exit status %d", WEXITSTATUS(status));
        return status == 0 ? 0 : -EPROTO;
}

int command_run(const Invocation *invocation, int owner_fd, char *detail, size_t size) {
        char first_output[RESULT_DETAIL_MAX];
        Text verdict = text_in(detail, size), output = TEXT_IN(first_output);
        int r = run(invocation, owner_fd, &verdict, &output);

        if (r < 0 && verdict.length == 0)
                text_add(&verdict, "%s", error_text(r));
        if (r < 0 && output.length > 0)
                text_add(&verdict, ": %.*s", (int)strcspn(first_output, "\n"), first_output);
        return r;
}
