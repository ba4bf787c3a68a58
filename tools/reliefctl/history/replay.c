/* SPDX-License-Identifier: MIT */
#include "record/replay.h"

#include <err.h>
#include <string.h>

#include "config/load.h"
#include "tools/reliefctl/history/history.h"

static json_t *differences_json(const Differences *differences) {
        json_t *events = json_array();

        for (unsigned i = 0; i < differences->count; i++)
                json_array_append_new(events, event_json(&differences->events[i]));
        return events;
}

static void print_side(const char *title, const json_t *events, bool is_exact) {
        const json_t *event;
        size_t i;

        print_heading(title);
        json_array_foreach(events, i, event)
                print_wrapped("  ",
                              FORMAT("%s (rule %s)", string_at(event, "message"), string_at(event, "rule")));
        if (i == 0)
                puts(is_exact ? "  Nothing of the kind at that moment."
                              : "  Nothing more, as far as the frames go.");
}

static void print_comparison(const json_t *report) {
        const json_t *difference = json_object_get(report, "difference");
        const char *config =
                json_string_value(json_object_get(report, "config")) ?: "the recorded configuration";
        const char *when = DURATION(integer_at(report, "replayed_usec"));

        if (!flag_at(report, "conclusive")) {
                print_wrapped(
                        "",
                        FORMAT("With %s, the replay finds no such shortage in the frames of incident %s. That need not be the configuration's doing.",
                               config, string_at(report, "incident")));
                return;
        }
        if (!json_is_object(difference)) {
                print_wrapped(
                        "",
                        FORMAT("With %s, reliefd makes the same %lld decisions in the %s of incident %s%s.",
                               config, integer_at(report, "same_decisions"), when,
                               string_at(report, "incident"),
                               flag_at(report, "complete") ? ""
                               : flag_at(report, "torn")   ? " before its frames are torn"
                                                           : " that its frames cover"));
                return;
        }
        print_wrapped(
                "",
                FORMAT("With %s, reliefd first decides otherwise %s into incident %s. What would have followed cannot be known.",
                       config, when, string_at(report, "incident")));
        print_side("Recorded", json_object_get(difference, "recorded"), flag_at(report, "checkpoint"));
        print_side("Replayed", json_object_get(difference, "replayed"), flag_at(report, "checkpoint"));
}

static void print_replay(const json_t *report) {
        const char *release = string_at(report, "recorded_release");

        print_comparison(report);
        if (flag_at(report, "checkpoint"))
                return;
        putchar('\n');
        if (strcmp(release, RELIEFD_VERSION) != 0)
                print_wrapped("",
                              FORMAT("Release %s made the record, and may reason otherwise than this one.",
                                     release));
        print_wrapped(
                "",
                "The record has no checkpoint that this build can use. So the replay knew nothing of the time before the incident, and only the diagnosis and the order of the steps were compared. It can miss a stall that the recorded steps ended at once.");
}

int command_replay(const Options *options) {
        _cleanup_(incident_log_deinit) IncidentLog log;
        RecordPath path = record_path(options->records_folder, history_load(options, &log), FRAMES_SUFFIX);
        Config *config = NULL;
        _cleanup_(replay_deinit) Replay replay = { 0 };

        if (options->config_path &&
            !(config = config_load(&(ConfigSource){ .path = options->config_path }, stderr)))
                return EXIT_FAILURE;
        int r = replay_run(path.text, config, &replay);
        config_free(config);
        if (r < 0) {
                warnx("Cannot replay it: %s. \"reliefctl explain\" still tells its story.",
                      replay.is_damaged ? "its frames are torn"
                      : r == -ENOENT    ? "its frames have made way for those of later incidents"
                      : r == -ENODATA   ? "no frame was kept, for want of room"
                                        : strerror(-r));
                return EXIT_FAILURE;
        }

        json_auto_t *summary = incident_log_summary(&log);
        json_t *difference = replay_differs(&replay)
                                     ? json_pack("{so so}", "recorded", differences_json(&replay.recorded),
                                                 "replayed", differences_json(&replay.replayed))
                                     : NULL;
        print_report(json_pack("{ss so? so si si sI sb sb sb sb so?}", "incident",
                               string_at(summary, "incident"), "config",
                               options->config_path ? json_name(options->config_path) : NULL,
                               "recorded_release", json_name(log.opening.release), "frames", replay.n_frames,
                               "same_decisions", replay.n_same_decisions, "replayed_usec",
                               incident_log_offset_usec(&log, replay.last_usec), "complete",
                               incident_log_end(&log) && replay.last_usec >= incident_log_end(&log)->at_usec,
                               "torn", replay.is_damaged, "checkpoint", replay.has_checkpoint, "conclusive",
                               replay.has_checkpoint || replay.n_same_decisions + replay.replayed.count > 0,
                               "difference", difference),
                     options->as_json, print_replay);
        return EXIT_SUCCESS;
}
