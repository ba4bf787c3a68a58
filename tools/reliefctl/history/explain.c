/* SPDX-License-Identifier: MIT */
#include <string.h>

#include "sense/names.h"
#include "tools/reliefctl/history/history.h"

/* A record has the names of each set's chief member. The others' are asked of their runtime. */
static json_t *culprit_names_json(const IncidentLog *log, const char *path) {
        FOREACH_EVENT(dated, log)
                if (strcmp(dated->event.target, path) == 0)
                        return names_json(&dated->event.target_names);
        Names names = names_read_for_path(path);
        return names_json(&names);
}

/* Every member of every set that was blamed or acted on, in the order of their first mention. */
static json_t *culprits_json(const IncidentLog *log, json_t *names) {
        json_auto_t *seen = json_object();
        json_t *culprits = json_array();

        FOREACH_EVENT(dated, log) {
                unsigned n_members =
                        dated->event.type == EVENT_OPERATOR ? 0 : event_count_members(&dated->event);

                for (unsigned i = 0; i < n_members; i++) {
                        const char *path = event_target_at(&dated->event, i);

                        if (json_object_get(seen, path))
                                continue;
                        json_object_set_new_nocheck(seen, path, json_true());
                        json_array_append_new(culprits, json_name(path));
                        json_array_append_new(names, culprit_names_json(log, path));
                }
        }
        return culprits;
}

static void print_culprits(const json_t *culprits, const json_t *names) {
        const json_t *path;
        size_t i;

        if (json_array_size(culprits) < 2)
                return;
        print_heading(FORMAT("The %zu workloads that were blamed", json_array_size(culprits)));
        json_array_foreach(culprits, i, path)
                print_wrapped("  ", NAME_IN(json_array_get(names, i), json_string_value(path)));
}

static void print_explanation(const json_t *report) {
        const char *started = string_at(report, "started");
        const json_t *item;
        size_t i;

        printf("%sIncident %s%s, %.10s %.8s\n", style(STYLE_BOLD), string_at(report, "incident"),
               style(STYLE_PLAIN), started, started + strlen("2000-01-01T"));
        print_wrapped("", string_at(report, "message"));

        print_heading("What happened");
        timeline_print(json_object_get(report, "timeline"));
        if (!json_is_integer(json_object_get(report, "duration_usec")))
                print_wrapped(
                        "  ",
                        flag_at(report, "torn")
                                ? "The rest of the record is lost."
                                : "The record ends here: the incident is still open, or reliefd was killed.");
        print_culprits(json_object_get(report, "culprits"), json_object_get(report, "culprit_names"));
        chart_print(report);

        if (json_array_size(json_object_get(report, "advice")) > 0)
                print_heading("So that it does not recur");
        json_array_foreach(json_object_get(report, "advice"), i, item)
                advice_print("- ", item);
}

int command_explain(const Options *options) {
        _cleanup_(incident_log_deinit) IncidentLog log;

        history_load(options, &log);
        _cleanup_(config_release) Config *config = history_config(options);
        json_t *report = incident_log_summary(&log), *names = json_array();
        json_object_update_new(report, json_pack("{sb so so so so so}", "torn", log.is_damaged, "culprits",
                                                 culprits_json(&log, names), "culprit_names", names,
                                                 "timeline", timeline_build(&log), "chart", chart_build(&log),
                                                 "advice", advice_build(&log, config)));
        print_report(report, options->as_json, print_explanation);
        return EXIT_SUCCESS;
}
