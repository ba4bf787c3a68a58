/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/survey.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>

#include "common/base/cgroupfs.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "tools/reliefctl/output.h"

static const char *const file_names[FILE_COUNT] = {
        "proc/uptime",           "proc/stat",        "proc/meminfo",
        "proc/vmstat",           "proc/diskstats",   "proc/net/dev",
        "proc/net/softnet_stat", "proc/net/snmp",    "proc/net/netstat",
        "proc/pressure/memory",  "proc/pressure/io", "proc/pressure/cpu",
};

/* Parts of the names of kernel functions, in the order in which they are tried. The kernel leaves its own
 * locking functions out of a stack, so a blocked thread that shows none of these is taken to wait for a lock.
 */
static const struct {
        Activity activity;
        const char *marks[16];
} stack_marks[] = {
        { ACTIVITY_NETWORK_FS,
          { " rpc_", " nfs", " __nfs", "cifs", "smb2", "ceph", "fuse_", "request_wait_answer", "p9_" } },
        { ACTIVITY_MEMORY, { "reclaim", "shrink_", "try_to_free", "compact", "over_high", "oom", "swap" } },
        { ACTIVITY_DISK,
          { "io_schedule", "folio_wait", "folio_lock", "wait_on_", "lock_page", "lock_buffer", "blk", "bio_",
            "_dio", "direct_IO", "jbd2", "transaction", "balance_dirty", "rq_qos", "xlog" } },
};

static void *checked(void *pointer) {
        if (!pointer)
                err(EXIT_FAILURE, "Cannot survey the host");
        return pointer;
}

char *read_text(int dir_fd, const char *name) {
        int fd = openat(dir_fd, name, O_RDONLY | O_CLOEXEC);
        FILE *stream = fd < 0 ? NULL : checked(fdopen(fd, "r"));
        char *text = NULL;
        size_t size = 0;

        if (!stream || getdelim(&text, &size, '\0', stream) < 0) {
                free(text);
                text = checked(strdup(""));
        }
        if (stream)
                fclose(stream);
        return text;
}

void each_numbered(int dir_fd, const char *name, void (*visit)(int fd, const char *name, void *userdata),
                   void *userdata) {
        int fd = openat(dir_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (fd < 0)
                return;
        DIR *folder = checked(fdopendir(fd));
        for (const struct dirent *entry; (entry = readdir(folder));)
                if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
                        visit(fd, entry->d_name, userdata);
        closedir(folder);
}

static Activity blocked_activity(const char *stack) {
        for (size_t i = 0; i < ELEMENTSOF(stack_marks); i++)
                for (const char *const *mark = stack_marks[i].marks; *mark; mark++)
                        if (strstr(stack, *mark))
                                return stack_marks[i].activity;
        return ACTIVITY_LOCK;
}

static void count_thread(int dir_fd, const char *name, char state, SeenProcess *process) {
        char function[sizeof(process->blocked_in)], stack[2048];

        process->n_threads[ACTIVITY_RUNNING] += state == 'R';
        if (state != 'D')
                return;
        file_read(dir_fd, FORMAT("%s/wchan", name), function, sizeof(function));
        /* Only root may read it. */
        file_read(dir_fd, FORMAT("%s/stack", name), stack, sizeof(stack));
        /* A parent in vfork() is not kept waiting by the host. */
        if (strcmp(function, "kernel_clone") == 0)
                return;
        bool is_hidden = !stack[0] && (!function[0] || strcmp(function, "0") == 0);
        process->n_threads[is_hidden ? ACTIVITY_HIDDEN
                                     : blocked_activity(FORMAT(" %s %s", function, stack))]++;
        memcpy(process->blocked_in, function, sizeof(function));
}

static void take_thread(int tasks_fd, const char *name, void *userdata) {
        char text[1024];
        ProcessStat stat;

        if (file_read(tasks_fd, FORMAT("%s/stat", name), text, sizeof(text)) > 0 &&
            process_parse_stat(text, &stat) == 0)
                count_thread(tasks_fd, name, stat.state, userdata);
}

static void take_process(int proc_fd, const char *name, void *userdata) {
        uint64_t tick_usec = SEC(1) / sysconf(_SC_CLK_TCK);
        Survey *survey = userdata;
        char text[1024];
        ProcessStat stat;

        if (file_read(proc_fd, FORMAT("%s/stat", name), text, sizeof(text)) <= 0 ||
            process_parse_stat(text, &stat) < 0 || stat.process.pid == getpid())
                return;
        survey->processes =
                checked(reallocarray(survey->processes, survey->n_processes + 1, sizeof(SeenProcess)));
        SeenProcess *process = &survey->processes[survey->n_processes++];
        *process = (SeenProcess){
                .pid = stat.process.pid,
                .is_kernel_thread = stat.is_kernel_thread,
                .last_cpu = stat.last_cpu,
                .children_faults = stat.children_faults,
                .resident_bytes = stat.resident_pages * getpagesize(),
                .totals = { [TOTAL_CPU_USEC] = (stat.user_ticks + stat.system_ticks) * tick_usec,
                            [TOTAL_SYSTEM_USEC] = stat.system_ticks * tick_usec,
                            [TOTAL_MAJOR_FAULTS] = stat.major_faults },
        };
        memcpy(process->name, stat.process.name, sizeof(process->name));
        if (!stat.is_kernel_thread && file_read(proc_fd, FORMAT("%s/io", name), text, sizeof(text)) > 0) {
                process->totals[TOTAL_DISK_BYTES] =
                        text_number_after(text, "read_bytes:") + text_number_after(text, "write_bytes:");
                process->totals[TOTAL_IO_CALLS] =
                        text_number_after(text, "syscr:") + text_number_after(text, "syscw:");
        }
        if (stat.n_threads > 1)
                each_numbered(proc_fd, FORMAT("%s/task", name), take_thread, process);
        else
                count_thread(proc_fd, name, stat.state, process);
}

static void read_memory_totals(int dir_fd, SeenCgroup *cgroup) {
        char text[4096];

        if (file_read(dir_fd, "memory.stat", text, sizeof(text)) <= 0)
                return;
        cgroup->pinned_bytes = text_number_after(text, "anon ") + text_number_after(text, "shmem ");
        cgroup->totals[TOTAL_MAJOR_FAULTS] = text_number_after(text, "pgmajfault ");
        cgroup->totals[TOTAL_INTAKE_BYTES] = text_number_after(text, "anon ") +
                                             text_number_after(text, "file ") +
                                             text_number_after(text, "pgsteal ") * getpagesize();
        file_read(dir_fd, "memory.events.local", text, sizeof(text));
        cgroup->totals[TOTAL_LIMIT_HITS] = text_number_after(text, "high ") + text_number_after(text, "max ");
}

static int take_cgroup(int dir_fd, const char *path, void *userdata) {
        Survey *survey = userdata;
        char text[512];

        /* The host's root has no such file, and a container's is one more cgroup. */
        int is_populated = cgroup_read_event(dir_fd, "populated ");
        if (is_populated < 0)
                return 0;
        for (size_t i = survey->n_cgroups; is_populated && i-- > 0;) {
                if (path_is_within(path, survey->cgroups[i].path)) {
                        survey->cgroups[i].is_leaf = false;
                        break;
                }
        }
        survey->cgroups = checked(reallocarray(survey->cgroups, survey->n_cgroups + 1, sizeof(SeenCgroup)));
        SeenCgroup *cgroup = &survey->cgroups[survey->n_cgroups++];
        *cgroup = (SeenCgroup){ .path = checked(strdup(path)),
                                .io_stat = read_text(dir_fd, "io.stat"),
                                .is_leaf = is_populated };

        file_read(dir_fd, "cpu.stat", text, sizeof(text));
        cgroup->totals[TOTAL_CPU_USEC] = text_number_after(text, "usage_usec ");
        cgroup->totals[TOTAL_SYSTEM_USEC] = text_number_after(text, "system_usec ");
        cgroup->totals[TOTAL_PERIODS] = text_number_after(text, "nr_periods ");
        cgroup->totals[TOTAL_THROTTLED_PERIODS] = text_number_after(text, "nr_throttled ");
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
                file_read(dir_fd, FORMAT("%s.pressure", resource_names[resource]), text, sizeof(text));
                cgroup->totals[TOTAL_STALL_USEC + resource] = text_number_after(text, "total=");
        }
        read_memory_totals(dir_fd, cgroup);
        return 0;
}

static int by_pid(const void *a, const void *b) {
        return ((const SeenProcess *)a)->pid - ((const SeenProcess *)b)->pid;
}

static int by_path(const void *a, const void *b) {
        return strcmp(((const SeenCgroup *)a)->path, ((const SeenCgroup *)b)->path);
}

void survey_init(Survey *survey, int root_fd) {
        bool is_hybrid = faccessat(root_fd, "sys/fs/cgroup/cgroup.controllers", F_OK, 0) < 0;

        *survey =
                (Survey){ .root_fd = root_fd,
                          .cgroups_fd = openat(root_fd, is_hybrid ? "sys/fs/cgroup/unified" : "sys/fs/cgroup",
                                               O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
        for (HostFile file = 0; file < FILE_COUNT; file++)
                survey->files[file] = read_text(root_fd, file_names[file]);
        if (survey->cgroups_fd >= 0)
                cgroup_each_in_subtree(survey->cgroups_fd, "/", take_cgroup, survey);
        each_numbered(root_fd, "proc", take_process, survey);
        if (survey->cgroups)
                qsort(survey->cgroups, survey->n_cgroups, sizeof(SeenCgroup), by_path);
        if (survey->processes)
                qsort(survey->processes, survey->n_processes, sizeof(SeenProcess), by_pid);
}

void survey_deinit(Survey *survey) {
        for (HostFile file = 0; file < FILE_COUNT; file++)
                free(survey->files[file]);
        FOREACH_SEEN_CGROUP(cgroup, survey) {
                free(cgroup->path);
                free(cgroup->io_stat);
        }
        free(survey->cgroups);
        free(survey->processes);
        close_and_clear(&survey->cgroups_fd);
}

const SeenProcess *survey_find_process(const Survey *survey, pid_t pid) {
        return survey->processes ? bsearch(&(SeenProcess){ .pid = pid }, survey->processes,
                                           survey->n_processes, sizeof(SeenProcess), by_pid)
                                 : NULL;
}

const SeenCgroup *survey_find_cgroup(const Survey *survey, const char *path) {
        return survey->cgroups ? bsearch(&(SeenCgroup){ .path = (char *)path }, survey->cgroups,
                                         survey->n_cgroups, sizeof(SeenCgroup), by_path)
                               : NULL;
}
