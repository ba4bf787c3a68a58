/* SPDX-License-Identifier: MIT */
#include <err.h>

#include "tools/reliefctl/client.h"
#include "tools/reliefctl/commands.h"
#include "tools/reliefctl/runtime_terms.h"

static const struct {
        const char *workload;
        const char *low;
        const char *high;
        const char *mib;
} titles[TERMS_COUNT] = {
        [TERMS_SYSTEMD] = { "~UNIT", ">MemoryLow=", ">MemoryHigh=", "M" },
        [TERMS_FLAGS] = { "~CONTAINER", ">--memory-reservation", ">--memory", "m" },
        [TERMS_POD] = { "~POD", ">requests.memory", ">limits.memory", "Mi" },
};

#define SETTING(workload, key, terms) FORMAT("%lld%s", integer_at(workload, key) >> 20, titles[terms].mib)

static void print_table(const json_t *workloads, Terms terms) {
        Table *table = NULL;
        const json_t *workload;
        size_t i;

        json_array_foreach(workloads, i, workload) {
                const char *path = string_at(workload, "cgroup");

                if (terms_of(path) != terms)
                        continue;
                table = table
                                ?: table_new(CELLS(titles[terms].workload, ">USE", ">WORKING SET",
                                                   titles[terms].low, titles[terms].high));
                table_add(
                        table,
                        CELLS(NAME_IN(workload, short_name(path)), BYTES(integer_at(workload, "use_bytes")),
                              flag_at(workload, "measured") ? BYTES(integer_at(workload, "working_set_bytes"))
                                                            : "not measured",
                              SETTING(workload, "low_bytes", terms), SETTING(workload, "high_bytes", terms)));
        }
        if (table) {
                table_print(table, 0);
                putchar('\n');
        }
}

static void print_sizes(const json_t *report) {
        const json_t *workloads = json_object_get(report, "workloads"), *workload;
        bool has_unmeasured = false;
        size_t i;

        for (Terms terms = 0; terms < TERMS_COUNT; terms++)
                print_table(workloads, terms);
        json_array_foreach(workloads, i, workload) {
                const char *path = string_at(workload, "cgroup");

                has_unmeasured |= !flag_at(workload, "measured");
                if (integer_at(workload, "given_back_bytes") > 0)
                        print_wrapped("", FORMAT("%s has given back %s.", NAME_IN(workload, short_name(path)),
                                                 BYTES(integer_at(workload, "given_back_bytes"))));
                if (flag_at(workload, "reclaim_fails"))
                        print_wrapped(
                                "",
                                FORMAT("%s cannot be measured or trimmed: that needs memory.reclaim, from Linux 5.19.",
                                       NAME_IN(workload, short_name(path))));
        }
        if (has_unmeasured)
                print_wrapped(
                        "",
                        "Where the working set is not measured, the settings follow the present use, which includes cold cache. To measure a workload, put it in a group with \"trim = yes\", in mode enforce.");
}

int command_sizes(const Options *options) {
        json_t *report = client_ask("sizes", NULL);

        if (!report)
                errx(EXIT_FAILURE, "%s", client_error());
        sort_by_number(json_object_get(report, "workloads"), "use_bytes");
        print_report(report, options->as_json, print_sizes);
        return EXIT_SUCCESS;
}
