/* SPDX-License-Identifier: MIT */
#include "common/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/base/cgroupfs.h"
#include "common/base/cleanup.h"
#include "common/base/file.h"

#define PF_KTHREAD 0x00200000

typedef struct ProcPath {
        char text[48];
} ProcPath;

static ProcPath proc_path(pid_t pid, const char *name) {
        ProcPath path;

        snprintf(path.text, sizeof(path.text), "/proc/%d/%s", pid, name);
        return path;
}

static int read_proc(pid_t pid, const char *name, char *buffer, size_t size) {
        ProcPath path = proc_path(pid, name);

        return file_read(AT_FDCWD, path.text, buffer, size);
}

int process_parse_stat(const char *text, ProcessStat *ret) {
        /* The name may hold spaces and brackets of its own. */
        const char *name = strchr(text, '('), *end = strrchr(text, ')');
        if (!name || !end || end < name)
                return -ESRCH;
        const char *state = text_skip_words(end, 1);

        *ret = (ProcessStat){
                .process = { .pid = (pid_t)text_number(text),
                             .start_ticks = text_number(text_skip_words(state, 19)) },
                .parent_pid = (pid_t)text_number(text_skip_words(state, 1)),
                .is_kernel_thread = text_number(text_skip_words(state, 6)) & PF_KTHREAD,
                .state = *state,
                .last_cpu = text_number(text_skip_words(state, 36)),
                .children_faults = text_number(text_skip_words(state, 8)),
                .major_faults = text_number(text_skip_words(state, 9)),
                .user_ticks = text_number(text_skip_words(state, 11)),
                .system_ticks = text_number(text_skip_words(state, 12)),
                .n_threads = text_number(text_skip_words(state, 17)),
                .resident_pages = text_number(text_skip_words(state, 21)),
        };
        ret->is_zombie = ret->state == 'Z' && ret->n_threads <= 1;
        snprintf(ret->process.name, sizeof(ret->process.name), "%.*s", (int)(end - name - 1), name + 1);
        return 0;
}

int process_read_stat(pid_t pid, ProcessStat *ret) {
        char text[1024];
        int r = read_proc(pid, "stat", text, sizeof(text));

        return r < 0 ? r : process_parse_stat(text, ret);
}

/* Line by line, since a list of groups of any length comes first. Returns 1 after the last figure. */
static int take_memory_line(const char *line, void *userdata) {
        Memory *memory = userdata;

        if (strncmp(line, "Rss", 3) == 0) {
                memory->private_bytes += KIB(text_number_after(line, "RssAnon:"));
                memory->shared_bytes += KIB(text_number_after(line, "RssShmem:"));
                memory->cache_bytes += KIB(text_number_after(line, "RssFile:"));
        } else if (strncmp(line, "VmSwap:", 7) == 0) {
                memory->swap_bytes = KIB(text_number_after(line, "VmSwap:"));
                return 1;
        }
        return 0;
}

static int take_threads_memory(int tasks_fd, const char *tid, void *userdata) {
        char path[32];

        snprintf(path, sizeof(path), "%s/status", tid);
        return file_each_line(tasks_fd, path, take_memory_line, userdata) > 0;
}

int process_read_memory(pid_t pid, Memory *ret) {
        ProcPath status = proc_path(pid, "status");

        *ret = (Memory){ 0 };
        int r = file_each_line(AT_FDCWD, status.text, take_memory_line, ret);
        if (r != 0)
                return r < 0 ? r : 0;

        /* A main thread that has exited shows no memory, though the other threads go on using it. */
        ProcPath tasks = proc_path(pid, "task");
        _cleanup_close_ int fd = open(tasks.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
                cgroup_each_child(fd, take_threads_memory, ret);
        return 0;
}

int process_read_disk_use(pid_t pid, DiskUse *ret) {
        char text[512];
        int r = read_proc(pid, "io", text, sizeof(text));

        if (r < 0)
                return r;
        *ret = (DiskUse){
                .device = DEVICE_UNKNOWN,
                .bytes = text_number_after(text, "read_bytes:") + text_number_after(text, "write_bytes:"),
        };
        return 0;
}

int process_read_oom_score_adj(pid_t pid, int *ret) {
        char text[16];
        int r = read_proc(pid, "oom_score_adj", text, sizeof(text));

        if (r < 0)
                return r;
        *ret = (int)strtol(text, NULL, 10);
        return 0;
}

static int take_pending_signals(const char *line, void *userdata) {
        if (strncmp(line, "ShdPnd:", strlen("ShdPnd:")) != 0)
                return 0;
        *(uint64_t *)userdata = strtoull(line + strlen("ShdPnd:"), NULL, 16);
        return 1;
}

uint64_t process_pending_signals(pid_t pid) {
        ProcPath path = proc_path(pid, "status");
        uint64_t signals = 0;

        file_each_line(AT_FDCWD, path.text, take_pending_signals, &signals);
        return signals;
}

static int copy_unified_path(const char *line, void *userdata) {
        if (strncmp(line, "0::", 3) != 0)
                return 0;
        snprintf(userdata, CGROUP_PATH_MAX, "%s", line + 3);
        return 1;
}

int process_read_cgroup(pid_t pid, char ret[CGROUP_PATH_MAX]) {
        ProcPath path = proc_path(pid, "cgroup");
        int r = file_each_line(AT_FDCWD, path.text, copy_unified_path, ret);

        return r > 0 ? 0 : r < 0 ? r : -ENODATA;
}

int process_open(const Process *process) {
        _cleanup_close_ int pidfd = or_errno(syscall(SYS_pidfd_open, process->pid, 0));
        ProcessStat stat;

        if (pidfd < 0)
                return pidfd;
        int r = process_read_stat(process->pid, &stat);
        if (r < 0)
                return r == -ENOENT ? -ESRCH : r;
        return stat.process.start_ticks == process->start_ticks ? take_fd(&pidfd) : -ESRCH;
}

int process_signal(int pidfd, int signal) {
        return or_errno(syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0));
}

bool process_has_exited(int pidfd) {
        return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0;
}

int process_release_memory(int pidfd) {
        return or_errno(syscall(SYS_process_mrelease, pidfd, 0));
}
