/* SPDX-License-Identifier: MIT */
#include "daemon/undo_process.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "actions/undo.h"
#include "common/base/log.h"
#include "daemon/realtime.h"
#include "systemd/journal.h"

typedef struct Watch {
        const Cgroupfs *fs;
        Ledger *ledger;
        int daemon_pidfd;
} Watch;

static int await_and_undo(void *userdata) {
        const Watch *watch = userdata;

        prctl(PR_SET_NAME, "reliefd-undo");
        /* A terminal's signals go to the whole group. */
        setsid();
        realtime_refuse_huge_pages();
        realtime_lock_memory();
        realtime_raise_own_priority();
        log_defer();

        /* Only once all of its threads have left, so that no write of theirs can follow the undo. */
        while (poll(&(struct pollfd){ .fd = watch->daemon_pidfd, .events = POLLIN }, 1, -1) != 1)
                continue;
        ledger_take_over(watch->ledger);
        undo_all(watch->fs, watch->ledger, UNDO_ALL_BUT_COMMANDS);
        ledger_close(watch->ledger);
        journal_send_deferred_lines(EXIT_SUCCESS);
        _exit(EXIT_SUCCESS);
}

int undo_process_start(const Cgroupfs *fs, Ledger *ledger) {
        static _Alignas(16) char stack[KIB(512)];
        Watch watch = { fs, ledger, or_errno(syscall(SYS_pidfd_open, getpid(), 0)) };
        int pidfd = -EBADF;

        if (watch.daemon_pidfd < 0)
                return watch.daemon_pidfd;
        /* With the descriptors shared, the daemon's death closes none, and so is quick. */
        return clone(await_and_undo, stack + sizeof(stack), CLONE_FILES | CLONE_PIDFD | SIGCHLD, &watch,
                     &pidfd) < 0
                       ? or_errno(-1)
                       : pidfd;
}
