/* SPDX-License-Identifier: MIT */
#include "daemon/helper.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>

#include "actions/command.h"
#include "common/base/clock.h"
#include "common/base/controllers.h"
#include "common/base/log.h"
#include "daemon/realtime.h"
#include "sense/log_files.h"
#include "sense/tree.h"
#include "systemd/desktop.h"
#include "systemd/journal_sender.h"
#include "systemd/units.h"

#define CHILDREN_MAX 32

/* Units start in crowds, and a process and a connection cost far more than the question about one. So a child
 * takes all questions for this long. */
#define QUESTIONS_USEC SEC(2)

/* Returns 1 if it is enabled, or 0 if that would change the disks' shares. */
static int enable_io(const HelperRequest *request, const Cgroupfs *fs, pid_t daemon_pid, HelperReply *reply) {
        const char *slice = path_unit_name(request->path), *suffix = strrchr(slice, '.');
        char child[CGROUP_PATH_MAX + 2], anchor[UNIT_NAME_MAX + 32];

        if (controller_changes_shares(fs, "io"))
                return 0;
        snprintf(child, sizeof(child), "%s/", slice[0] ? request->path : "");
        int r = controller_enable(fs, child, "io", NULL, NULL);
        if (r < 0)
                return r;
        /* Elsewhere, systemd has delegated the subtree or does not know of it. */
        if (sd_booted() <= 0 ||
            (slice[0] && !(path_is_system_unit(request->path) && strcmp(suffix, ".slice") == 0)))
                return 1;
        snprintf(anchor, sizeof(anchor), "%.*s%s" ANCHOR_PREFIX "%u.slice",
                 slice[0] ? (int)(suffix - slice) : 0, slice, slice[0] ? "-" : "",
                 (unsigned)BIT(RESOURCE_IO));
        /* It is on either way, and a throttle turns it on again. */
        unit_start_anchor(request, anchor, daemon_pid, reply);
        return 1;
}

typedef struct SenderSearch {
        char sender[CGROUP_PATH_MAX]; /* a cgroup's path, or a container's id */
        uint64_t cgroup_id;
} SenderSearch;

static int take_if_container(int dir_fd, const char *path, void *userdata) {
        SenderSearch *search = userdata;

        if (strcmp(container_around(path).id, search->sender) == 0 && !path_is_within(path, "/user.slice"))
                search->cgroup_id = cgroup_id_of(dir_fd);
        return search->cgroup_id != 0;
}

static int find_log_sender(const HelperRequest *request, const Cgroupfs *fs, HelperReply *reply) {
        SenderSearch search = { 0 };

        /* The logs may be on the disk that is stalled. */
        alarm(request->invocation.timeout_usec / SEC(1));
        int r = request->log_place == LOGS_IN_FILES ? log_files_find_flood("", search.sender)
                                                    : journal_find_main_sender(search.sender);
        if (r <= 0)
                return r;
        _cleanup_close_ int fd = cgroup_open(fs, search.sender[0] == '/' ? search.sender : "/");
        if (fd >= 0 && search.sender[0] == '/')
                search.cgroup_id = cgroup_id_of(fd);
        else if (fd >= 0)
                cgroup_each_in_subtree(fd, "/", take_if_container, &search);
        reply->cgroup_id = search.cgroup_id;
        return r;
}

static int run_request(const HelperRequest *request, const Cgroupfs *fs, pid_t daemon_pid, int socket_fd,
                       HelperReply *reply) {
        switch (request->kind) {
        case HELPER_UNIT_VERB:
                return unit_run_verb(request, reply);
        case HELPER_ALERT:
                return desktop_notify(request, reply);
        case HELPER_HAS_WATCHDOG:
                return sd_booted() > 0 ? unit_has_watchdog(request, reply) : 0;
        case HELPER_ENABLE_IO:
                return enable_io(request, fs, daemon_pid, reply);
        case HELPER_FIND_LOG_SENDER:
                return find_log_sender(request, fs, reply);
        default:
                /* A command must not go on after its undo. An undo may finish. */
                return command_run(&request->invocation, request->kind == HELPER_COMMAND ? socket_fd : -EBADF,
                                   reply->detail, sizeof(reply->detail));
        }
}

typedef struct Children {
        unsigned count;
        pid_t journal_reader; /* 0: none of them is */
} Children;

/* Waits for one to end if there are too many. */
static void reap_children(Children *children) {
        for (pid_t pid; children->count > 0 &&
                        (pid = waitpid(-1, NULL, children->count < CHILDREN_MAX ? WNOHANG : 0)) > 0;) {
                children->count--;
                if (pid == children->journal_reader)
                        children->journal_reader = 0;
        }
}

/* Returns as fork() does, or -errno. Readers that hang on a disk must leave room for actions. */
static pid_t start_child(Children *children, HelperRequestKind kind) {
        bool reads_journal = kind == HELPER_FIND_LOG_SENDER;

        reap_children(children);
        if (reads_journal && (children->journal_reader != 0 || children->count >= CHILDREN_MAX / 2))
                return -EBUSY;
        pid_t pid = or_errno(fork());
        if (pid > 0)
                children->count++;
        if (pid > 0 && reads_journal)
                children->journal_reader = pid;
        return pid;
}

typedef struct Helper {
        int daemon_fd;
        pid_t daemon_pid;
        Cgroupfs fs;
        Children children;
        int questions_fd; /* to the child that takes them */
        uint64_t questions_until_usec;
} Helper;

static void answer(const Helper *helper, const HelperRequest *request) {
        HelperReply reply = { .kind = request->kind, .id = request->id };

        reply.result = run_request(request, &helper->fs, helper->daemon_pid, helper->daemon_fd, &reply);
        send(helper->daemon_fd, &reply, sizeof(reply), MSG_NOSIGNAL);
}

static int pass_to_new_child(Helper *helper, const HelperRequest *request) {
        pid_t pid = start_child(&helper->children, request->kind);

        if (pid != 0)
                return pid;
        answer(helper, request);
        _exit(EXIT_SUCCESS);
}

/* Other children may hold a copy of the socket. */
static void end_questions(Helper *helper) {
        if (helper->questions_fd >= 0)
                shutdown(helper->questions_fd, SHUT_WR);
        close_and_clear(&helper->questions_fd);
}

static int begin_questions(Helper *helper) {
        HelperRequest request;
        int fds[2];

        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
                return -errno;
        _cleanup_close_ int child_fd = fds[1];
        helper->questions_fd = fds[0];
        helper->questions_until_usec = clock_now_usec() + QUESTIONS_USEC;
        pid_t pid = start_child(&helper->children, HELPER_HAS_WATCHDOG);
        if (pid != 0)
                return pid;
        close(helper->questions_fd);
        while (recv(child_fd, &request, sizeof(request), 0) == sizeof(request))
                answer(helper, &request);
        _exit(EXIT_SUCCESS);
}

static int pass_question(Helper *helper, const HelperRequest *request) {
        int r = helper->questions_fd < 0 ? begin_questions(helper) : 0;

        return r < 0 ? r : helper_send(helper->questions_fd, request);
}

static bool await_request(Helper *helper, HelperRequest *ret) {
        struct pollfd request = { .fd = helper->daemon_fd, .events = POLLIN };
        int left_msec = (int)(less_by(helper->questions_until_usec, clock_now_usec()) / MSEC(1));

        if (left_msec == 0 || poll(&request, 1, left_msec) <= 0)
                end_questions(helper);
        return recv(helper->daemon_fd, ret, sizeof(*ret), 0) == sizeof(*ret);
}

void helper_serve(int fd) {
        Helper helper = { .daemon_fd = fd, .daemon_pid = getppid(), .questions_fd = -EBADF };
        HelperRequest request;

        if (cgroupfs_open(&helper.fs) < 0)
                return;
        realtime_drop_startup_pages();

        while (await_request(&helper, &request)) {
                HelperReply failure = { .kind = request.kind, .id = request.id };

                failure.result = request.kind == HELPER_HAS_WATCHDOG ? pass_question(&helper, &request)
                                                                     : pass_to_new_child(&helper, &request);
                if (failure.result >= 0)
                        continue;
                snprintf(failure.detail, sizeof(failure.detail), "no child process took it: %s",
                         error_text(failure.result));
                send(fd, &failure, sizeof(failure), MSG_NOSIGNAL);
        }
        end_questions(&helper);
        while (wait(NULL) > 0)
                continue;
}
