/* SPDX-License-Identifier: MIT */
#include "daemon/undo_process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "actions/undo.h"
#include "common/base/capability.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "daemon/realtime.h"
#include "systemd/journal.h"

typedef struct Watch {
        const Cgroupfs *fs;
        Ledger *ledger;
        int helper_fd;
        pid_t poller_pid;
        int poller_pidfd;
        int daemon_pidfd;
} Watch;

/* The poller takes seconds to exit, in which systemd would warn of a left-over process. */
static void move_to_root_cgroup(const Cgroupfs *fs, pid_t pid) {
        char text[16];

        snprintf(text, sizeof(text), "%d", pid);
        file_write(fs->fd, "cgroup.procs", text);
}

static bool has_exited(int pidfd, int timeout_msec) {
        return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, timeout_msec) == 1;
}

static int await_and_undo(void *userdata) {
        const Watch *watch = userdata;

        prctl(PR_SET_NAME, "reliefd-undo");
        capability_drop(CAP_SYS_ADMIN);
        /* A terminal's signals go to the whole group. */
        setsid();
        realtime_refuse_huge_pages();
        realtime_lock_memory();
        realtime_raise_own_priority();
        log_defer();

        /* Only once all of its threads have left, so that no write of theirs can follow the undo. */
        while (!has_exited(watch->daemon_pidfd, -1))
                continue;
        /* This ends the commands that are under way, before their undo. */
        shutdown(watch->helper_fd, SHUT_RDWR);
        ledger_take_over(watch->ledger);
        undo_all(watch->fs, watch->ledger, UNDO_ALL_BUT_COMMANDS);
        if (!has_exited(watch->poller_pidfd, 0))
                move_to_root_cgroup(watch->fs, watch->poller_pid);
        ledger_close(watch->ledger);
        journal_send_deferred_lines(EXIT_SUCCESS);
        _exit(EXIT_SUCCESS);
}

int undo_process_start(const Cgroupfs *fs, Ledger *ledger, int helper_fd, pid_t poller_pid) {
        static _Alignas(16) char stack[KIB(512)];
        Watch watch = { fs,
                        ledger,
                        helper_fd,
                        poller_pid,
                        (int)syscall(SYS_pidfd_open, poller_pid, 0),
                        or_errno(syscall(SYS_pidfd_open, getpid(), 0)) };
        int pidfd = -EBADF;

        if (watch.daemon_pidfd < 0)
                return watch.daemon_pidfd;
        return clone(await_and_undo, stack + sizeof(stack), CLONE_FILES | CLONE_PIDFD | SIGCHLD, &watch,
                     &pidfd) < 0
                       ? or_errno(-1)
                       : pidfd;
}
