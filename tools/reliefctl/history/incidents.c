/* SPDX-License-Identifier: MIT */
#include <err.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "tools/reliefctl/history/history.h"

#define SUMMARY_USEC MINUTES(7 * 24 * 60)

/* A stall that nobody need act on often follows a rescue. */
#define RESCUE_RECENT_USEC MINUTES(60)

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

static RecordName find_last(const Options *options, const RecordDirectory *directory) {
        uint64_t newest_usec = 0;

        for (size_t i = directory->n_records; i-- > 0;) {
                _cleanup_(incident_log_deinit) IncidentLog log;

                if (incident_log_load(
                            &log,
                            record_path(options->records_folder, directory->records[i], LOG_SUFFIX).text) < 0)
                        continue;
                newest_usec = newest_usec ?: log.opening.realtime_usec;
                if (log.opening.realtime_usec +
                            incident_log_offset_usec(&log, log.events[log.n_events - 1].at_usec) +
                            RESCUE_RECENT_USEC <
                    newest_usec)
                        break;
                if (incident_log_last_step(&log))
                        return directory->records[i];
        }
        return directory->records[directory->n_records - 1];
}

static RecordName find(const Options *options, const RecordDirectory *directory) {
        const char *id = options->argument;
        const RecordName *found = NULL;

        if (directory->n_records == 0)
                errx(EXIT_FAILURE,
                     "No incident has been recorded. \"reliefctl diagnose\" looks at the present.");
        if (strcasecmp(id, "last") == 0)
                return find_last(options, directory);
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
        RecordName name = find(options, &directory);
        if (!load(options, name, ret))
                exit(EXIT_FAILURE);
        return name;
}

Config *history_config(const Options *options) {
        return strcmp(options->records_folder, RECORDS_DIR) == 0 ? config_in_force() : NULL;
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
                       ?: short_name(path);
}

/* Names can be long, so they have a line of their own. */
static void print_incident(const json_t *incident) {
        const char *started = string_at(incident, "started"),
                   *culprit = brief_name(incident, string_at(incident, "target"));
        const char *sufferer =
                brief_name(json_object_get(incident, "sufferer_names"), string_at(incident, "sufferer"));
        json_int_t duration_usec = integer_at(incident, "duration_usec");
        size_t n_more = less_by(json_array_size(json_object_get(incident, "targets")),
                                json_object_get(incident, "budget_parent") ? 2 : 1);

        print_wrapped(FORMAT("%.6s  %.5s %.5s  %8s  %-6s  ", string_at(incident, "incident"),
                             started + strlen("2000-"), started + strlen("2000-01-01T"),
                             duration_usec ? DURATION(duration_usec) : "-", string_at(incident, "cause")),
                      string_at(incident, "outcome"));
        print_wrapped("        ", FORMAT("%s%s%s%s", sufferer[0] ? sufferer : "The host",
                                         culprit[0] ? " suffered because of " : " suffered", culprit,
                                         n_more > 0 ? FORMAT(" +%zu", n_more) : ""));
}

static void print_incidents(const json_t *report) {
        const json_t *incidents = json_object_get(report, "incidents"), *incident;
        size_t i;

        puts(json_array_size(incidents) == 0 ? "No incident has been recorded."
                                             : "ID      STARTED        LASTED  CAUSE   OUTCOME");
        json_array_foreach(incidents, i, incident)
                print_incident(incident);
}

int command_incidents(const Options *options) {
        _cleanup_(record_directory_deinit) RecordDirectory directory;
        uint64_t span_usec = options->for_usec ?: options->is_summary ? SUMMARY_USEC : USEC_NEVER;
        json_auto_t *incidents = json_array(), *troubles = json_object();

        open_directory(options, &directory);
        _cleanup_(config_release) Config *config = options->is_summary ? history_config(options) : NULL;
        for (size_t i = 0; i < directory.n_records; i++) {
                _cleanup_(incident_log_deinit) IncidentLog log;

                if (!load(options, directory.records[i], &log) ||
                    log.opening.realtime_usec < less_by(SEC(time(NULL)), span_usec))
                        continue;
                if (options->is_summary)
                        summary_add(troubles, config, &log);
                else
                        json_array_append_new(incidents, incident_log_summary(&log));
        }
        if (options->is_summary)
                print_report(summary_build(troubles, config, span_usec), options->as_json, summary_print);
        else
                print_report(json_pack("{sO}", "incidents", incidents), options->as_json, print_incidents);
        return EXIT_SUCCESS;
}
