/* SPDX-License-Identifier: MIT */
#include "tools/gateway/exposition.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/model/prevention.h"
#include "common/protocol/json.h"

/* The places in a metrics snapshot's row. */
enum {
        ROW_CGROUP,
        ROW_POD,
        ROW_CONTAINER,
        ROW_STALLS_USEC,
        ROW_CPU_USEC,
        ROW_MEMORY_BYTES,
        ROW_DISK_BYTES,
        ROW_BLAMED_FOR,
        ROW_IS_WATCHED,
        ROW_WORKING_SET_BYTES,
        ROW_GIVEN_BACK_BYTES,
};

static void declare(FILE *out, const char *name, const char *help) {
        bool is_counter = strcmp(strrchr(name, '_'), "_total") == 0;

        fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, is_counter ? "counter" : "gauge");
}

/* reliefd has made the value printable ASCII. */
static void put_label(FILE *out, const char *lead, const char *value, size_t length) {
        fprintf(out, "%s=\"", lead);
        for (const char *end = value + length; value < end;) {
                size_t plain = min_u64(strcspn(value, "\\\""), end - value);

                fwrite(value, 1, plain, out);
                value += plain;
                if (value < end)
                        fprintf(out, "\\%c", *value++);
        }
        fputc('"', out);
}

static const char *text_in_row(const json_t *row, size_t place) {
        return json_string_value(json_array_get(row, place)) ?: "";
}

static json_int_t number_in(const json_t *array, size_t place) {
        return json_integer_value(json_array_get(array, place));
}

/* Leaves the braces open. */
static void begin_series(FILE *out, const char *name, const json_t *row) {
        const char *cgroup = text_in_row(row, ROW_CGROUP), *pod = text_in_row(row, ROW_POD),
                   *container = text_in_row(row, ROW_CONTAINER), *slash = strchr(pod, '/');

        fputs(name, out);
        put_label(out, "{cgroup", cgroup, strlen(cgroup));
        if (slash) {
                put_label(out, ",namespace", pod, slash - pod);
                put_label(out, ",pod", slash + 1, strlen(slash + 1));
        }
        if (container[0])
                put_label(out, ",container", container, strlen(container));
}

static void put_seconds(FILE *out, json_int_t usec) {
        fprintf(out, " %lld.%06lld\n", usec / 1000000, usec % 1000000);
}

static void write_stalls(FILE *out, const json_t *rows) {
        const json_t *row;
        size_t i;

        declare(out, "relief_stall_seconds_total",
                "Time in which some, or all, of a workload's tasks waited for a resource.");
        json_array_foreach(rows, i, row) {
                for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
                        for (StallKind kind = 0; kind < STALL_KIND_COUNT; kind++) {
                                begin_series(out, "relief_stall_seconds_total", row);
                                fprintf(out, ",resource=\"%s\",kind=\"%s\"}", resource_names[resource],
                                        stall_kind_names[kind]);
                                put_seconds(out, number_in(json_array_get(row, ROW_STALLS_USEC),
                                                           stall_counter(resource, kind)));
                        }
                }
        }
}

static void write_use(FILE *out, const json_t *rows, size_t place, const char *name, const char *help) {
        const json_t *row;
        size_t i;

        declare(out, name, help);
        json_array_foreach(rows, i, row) {
                if (strcmp(text_in_row(row, ROW_CGROUP), "/") == 0)
                        continue;
                begin_series(out, name, row);
                fputc('}', out);
                if (place == ROW_CPU_USEC)
                        put_seconds(out, number_in(row, place));
                else
                        fprintf(out, " %lld\n", number_in(row, place));
        }
}

/* Only of the workloads for which the figure is known. `derive` may be NULL. */
static void write_measured(FILE *out, const json_t *rows, size_t place, uint64_t (*derive)(uint64_t),
                           const char *name, const char *help) {
        const json_t *row;
        size_t i;

        declare(out, name, help);
        json_array_foreach(rows, i, row) {
                uint64_t bytes = number_in(row, place);

                if (bytes == 0)
                        continue;
                begin_series(out, name, row);
                fprintf(out, "} %" PRIu64 "\n", derive ? derive(bytes) : bytes);
        }
}

static void write_parts_played(FILE *out, const json_t *rows) {
        const json_t *row;
        size_t i;

        declare(out, "relief_watched", "A workload that a rule watches.");
        json_array_foreach(rows, i, row) {
                if (json_is_true(json_array_get(row, ROW_IS_WATCHED))) {
                        begin_series(out, "relief_watched", row);
                        fputs("} 1\n", out);
                }
        }
        declare(out, "relief_blamed", "The culprit of an open incident.");
        json_array_foreach(rows, i, row) {
                for (Resource cause = 0; cause < RESOURCE_COUNT; cause++) {
                        if (number_in(row, ROW_BLAMED_FOR) & BIT(cause)) {
                                begin_series(out, "relief_blamed", row);
                                fprintf(out, ",cause=\"%s\"} 1\n", resource_names[cause]);
                        }
                }
        }
}

static void write_decisions(FILE *out, json_t *snapshot) {
        static const struct {
                const char *key;
                const char *label; /* NULL: it is one number */
                const char *name;
                const char *help;
        } families[] = {
                { "incidents", "cause", "relief_incidents_total", "Incidents opened." },
                { "open_incidents", "cause", "relief_open_incidents", "Incidents that are open." },
                { "exhausted", "cause", "relief_exhausted_total", "Times that a rule could do no more." },
                { "holds", "action", "relief_holds", "Holds in force." },
                { "standing_claims", NULL, "relief_standing_claims",
                  "Claims of prevention that are in force." },
                { "given_back_bytes", NULL, "relief_host_given_back_bytes_total",
                  "Cold memory taken from all workloads, which they did not read back." },
                { "enforcing", NULL, "relief_enforcing", "Whether the mode is enforce." },
                { "paused", NULL, "relief_paused", "Whether an operator has paused reliefd." },
                { "limitations", "name", "relief_limitation",
                  "Something that reliefd cannot do on this host." },
                { "dropped_entries", NULL, "relief_dropped_journal_entries_total",
                  "Entries lost to a stalled journald." },
                { "omitted", NULL, "relief_omitted_workloads",
                  "Workloads that have no series, for there are too many." },
                { "headroom_bytes", NULL, "relief_headroom_bytes",
                  "Memory still available, swap considered." },
                { "ram_bytes", NULL, "relief_ram_bytes", "The host's memory." },
        };
        const char *action, *key;
        json_t *counts, *count;

        for (size_t i = 0; i < ELEMENTSOF(families); i++) {
                declare(out, families[i].name, families[i].help);
                if (!families[i].label)
                        fprintf(out, "%s %lld\n", families[i].name, integer_at(snapshot, families[i].key));
                json_object_foreach(json_object_get(snapshot, families[i].key), key, count)
                        fprintf(out, "%s{%s=\"%s\"} %lld\n", families[i].name, families[i].label, key,
                                json_integer_value(count));
        }
        declare(out, "relief_actions_total", "Steps, by their type and what came of them.");
        json_object_foreach(json_object_get(snapshot, "actions"), action, counts)
                json_object_foreach(counts, key, count)
                        fprintf(out, "relief_actions_total{action=\"%s\",result=\"%s\"} %lld\n", action, key,
                                json_integer_value(count));
}

static void write_reactions(FILE *out, const json_t *reactions) {
        const json_t *bucket;
        size_t i;

        fputs("# HELP relief_reaction_seconds From the wake-up to an incident's first action.\n"
              "# TYPE relief_reaction_seconds histogram\n",
              out);
        json_array_foreach(json_object_get(reactions, "buckets"), i, bucket)
                fprintf(out, "relief_reaction_seconds_bucket{le=\"%g\"} %lld\n",
                        real_at(bucket, "within_usec") / SEC(1), integer_at(bucket, "count"));
        fprintf(out,
                "relief_reaction_seconds_bucket{le=\"+Inf\"} %lld\nrelief_reaction_seconds_count %lld\nrelief_reaction_seconds_sum",
                integer_at(reactions, "count"), integer_at(reactions, "count"));
        put_seconds(out, integer_at(reactions, "sum_usec"));
}

void exposition_write(FILE *out, json_t *snapshot) {
        const json_t *rows = json_object_get(snapshot, "workloads");

        declare(out, "relief_up", "Whether reliefd answers the gateway.");
        fprintf(out, "relief_up %d\n", snapshot != NULL);
        if (!snapshot)
                return;
        declare(out, "relief_build_info", "The release of reliefd.");
        fprintf(out, "relief_build_info{version=\"%s\"} 1\n", string_at(snapshot, "release"));
        write_decisions(out, snapshot);
        write_reactions(out, json_object_get(snapshot, "reactions"));
        write_parts_played(out, rows);
        write_stalls(out, rows);
        write_use(out, rows, ROW_CPU_USEC, "relief_cpu_seconds_total", "CPU time that a workload has used.");
        write_use(out, rows, ROW_MEMORY_BYTES, "relief_memory_bytes",
                  "Memory that a workload holds, with its cache.");
        write_use(out, rows, ROW_DISK_BYTES, "relief_disk_bytes_total",
                  "Bytes that a workload has moved on its busiest disk.");
        write_measured(out, rows, ROW_WORKING_SET_BYTES, NULL, "relief_working_set_bytes",
                       "Memory that a workload was measured to need.");
        write_measured(out, rows, ROW_WORKING_SET_BYTES, suggested_low_bytes, "relief_suggested_low_bytes",
                       "The protection that fits its working set.");
        write_measured(out, rows, ROW_WORKING_SET_BYTES, suggested_high_bytes, "relief_suggested_high_bytes",
                       "The limit that fits its working set.");
        write_measured(out, rows, ROW_GIVEN_BACK_BYTES, NULL, "relief_given_back_bytes_total",
                       "Cold memory taken from a workload, which it did not read back.");
}
