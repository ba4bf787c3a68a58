/* SPDX-License-Identifier: MIT */
#include "tools/reliefctl/trace/print.h"

#include <string.h>

#include "tools/reliefctl/output.h"

#define ROWS_MAX 8
#define PROCESSES_PER_CGROUP 3 /* so that one pool of workers does not fill the table */
#define BAR_COLUMNS 12

const char *const wait_keys[WAIT_COUNT] = { "memstall", "iowait", "run_queue" };
const char *const access_keys[ACCESS_COUNT] = { "reads", "writes", "faults" };

#define WAIT_CELL(sum, wait) wait_cell(json_object_get(sum, wait_keys[wait]), (char[48]){ 0 })

static const char *wait_cell(const json_t *wait, char buffer[48]) {
        return integer_at(wait, "count") == 0
                       ? "-"
                       : formatted(buffer, 48, "%s/%lld", DURATION(integer_at(wait, "usec")),
                                   integer_at(wait, "count"));
}

static void print_waits(const char *title, const json_t *sums, bool are_processes) {
        Table *table = table_new(
                CELLS(">MEMORY", ">I/O", ">RUN QUEUE", ">RAN", are_processes ? "~PROCESS" : "~CGROUP"));
        json_auto_t *shown = json_object();
        const json_t *sum;
        size_t i, n_rows = 0;

        json_array_foreach(sums, i, sum) {
                const char *cgroup = string_at(sum, "cgroup");

                if (n_rows == ROWS_MAX || integer_at(shown, cgroup) == PROCESSES_PER_CGROUP ||
                    (i > 0 && integer_at(sum, "wait_usec") < (json_int_t)MSEC(1)))
                        continue;
                json_object_set_new(shown, cgroup, json_integer(integer_at(shown, cgroup) + 1));
                n_rows++;
                table_add(table, CELLS(WAIT_CELL(sum, WAIT_MEMSTALL), WAIT_CELL(sum, WAIT_IOWAIT),
                                       WAIT_CELL(sum, WAIT_RUN_QUEUE), DURATION(integer_at(sum, "cpu_usec")),
                                       are_processes ? FORMAT("%s (%lld)", string_at(sum, "name"),
                                                              integer_at(sum, "pid"))
                                                     : NAME_IN(sum, short_name(cgroup))));
        }
        print_heading(i > n_rows ? FORMAT("%s: the worst %zu of %zu", title, n_rows, i) : title);
        table_print(table, 2);
}

static void print_kinds(const json_t *cgroups) {
        const char *title = "Kinds of memory stall", *kind;
        json_t *cgroup, *usec;
        size_t i;

        json_array_foreach(cgroups, i, cgroup) {
                const json_t *memstall = json_object_get(cgroup, "memstall");
                char buffer[256];
                Text kinds = TEXT_IN(buffer);

                json_object_foreach(json_object_get(memstall, "usec_by_kind"), kind, usec)
                        if (json_integer_value(usec) >= (json_int_t)MSEC(1))
                                text_add(&kinds, "%s %s %s", kinds.length > 0 ? "," : "", kind,
                                         DURATION(json_integer_value(usec)));
                if (kinds.length == 0 || i >= ROWS_MAX)
                        continue;
                if (title)
                        print_heading(title);
                title = NULL;
                print_wrapped("  ", FORMAT("%s:%s", NAME_IN(cgroup, short_name(string_at(cgroup, "cgroup"))),
                                           buffer));
        }
}

static void print_histogram(const json_t *host) {
        static const char *const labels[LATENCY_BUCKETS] = { "< 10 us",  "< 100 us", "< 1 ms", "< 10 ms",
                                                             "< 100 ms", "< 1 s",    "longer" };
        Table *table = table_new(CELLS(">LENGTH", ">MEMORY", " ", ">I/O", " ", ">RUN QUEUE", " "));

        for (unsigned bucket = 0; bucket < LATENCY_BUCKETS; bucket++) {
                char counts[WAIT_COUNT][24], bars[WAIT_COUNT][BAR_COLUMNS + 1] = { 0 };

                for (unsigned wait = 0; wait < WAIT_COUNT; wait++) {
                        const json_t *sum = json_object_get(host, wait_keys[wait]);
                        json_int_t count =
                                json_integer_value(json_array_get(json_object_get(sum, "histogram"), bucket));

                        snprintf(counts[wait], sizeof(counts[wait]), "%lld", count);
                        memset(bars[wait], '#', count * BAR_COLUMNS / (integer_at(sum, "count") ?: 1));
                }
                table_add(table,
                          CELLS(labels[bucket], counts[0], bars[0], counts[1], bars[1], counts[2], bars[2]));
        }
        print_heading("Waits by length");
        table_print(table, 2);
}

/* Processes of one name that use one file share a line. */
static json_t *merge_files(const json_t *processes) {
        json_auto_t *by_key = json_object();
        json_t *lines = json_array(), *process, *file, *figure;
        const char *name;
        size_t i, j;

        json_array_foreach(processes, i, process) {
                json_array_foreach(json_object_get(process, "files"), j, file) {
                        const char *key =
                                FORMAT("%s\n%s", string_at(process, "name"), string_at(file, "path"));
                        json_t *line = json_object_get(by_key, key);

                        if (!line) {
                                line = json_pack("{sO ss}", "process", process, "path",
                                                 string_at(file, "path"));
                                json_object_set(by_key, key, line);
                                json_array_append_new(lines, line);
                        }
                        json_object_set_new(line, "processes",
                                            json_integer(integer_at(line, "processes") + 1));
                        json_object_foreach(file, name, figure) {
                                if (!json_is_integer(figure))
                                        continue;
                                json_object_set_new(
                                        line, name,
                                        json_integer(integer_at(line, name) + integer_at(file, name)));
                        }
                }
        }
        sort_by_number(lines, "accesses");
        return lines;
}

#define CALLS_CELL(line, calls, bytes)                                                                       \
        (integer_at(line, calls) == 0                                                                        \
                 ? "-"                                                                                       \
                 : FORMAT("%s/%lld", BYTES(integer_at(line, bytes)), integer_at(line, calls)))

static void print_files(const json_t *processes) {
        Table *table = table_new(CELLS(">READ", ">WRITTEN", ">FAULTS", "PROCESS", "~FILE"));
        json_auto_t *lines = merge_files(processes);
        size_t count = json_array_size(lines);

        for (size_t i = 0; i < count && i < ROWS_MAX; i++) {
                const json_t *line = json_array_get(lines, i), *process = json_object_get(line, "process");

                table_add(table, CELLS(CALLS_CELL(line, "reads", "read_bytes"),
                                       CALLS_CELL(line, "writes", "written_bytes"),
                                       FORMAT("%lld", integer_at(line, "faults")),
                                       integer_at(line, "processes") > 1
                                               ? FORMAT("%.20s x%lld", string_at(process, "name"),
                                                        integer_at(line, "processes"))
                                               : FORMAT("%.20s (%lld)", string_at(process, "name"),
                                                        integer_at(process, "pid")),
                                       string_at(line, "path")));
        }
        print_heading(count == 0 ? "No file was used"
                      : count > ROWS_MAX
                              ? FORMAT("Files, in bytes and calls: the busiest %d of %zu", ROWS_MAX, count)
                              : "Files, in bytes and calls");
        table_print(table, 2);
}

void trace_print(const json_t *report) {
        const json_t *overhead = json_object_get(report, "overhead");

        print_wrapped("",
                      FORMAT("Traced for %s. Each wait is its total time, added over tasks, and its count.",
                             DURATION(integer_at(report, "duration_usec"))));
        print_waits("Waits by cgroup", json_object_get(report, "cgroups"), false);
        print_waits("Waits by process", json_object_get(report, "processes"), true);
        print_kinds(json_object_get(report, "cgroups"));
        print_histogram(json_object_get(report, "host"));
        print_files(json_object_get(report, "processes"));

        putchar('\n');
        print_wrapped(
                "", integer_at(overhead, "hooks_usec") > 0
                            ? FORMAT("The hooks took %.1f%% of one CPU for %lld events, and dropped %lld.",
                                     100 * real_at(overhead, "hooks_usec") / real_at(report, "duration_usec"),
                                     integer_at(overhead, "events"), integer_at(overhead, "dropped"))
                            : FORMAT("The hooks dropped %lld events. Timing them needs CAP_SYS_ADMIN.",
                                     integer_at(overhead, "dropped")));
        if (string_at(report, "missing_hooks")[0])
                print_wrapped("", FORMAT("This kernel has no hook for %s, so what they show is missing.",
                                         string_at(report, "missing_hooks")));
}
