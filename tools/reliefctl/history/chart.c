/* SPDX-License-Identifier: MIT */

/* The sufferer's stall through an incident; or the host's headroom, where that was what ran short. */

#include <string.h>

#include "common/protocol/sentence.h"
#include "tools/reliefctl/history/history.h"

#define ROWS 4
#define BEFORE_COLUMNS 6
#define AFTER_COLUMNS 60

/* A step is given this long before its effect is judged. */
#define SETTLE_USEC SEC(1)

static double share_between(const IncidentLog *log, const StallSample *from, const StallSample *to) {
        const Evidence *evidence = &log->evidence[0];
        Resource resource = log->incident->stalled_on;

        if (evidence->sufferer == SLOT_NONE)
                return (double)to->headroom_bytes / (double)max_u64(evidence->ram_bytes, 1);
        return percent((double)less_by(to->stall_usec[resource], from->stall_usec[resource]) /
                       (double)max_u64(less_by(to->at_usec, from->at_usec), 1)) /
               100;
}

/* From when the first step had settled, to the end. */
static json_t *share_after(const IncidentLog *log) {
        FOREACH_EVENT(dated, log)
                for (size_t i = 0; event_is_step(&dated->event) && i + 1 < log->n_samples; i++)
                        if (log->samples[i].at_usec >= dated->at_usec + SETTLE_USEC)
                                return json_real(share_between(log, &log->samples[i],
                                                               &log->samples[log->n_samples - 1]));
        return NULL;
}

json_t *chart_build(const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        bool is_headroom = evidence->sufferer == SLOT_NONE;
        json_t *points = json_array();

        for (size_t i = 1; i < log->n_samples; i++)
                json_array_append_new(
                        points, json_pack("{sI sf}", "offset_usec",
                                          incident_log_offset_usec(log, log->samples[i].at_usec), "share",
                                          share_between(log, &log->samples[i - 1], &log->samples[i])));
        return json_pack("{ss sf so? so}", "measure",
                         is_headroom ? "headroom" : resource_names[log->incident->stalled_on], "share_before",
                         is_headroom
                                 ? (double)evidence->headroom_bytes / (double)max_u64(evidence->ram_bytes, 1)
                                 : log->incident->stall_share,
                         "share_after", share_after(log), "points", points);
}

/* Each point stands for the time since the one before. */
static void fill_columns(const json_t *points, double span_usec, double columns[AFTER_COLUMNS]) {
        double width_usec = span_usec / AFTER_COLUMNS, from_usec = 0;
        const json_t *point;
        size_t i;

        json_array_foreach(points, i, point) {
                double to_usec = real_at(point, "offset_usec");

                for (unsigned column = 0; column < AFTER_COLUMNS; column++) {
                        double start_usec = from_usec > column * width_usec ? from_usec : column * width_usec;
                        double end_usec =
                                to_usec < (column + 1) * width_usec ? to_usec : (column + 1) * width_usec;

                        if (end_usec > start_usec)
                                columns[column] +=
                                        real_at(point, "share") * (end_usec - start_usec) / width_usec;
                }
                from_usec = to_usec;
        }
}

static char cell(double share, double top, unsigned row) {
        double fill = share / top * ROWS - row;

        return fill >= 0.5 ? '#' : fill >= 0.15 ? '.' : ' ';
}

static void print_rows(double before, const double columns[AFTER_COLUMNS]) {
        double top = before;

        for (unsigned column = 0; column < AFTER_COLUMNS; column++)
                top = columns[column] > top ? columns[column] : top;
        top = top > 0.5 ? 1 : top > 0.2 ? 0.5 : 0.2;
        for (unsigned row = ROWS; row-- > 0;) {
                char line[BEFORE_COLUMNS + 1 + AFTER_COLUMNS];
                int length = BEFORE_COLUMNS + 1;

                memset(line, cell(before, top, row), BEFORE_COLUMNS);
                line[BEFORE_COLUMNS] = '|';
                for (int column = 0; column < AFTER_COLUMNS; column++)
                        if ((line[BEFORE_COLUMNS + 1 + column] = cell(columns[column], top, row)) != ' ')
                                length = BEFORE_COLUMNS + 2 + column;
                printf("%6s %.*s\n", row % 2 ? FORMAT("%.0f%%", 100 * top * (row + 1) / ROWS) : "", length,
                       line);
        }
}

static void print_axis(const json_t *timeline, double span_usec) {
        char axis[AFTER_COLUMNS + 1] = "";
        const json_t *entry;
        size_t i;

        memset(axis, '-', AFTER_COLUMNS);
        json_array_foreach(timeline, i, entry) {
                char *mark =
                        &axis[min_u64((uint64_t)(real_at(entry, "offset_usec") / span_usec * AFTER_COLUMNS),
                                      AFTER_COLUMNS - 1)];

                if (timeline_entry_is_step(entry))
                        *mark = 'S';
                else if (strcmp(string_at(entry, "event"), "released") == 0 && *mark == '-')
                        *mark = 'R';
        }
        printf("%6s ------+%s\n", "", axis);
        printf("%6s before 0 s%*s\n", "", AFTER_COLUMNS - 3, DURATION((uint64_t)span_usec));
}

void chart_print(const json_t *report) {
        const json_t *chart = json_object_get(report, "chart"), *points = json_object_get(chart, "points");
        double span_usec = real_at(json_array_get(points, json_array_size(points) - 1), "offset_usec");
        double before = real_at(chart, "share_before"), columns[AFTER_COLUMNS] = { 0 };
        const char *title = "Memory left, as a share of RAM";
        char buffer[1024];

        if (span_usec <= 0)
                return;
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
                if (strcmp(string_at(chart, "measure"), resource_names[resource]) == 0)
                        title = formatted(buffer, sizeof(buffer), "How much of the time %s waited for %s",
                                          NAME_IN(json_object_get(report, "sufferer_names"),
                                                  short_name(string_at(report, "sufferer"))),
                                          resource_words[resource]);
        print_heading(title);
        fill_columns(points, span_usec, columns);
        print_rows(before, columns);
        print_axis(json_object_get(report, "timeline"), span_usec);
        if (json_is_real(json_object_get(chart, "share_after")))
                printf("  %.0f%% before the first step (S), and %.0f%% after it. R is a release.\n",
                       percent(before), percent(real_at(chart, "share_after")));
}
