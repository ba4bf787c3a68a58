/* SPDX-License-Identifier: MIT */

/* Runs the tracer, and adds up what it saw by process, by cgroup and for the host. */

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "bpf/probes.h"
#include "bpf/tracer.h"
#include "common/base/cgroupfs.h"
#include "common/base/clock.h"
#include "sense/names.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/output.h"
#include "tools/reliefctl/trace/print.h"

#define DEFAULT_USEC SEC(5)
#define TRACE_MAX_USEC MINUTES(60)

static const char *const memstall_kind_keys[MEMSTALL_KIND_COUNT] = { "refault", "swap-in", "direct-reclaim",
                                                                     "own-limit", "compaction" };

/* Objects used as maps, by a cgroup's id or a process's key. */
typedef struct Sums {
        json_t *paths;
        json_t *processes;
        json_t *cgroups;
        json_t *host;
} Sums;

static int note_path(int dir_fd, const char *path, void *userdata) {
        const char *id = FORMAT("%" PRIu64, cgroup_id_of(dir_fd));

        if (json_object_get(userdata, id))
                return 0;
        json_t *cgroup = json_pack("{so}", "cgroup", json_name(path));
        Names names = names_read_for_path(path);
        json_add_names(cgroup, &names);
        json_object_set_new(userdata, id, cgroup);
        return 0;
}

static void note_cgroups(json_t *paths) {
        Cgroupfs fs;

        if (cgroupfs_open(&fs) < 0)
                return;
        cgroup_each_in_subtree(fs.fd, "/", note_path, paths);
        close(fs.fd);
}

static json_t *member(json_t *object, const char *key) {
        if (!json_object_get(object, key))
                json_object_set_new(object, key, json_object());
        return json_object_get(object, key);
}

static void add_number(json_t *object, const char *key, uint64_t number) {
        json_object_set_new(object, key, json_integer(integer_at(object, key) + (json_int_t)number));
}

static void add_wait(json_t *sum, const struct trace_wait *wait) {
        json_t *histogram = json_array();

        add_number(sum, "usec", wait->usec);
        for (unsigned i = 0; i < LATENCY_BUCKETS; i++) {
                json_int_t before = json_integer_value(json_array_get(json_object_get(sum, "histogram"), i));

                add_number(sum, "count", wait->counts[i]);
                json_array_append_new(histogram, json_integer(before + (json_int_t)wait->counts[i]));
        }
        json_object_set_new(sum, "histogram", histogram);
}

static void add_process(json_t *sum, const struct trace_process *process) {
        add_number(sum, "cpu_usec", process->cpu_usec);
        for (unsigned wait = 0; wait < WAIT_COUNT; wait++) {
                add_number(sum, "wait_usec", process->waits[wait].usec);
                add_wait(member(sum, wait_keys[wait]), &process->waits[wait]);
        }
        for (unsigned kind = 0; kind < MEMSTALL_KIND_COUNT; kind++)
                add_number(member(member(sum, "memstall"), "usec_by_kind"), memstall_kind_keys[kind],
                           process->memstall_usec[kind]);
}

static void take_process(const struct trace_process_key *key, const struct trace_process *process,
                         void *userdata) {
        const Sums *sums = userdata;
        const char *id = FORMAT("%llu", key->cgroup_id);
        json_auto_t *cgroup = json_incref(json_object_get(sums->paths, id))
                                      ?: json_pack("{ss}", "cgroup", FORMAT("(cgroup %s, gone)", id));
        json_t *own = json_pack("{sI so s[]}", "pid", (json_int_t)key->pid, "name", json_name(process->name),
                                "files");

        json_object_set_new(sums->processes, FORMAT("%s %llu", id, key->pid), own);
        json_object_update(own, cgroup);
        json_object_update(member(sums->cgroups, id), cgroup);
        add_process(own, process);
        add_process(member(sums->cgroups, id), process);
        add_process(sums->host, process);
}

static void take_file(const struct trace_process_key *key, const char *path, const struct trace_file *file,
                      void *userdata) {
        const Sums *sums = userdata;
        json_t *use = json_pack("{so}", "path", json_name(path));

        for (unsigned access = 0; access < ACCESS_COUNT; access++) {
                add_number(use, access_keys[access], file->counts[access]);
                add_number(use, "accesses", file->counts[access]);
        }
        add_number(use, "read_bytes", file->bytes[ACCESS_READ]);
        add_number(use, "written_bytes", file->bytes[ACCESS_WRITE]);
        json_array_append_new(json_object_get(json_object_get(sums->processes,
                                                              FORMAT("%llu %llu", key->cgroup_id, key->pid)),
                                              "files"),
                              use);
}

static json_t *worst_first(json_t *map) {
        json_t *list = json_array(), *value;
        const char *key;

        json_object_foreach(map, key, value) {
                sort_by_number(json_object_get(value, "files"), "accesses");
                json_array_append(list, value);
        }
        sort_by_number(list, "wait_usec");
        return list;
}

/* An interrupt ends it early, with a report. Returns how long it was. */
static uint64_t wait_for(uint64_t usec) {
        uint64_t start_usec = clock_now_usec();
        sigset_t signals;

        sigemptyset(&signals);
        sigaddset(&signals, SIGINT);
        sigprocmask(SIG_BLOCK, &signals, NULL);
        sigtimedwait(&signals, NULL,
                     &(struct timespec){ (time_t)(usec / SEC(1)), (long)(usec % SEC(1) * 1000) });
        sigprocmask(SIG_UNBLOCK, &signals, NULL);
        return clock_now_usec() - start_usec;
}

int command_trace(const Options *options) {
        json_auto_t *paths = json_object(), *processes = json_object(), *cgroups = json_object();
        Sums sums = { paths, processes, cgroups, json_object() };
        uint64_t usec = options->for_usec ?: DEFAULT_USEC;
        char buffer[512];
        Text missing = TEXT_IN(buffer);
        Tracer *tracer;

        if (usec > TRACE_MAX_USEC)
                errx(EXIT_FAILURE, "A trace lasts at most an hour.");
        note_cgroups(paths);
        int r = tracer_start(&tracer, &missing);
        if (r < 0 && geteuid() != 0)
                errx(EXIT_FAILURE, "Only root may trace. Try it with sudo.");
        if (r < 0)
                errx(EXIT_FAILURE,
                     "Cannot load the eBPF hooks (%s). They need " BPF_NEEDS
                     ". \"reliefctl diagnose\" needs none of those.",
                     strerror(-r));
        if (isatty(STDERR_FILENO))
                fprintf(stderr, "Tracing for %s; Ctrl-C ends it sooner.\n", DURATION(usec));
        usec = wait_for(usec);
        TraceCost cost = tracer_stop(tracer);

        note_cgroups(paths);
        add_process(sums.host, &(struct trace_process){ 0 });
        tracer_each_process(tracer, take_process, &sums);
        tracer_each_file(tracer, take_file, &sums);
        json_t *overhead = json_pack("{sI sI so?}", "events", (json_int_t)cost.n_events, "dropped",
                                     (json_int_t)cost.n_dropped, "hooks_usec",
                                     cost.hooks_usec ? json_integer((json_int_t)cost.hooks_usec) : NULL);
        print_report(json_pack("{sI so ss so so so}", "duration_usec", (json_int_t)usec, "overhead", overhead,
                               "missing_hooks", buffer, "host", sums.host, "cgroups", worst_first(cgroups),
                               "processes", worst_first(processes)),
                     options->as_json, trace_print);
        fflush(stdout);
        tracer_free(tracer);
        return EXIT_SUCCESS;
}
