/* SPDX-License-Identifier: MIT */
#include "bpf/tracer.h"

#include <bpf/bpf.h>
#include <string.h>

#include "bpf/hooks.h"
#include "common/base/clock.h"
#include "trace.skel.h"

struct Tracer {
        struct trace *skeleton;
        int statistics_fd;
        TraceCost before; /* the hooks run, and do nothing, while the others are attached */
};

static int load(Tracer *tracer, HookKind kind, Text *missing) {
        trace__destroy(tracer->skeleton);
        tracer->skeleton = trace__open();
        if (!tracer->skeleton)
                return or_errno(-1);
        return hooks_choose(tracer->skeleton->obj, kind, missing) ?: trace__load(tracer->skeleton) ?: trace__attach(tracer->skeleton);
}

static TraceCost cost_so_far(const Tracer *tracer) {
        struct bpf_program *program;
        TraceCost cost = { 0 };

        bpf_object__for_each_program(program, tracer->skeleton->obj) {
                struct bpf_prog_info info = { 0 };

                bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &(__u32){ sizeof(info) });
                cost.n_events += info.run_cnt;
                cost.n_dropped += info.recursion_misses;
                cost.hooks_usec += info.run_time_ns / 1000;
        }
        return cost;
}

int tracer_start(Tracer **ret, Text *missing) {
        Tracer *tracer = calloc(1, sizeof(*tracer));

        if (!tracer)
                return -ENOMEM;
        if (!getenv("RELIEFD_DEBUG_BPF"))
                libbpf_set_print(NULL);
        tracer->statistics_fd = bpf_enable_stats(BPF_STATS_RUN_TIME);
        int r = load(tracer, HOOKS_FENTRY, missing);
        if (r < 0)
                r = load(tracer, HOOKS_KPROBE, missing);
        if (r < 0) {
                tracer_free(tracer);
                return r;
        }
        tracer->before = cost_so_far(tracer);
        bpf_map_update_elem(bpf_map__fd(tracer->skeleton->maps.control), &(__u32){ 0 },
                            &(struct trace_control){ .is_on = 1 }, BPF_ANY);
        *ret = tracer;
        return 0;
}

static void count_open_stalls(const Tracer *tracer, uint64_t now_usec) {
        int tasks_fd = bpf_map__fd(tracer->skeleton->maps.tasks),
            processes_fd = bpf_map__fd(tracer->skeleton->maps.processes);

        for (__u32 tid = 0; bpf_map_get_next_key(tasks_fd, &tid, &tid) == 0;) {
                struct trace_process process;
                struct trace_task task;

                if (bpf_map_lookup_elem(tasks_fd, &tid, &task) < 0 ||
                    bpf_map_lookup_elem(processes_fd, &task.process, &process) < 0)
                        continue;
                for (int wait = 0; wait < WAIT_RUN_QUEUE; wait++)
                        if (task.since_usec[wait] != 0)
                                trace_add_wait(&process, &task, wait,
                                               less_by(now_usec, task.since_usec[wait]));
                bpf_map_update_elem(processes_fd, &task.process, &process, BPF_EXIST);
        }
}

TraceCost tracer_stop(Tracer *tracer) {
        struct trace_control control = { 0 };

        bpf_map_lookup_elem(bpf_map__fd(tracer->skeleton->maps.control), &(__u32){ 0 }, &control);
        bpf_map_update_elem(bpf_map__fd(tracer->skeleton->maps.control), &(__u32){ 0 },
                            &(struct trace_control){ 0 }, BPF_ANY);
        uint64_t now_usec = clock_now_usec();
        TraceCost after = cost_so_far(tracer);

        count_open_stalls(tracer, now_usec);
        return (TraceCost){ after.n_events - tracer->before.n_events,
                            after.n_dropped - tracer->before.n_dropped + control.n_dropped,
                            after.hooks_usec - tracer->before.hooks_usec };
}

void tracer_free(Tracer *tracer) {
        trace__destroy(tracer->skeleton);
        close_and_clear(&tracer->statistics_fd);
        free(tracer);
}

void tracer_each_process(const Tracer *tracer, TraceProcessVisitor visit, void *userdata) {
        int fd = bpf_map__fd(tracer->skeleton->maps.processes);
        struct trace_process process;

        for (struct trace_process_key key = { 0 }; bpf_map_get_next_key(fd, &key, &key) == 0;) {
                if (bpf_map_lookup_elem(fd, &key, &process) < 0)
                        continue;
                process.name[sizeof(process.name) - 1] = '\0';
                visit(&key, &process, userdata);
        }
}

static void spell_path(Text *text, const struct trace_path *path) {
        if (!path->is_whole)
                text_add(text, "...");
        for (size_t end = min_u64(path->length, sizeof(path->names)); end > 0;) {
                const char *before = memrchr(path->names, '\0', end - 1),
                           *name = before ? before + 1 : path->names;

                text_add(text, "/%s", name);
                end = name - path->names;
        }
}

void tracer_each_file(const Tracer *tracer, TraceFileVisitor visit, void *userdata) {
        int files_fd = bpf_map__fd(tracer->skeleton->maps.files),
            paths_fd = bpf_map__fd(tracer->skeleton->maps.paths);

        for (struct trace_file_key key = { 0 }; bpf_map_get_next_key(files_fd, &key, &key) == 0;) {
                char buffer[sizeof(struct trace_path) + 8];
                Text text = TEXT_IN(buffer);
                struct trace_path path;
                struct trace_file file;

                if (bpf_map_lookup_elem(paths_fd, &key.inode, &path) == 0)
                        spell_path(&text, &path);
                else
                        text_add(&text, "... (inode %llu on %llu:%llu)", key.inode.number,
                                 key.inode.device >> 20, key.inode.device & 0xfffff);
                if (bpf_map_lookup_elem(files_fd, &key, &file) == 0)
                        visit(&key.process, buffer, &file, userdata);
        }
}
