#include "requests.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "clock.h"

static int send_file(const Request *request, const char *kind, int fd) {
        char piece[4096];
        ssize_t size;

        while ((size = read(fd, piece, sizeof(piece))) > 0)
                channel_send(kind, request->id, now_usec(), piece, (size_t)size);
        return size < 0 ? -errno : 0;
}

static int serve_read(const Request *request) {
        int fd = open(request->body, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
                return -errno;

        int r = send_file(request, "stdout", fd);
        close(fd);
        return r;
}

static int serve_write(const Request *request) {
        size_t path_size = strlen(request->body) + 1;
        size_t size = request->size - path_size;

        int fd = open(request->body, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
        if (fd < 0)
                return -errno;

        errno = ENOSPC; /* a short write sets none */
        int r = write(fd, request->body + path_size, size) == (ssize_t)size ? 0 : -errno;
        close(fd);
        return r;
}

/* The command gets neither our priority nor our protection from the OOM killer. */
static int spawn_shell(char *command, int stdout_fd, int stderr_fd, pid_t *ret_pid) {
        char *argv[] = { "sh", "-c", "echo 0 > /proc/self/oom_score_adj; eval \"$1\"", "sh", command, NULL };
        posix_spawn_file_actions_t actions;
        posix_spawnattr_t attributes;

        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, stderr_fd, STDERR_FILENO);
        posix_spawnattr_init(&attributes);
        posix_spawnattr_setschedpolicy(&attributes, SCHED_OTHER);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSCHEDULER);

        int error = posix_spawn(ret_pid, "/bin/sh", &actions, &attributes, argv, environ);
        posix_spawnattr_destroy(&attributes);
        posix_spawn_file_actions_destroy(&actions);
        return -error;
}

static int wait_for_exit(pid_t pid, uint64_t timeout_usec, int *ret_status) {
        struct pollfd exited = { .fd = pidfd_open(pid, 0), .events = POLLIN };
        int status, r = 0;

        if (exited.fd < 0)
                return -errno;
        if (poll(&exited, 1, (int)(timeout_usec / USEC_PER_MSEC)) <= 0) {
                kill(-pid, SIGKILL);
                r = -ETIMEDOUT;
        }
        close(exited.fd);

        if (waitpid(pid, &status, 0) < 0)
                return -errno;
        *ret_status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
        return r;
}

static int serve_run(Request *request, int *ret_status) {
        /* Files, not pipes: a child left in the background would hold a pipe open. */
        int stdout_fd = memfd_create("stdout", MFD_CLOEXEC);
        int stderr_fd = memfd_create("stderr", MFD_CLOEXEC);
        pid_t pid = 0;

        int r = spawn_shell(request->body, stdout_fd, stderr_fd, &pid);
        if (r == 0) {
                r = wait_for_exit(pid, request->timeout_usec, ret_status);
                lseek(stdout_fd, 0, SEEK_SET);
                lseek(stderr_fd, 0, SEEK_SET);
                send_file(request, "stdout", stdout_fd);
                send_file(request, "stderr", stderr_fd);
        }
        close(stdout_fd);
        close(stderr_fd);
        return r;
}

void *request_serve(void *userdata) {
        Request *request = userdata;
        int status = 0, r = -EOPNOTSUPP;
        char number[16];

        if (strcmp(request->kind, "run") == 0)
                r = serve_run(request, &status);
        else if (strcmp(request->kind, "read") == 0)
                r = serve_read(request);
        else if (strcmp(request->kind, "write") == 0)
                r = serve_write(request);
        else if (strcmp(request->kind, "ping") == 0)
                r = 0;

        int length = snprintf(number, sizeof(number), "%d", r < 0 ? -r : status);
        channel_send(r < 0 ? "error" : "done", request->id, now_usec(), number, (size_t)length);
        free(request);
        return NULL;
}
