/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/diagnose/survey.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/process.h"
#include "tools/reliefctl/output.h"

static const char *const file_names[FILE_COUNT] = {
        "proc/uptime",           "proc/stat",     "proc/vmstat",      "proc/net/dev",
        "proc/net/softnet_stat", "proc/net/snmp", "proc/net/netstat",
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
                .parent_pid = stat.parent_pid,
                .is_zombie = stat.is_zombie,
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

static SeenCgroup seen_cgroup(const Frame *frame, Slot slot) {
        const Cgroup *cgroup = &frame->cgroups[slot];
        SeenCgroup seen = {
                .id = cgroup->id,
                .counted_usec = frame_counted_usec(frame, slot),
                .has_jumped = cgroup->has_jumped,
                .pinned_bytes = cgroup->memory.private_bytes + cgroup->memory.shared_bytes,
                .totals = { [TOTAL_CPU_USEC] = cgroup->counters[COUNTER_CPU_USEC],
                            [TOTAL_INTAKE_BYTES] = resident_bytes(&cgroup->memory) +
                                                   cgroup->counters[COUNTER_RECLAIMED_BYTES],
                            [TOTAL_LIMIT_HITS] = cgroup->counters[COUNTER_OWN_LIMIT_HITS] },
        };

        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                seen.totals[TOTAL_STALL_USEC + resource] =
                        cgroup->counters[stall_counter(resource, STALL_SOME)];
        memcpy(seen.disks, cgroup->disks, sizeof(seen.disks));
        return seen;
}

static void read_totals_that_sensor_lacks(int cgroups_fd, SeenCgroup *cgroup) {
        char text[4096];

        file_read(cgroups_fd, FORMAT(".%s/cpu.stat", cgroup->path), text, sizeof(text));
        cgroup->totals[TOTAL_SYSTEM_USEC] = text_number_after(text, "system_usec ");
        cgroup->totals[TOTAL_PERIODS] = text_number_after(text, "nr_periods ");
        cgroup->totals[TOTAL_THROTTLED_PERIODS] = text_number_after(text, "nr_throttled ");
        file_read(cgroups_fd, FORMAT(".%s/memory.stat", cgroup->path), text, sizeof(text));
        cgroup->totals[TOTAL_MAJOR_FAULTS] = text_number_after(text, "pgmajfault ");
}

static bool is_populated_leaf(const Tree *tree, Slot slot) {
        FOREACH_CHILD(child, tree, slot)
                if (tree->cgroups[child].populated)
                        return false;
        return tree->cgroups[slot].populated;
}

static int by_pid(const void *a, const void *b) {
        return ((const SeenProcess *)a)->pid - ((const SeenProcess *)b)->pid;
}

static int by_path(const void *a, const void *b) {
        return strcmp(((const SeenCgroup *)a)->path, ((const SeenCgroup *)b)->path);
}

static void take_cgroups(Survey *survey, const Sensor *sensor) {
        const Tree *tree = &sensor->tree;

        survey->root = seen_cgroup(&sensor->frame, SLOT_ROOT);
        survey->cgroups = checked(calloc(tree->n_slots, sizeof(SeenCgroup)));
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots) {
                if (slot == SLOT_ROOT && survey->sees_whole_host)
                        continue;
                SeenCgroup *cgroup = &survey->cgroups[survey->n_cgroups++];

                *cgroup = seen_cgroup(&sensor->frame, slot);
                cgroup->path = checked(strdup(tree->cgroups[slot].path));
                cgroup->is_leaf = is_populated_leaf(tree, slot);
                read_totals_that_sensor_lacks(survey->cgroups_fd, cgroup);
        }
        qsort(survey->cgroups, survey->n_cgroups, sizeof(SeenCgroup), by_path);
}

static void take_frame(Survey *survey, Sensor *sensor) {
        Tree *tree = &sensor->tree;

        sensor_catch_up(sensor);
        FOREACH_CGROUP(slot, tree->cgroups, tree->n_slots)
                sensor_attend(sensor, slot);
        const Frame *frame = sensor_sample(sensor, SAMPLE_FULL, NULL);

        survey->frame_usec = frame->now_usec;
        survey->sees_whole_host = sensor_sees_whole_host(sensor);
        survey->memory_is_containers = sensor->headroom.is_containers;
        survey->has_pressure = sensor->host_files.pressure[RESOURCE_CPU].is_open;
        survey->host = frame->host;
        survey->disk_details = checked(calloc(frame->host.n_disks + 1, sizeof(DiskDetail)));
        memcpy(survey->disk_details, sensor->diskstats.details, frame->host.n_disks * sizeof(DiskDetail));
        take_cgroups(survey, sensor);
}

static void take_files(Survey *survey) {
        survey->files_usec = clock_now_usec();
        for (HostFile file = 0; file < FILE_COUNT; file++)
                survey->files[file] = read_text(survey->root_fd, file_names[file]);
}

static void take_processes(Survey *survey) {
        survey->processes_usec = clock_now_usec();
        each_numbered(survey->root_fd, "proc", take_process, survey);
        if (survey->processes)
                qsort(survey->processes, survey->n_processes, sizeof(SeenProcess), by_pid);
}

void survey_init_first(Survey *survey, Sensor *sensor) {
        *survey = (Survey){ .root_fd = sensor->root_fd, .cgroups_fd = sensor->tree.fs->fd };
        take_processes(survey);
        take_frame(survey, sensor);
        /* The walk of a large tree causes pressure of its own, so the host's is counted from its end. */
        survey->root = seen_cgroup(sensor_sample(sensor, SAMPLE_FULL, NULL), SLOT_ROOT);
        take_files(survey);
}

void survey_init_second(Survey *survey, Sensor *sensor) {
        *survey = (Survey){ .root_fd = sensor->root_fd, .cgroups_fd = sensor->tree.fs->fd };
        take_files(survey);
        take_frame(survey, sensor);
        take_processes(survey);
}

void survey_deinit(Survey *survey) {
        for (HostFile file = 0; file < FILE_COUNT; file++)
                free(survey->files[file]);
        FOREACH_SEEN_CGROUP(cgroup, survey)
                free(cgroup->path);
        free(survey->cgroups);
        free(survey->disk_details);
        free(survey->processes);
}

const SeenProcess *survey_find_process(const Survey *survey, pid_t pid) {
        return survey->processes ? bsearch(&(SeenProcess){ .pid = pid }, survey->processes,
                                           survey->n_processes, sizeof(SeenProcess), by_pid)
                                 : NULL;
}

const SeenCgroup *survey_find_cgroup(const Survey *survey, const char *path) {
        return bsearch(&(SeenCgroup){ .path = (char *)path }, survey->cgroups, survey->n_cgroups,
                       sizeof(SeenCgroup), by_path);
}
