/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "tools/reliefctl/history/history.h"

static void open_directory(const Options *options, RecordDirectory *ret) {
        int r = record_directory_init(ret, options->records_folder);

        if (r == -EACCES)
                errx(EXIT_FAILURE, "Only root may read the incident records. Try it with sudo.");
        if (r < 0 && !(r == -ENOENT && strcmp(options->records_folder, RECORDS_DIR) == 0))
                errx(EXIT_FAILURE, "Cannot read %s: %s", ESCAPED(options->records_folder), strerror(-r));
}

/* Says why if it cannot. */
static bool load(const Options *options, RecordName name, IncidentLog *ret) {
        RecordPath path = record_path(options->records_folder, name, LOG_SUFFIX);
        int r = incident_log_load(ret, path.text);

        if (r < 0)
                warnx("Cannot read the record of %016" PRIx64 ": %s", name.incident,
                      r == -EBADMSG  ? "it is torn. The journal may still have its entries."
                      : r == -EPROTO ? "a later release wrote it. Use that release's reliefctl."
                                     : strerror(-r));
        return r >= 0;
}

static RecordName find(const RecordDirectory *directory, const char *id) {
        const RecordName *found = NULL;

        if (directory->n_records == 0)
                errx(EXIT_FAILURE,
                     "No incident has been recorded. \"reliefctl diagnose\" looks at the present.");
        if (strcasecmp(id, "last") == 0)
                return directory->records[directory->n_records - 1];
        for (const RecordName *name = directory->records; name < directory->records + directory->n_records;
             name++) {
                if (!id[0] || strncasecmp(FORMAT("%016" PRIx64, name->incident), id, strlen(id)) != 0)
                        continue;
                if (found)
                        errx(EXIT_FAILURE,
                             "Both %016" PRIx64 " and %016" PRIx64 " start with %s. Give more of the ID.",
                             found->incident, name->incident, id);
                found = name;
        }
        if (!found)
                errx(EXIT_FAILURE, "There is no incident \"%s\". \"reliefctl incidents\" lists them.",
                     ESCAPED(id));
        return *found;
}

RecordName history_load(const Options *options, IncidentLog *ret) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;

        open_directory(options, &directory);
        RecordName name = find(&directory, options->argument);
        if (!load(options, name, ret))
                exit(EXIT_FAILURE);
        return name;
}

/* The last step taken, or else why there was none. */
static const char *outcome_of(const IncidentLog *log) {
        const char *outcome =
                log->incident->reason == REASON_OK ? "none" : reason_words[log->incident->reason];
        bool has_acted = false;

        FOREACH_EVENT(dated, log) {
                const Event *event = &dated->event;

                if (event->is_minor)
                        continue;
                if (event_is_step(event))
                        outcome = event->action_name;
                else if (!has_acted && (event->type == EVENT_ACTION || event->type == EVENT_EXHAUSTED))
                        outcome = reason_words[event->reason];
                has_acted |= event_is_step(event);
        }
        return outcome;
}

json_t *incident_log_summary(const IncidentLog *log) {
        json_t *summary = event_json(log->incident);
        const DatedEvent *end = incident_log_end(log);
        uint64_t realtime_usec =
                log->opening.realtime_usec - incident_log_offset_usec(log, log->opening.at_usec);
        time_t seconds = (time_t)(realtime_usec / SEC(1));
        char started[40];

        strftime(started, sizeof(started), "%FT%T%z",
                 localtime_r(&seconds, &(struct tm){ 0 }) ?: &(struct tm){ 0 });
        json_object_del(summary, "event");
        json_object_set_new(summary, "sufferer_names", names_json(&log->incident->sufferer_names));
        json_object_update_new(
                summary,
                json_pack("{ss sI so? so so}", "started", started, "realtime_usec", (json_int_t)realtime_usec,
                          "duration_usec",
                          end ? json_integer(incident_log_offset_usec(log, end->at_usec)) : NULL, "outcome",
                          json_name(outcome_of(log)), "role", json_name(log->opening.role)));
        return summary;
}

static const char *brief_name(const json_t *names, const char *path) {
        return json_string_value(json_object_get(names, "pod") ?: json_object_get(names, "container"))
                       ?: path[0] ? short_name(path)
                                  : "-";
}

static void print_incidents(const json_t *report) {
        const json_t *incidents = json_object_get(report, "incidents"), *incident;
        size_t i;

        if (json_array_size(incidents) == 0) {
                puts("No incident has been recorded.");
                return;
        }
        Table *table =
                table_new(CELLS("ID", "STARTED", ">LASTED", "CAUSE", "~SUFFERER", "~CULPRIT", "~OUTCOME"));
        json_array_foreach(incidents, i, incident) {
                const char *started = string_at(incident, "started"),
                           *culprit = brief_name(incident, string_at(incident, "target"));
                json_int_t duration_usec = integer_at(incident, "duration_usec");
                size_t n_more = less_by(json_array_size(json_object_get(incident, "targets")),
                                        json_object_get(incident, "budget_parent") ? 2 : 1);

                table_add(
                        table,
                        CELLS(FORMAT("%.6s", string_at(incident, "incident")),
                              FORMAT("%.5s %.5s", started + strlen("2000-"), started + strlen("2000-01-01T")),
                              duration_usec ? DURATION(duration_usec) : "-", string_at(incident, "cause"),
                              brief_name(json_object_get(incident, "sufferer_names"),
                                         string_at(incident, "sufferer")),
                              n_more > 0 ? FORMAT("%s +%zu", culprit, n_more) : culprit,
                              string_at(incident, "outcome")));
        }
        table_print(table, 0);
}

int command_incidents(const Options *options) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;
        json_t *incidents = json_array();

        open_directory(options, &directory);
        for (size_t i = 0; i < directory.n_records; i++) {
                _cleanup_(incident_log_deinit) IncidentLog log;

                if (load(options, directory.records[i], &log))
                        json_array_append_new(incidents, incident_log_summary(&log));
        }
        print_report(json_pack("{so}", "incidents", incidents), options->as_json, print_incidents);
        return EXIT_SUCCESS;
}
