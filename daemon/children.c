/* SPDX-License-Identifier: MIT */
#include "daemon/children.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/base/capability.h"
#include "common/base/log.h"
#include "daemon/helper.h"
#include "daemon/realtime.h"
#include "daemon/undo_process.h"
#include "sense/trigger_poller.h"

#define SOCKET_FD (STDERR_FILENO + 1)

static void poll_triggers(int socket_fd) {
        struct rlimit files;

        /* It has two for each trigger. */
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
        realtime_lock_memory();
        realtime_raise_own_priority();
        trigger_poller_serve(socket_fd);
}

/* Returns the daemon's end of the socket. The child keeps no other descriptor, so not the ledger's lock. */
static int start_with_socket(const char *name, void (*serve)(int socket_fd), pid_t *ret_pid) {
        int fds[2];

        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
                return or_errno(-1);
        _cleanup_close_ int own_fd = fds[0], child_fd = fds[1];
        pid_t pid = *ret_pid = or_errno(fork());

        if (pid != 0)
                return pid < 0 ? pid : take_fd(&own_fd);
        dup3(child_fd, SOCKET_FD, O_CLOEXEC);
        close_range(SOCKET_FD + 1, ~0U, 0);
        prctl(PR_SET_NAME, name);
        capability_drop(CAP_SYS_ADMIN);
        serve(SOCKET_FD);
        _exit(EXIT_SUCCESS);
}

int children_start(Children *ret, const Cgroupfs *fs, Ledger *ledger) {
        int r = ret->helper_fd = start_with_socket("reliefd-helper", helper_serve, &(pid_t){ 0 });

        if (r >= 0)
                r = ret->poller_fd = start_with_socket("reliefd-poller", poll_triggers, &ret->poller_pid);
        if (r >= 0)
                r = ret->undo_pidfd = undo_process_start(fs, ledger, ret->helper_fd, ret->poller_pid);
        return r < 0 ? log_error(r, "Cannot start a process") : 0;
}
