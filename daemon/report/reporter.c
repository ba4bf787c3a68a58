/* SPDX-License-Identifier: MIT */
#include "daemon/report/reporter.h"

#include <stdio.h>

#include "common/protocol/sentence.h"
#include "systemd/journal.h"

#define STOP_TIMEOUT_USEC SEC(2)

static void send_report(Job *job) {
        const Report *report = container_of(job, Report, job);
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        if (report->n_dropped_before > 0) {
                text_add(&text, "Dropped %u entries that the journal was too slow to take.",
                         report->n_dropped_before);
                journal_send_line(LOG_WARNING, buffer);
                text = TEXT_IN(buffer);
        }
        if (report->priority >= 0) {
                journal_send_line(report->priority, report->line);
        } else {
                sentence_tell(&text, &report->event);
                journal_send_event(&report->event, buffer);
        }
}

static void finish_report(Job *job) {
        Reporter *reporter = container_of(job, Report, job)->owner;

        if (--reporter->n_waiting == 0)
                reporter->targets.length = 0;
}

static Report *take_report(Reporter *reporter, int priority) {
        for (Report *report = reporter->reports; report < reporter->reports + REPORTS_MAX; report++) {
                if (report->job.busy)
                        continue;
                report->job.run = send_report;
                report->job.done = finish_report;
                report->owner = reporter;
                reporter->n_waiting++;
                report->priority = priority;
                report->n_dropped_before = reporter->n_dropped_lately;
                reporter->n_dropped_lately = 0;
                return report;
        }
        reporter->n_dropped_lately++;
        reporter->n_dropped++;
        return NULL;
}

void reporter_tell(Reporter *reporter, const Event *event) {
        Report *report = event->is_minor ? NULL : take_report(reporter, -1);

        if (report) {
                report->event = target_store_copy_event(&reporter->targets, event);
                worker_submit(&reporter->worker, &report->job);
        }
}

static void tell_line(int priority, const char *line, void *userdata) {
        Reporter *reporter = userdata;
        Report *report = take_report(reporter, priority);

        if (report) {
                snprintf(report->line, sizeof(report->line), "%s", line);
                worker_submit(&reporter->worker, &report->job);
        }
}

int reporter_start(Reporter *reporter) {
        int r = worker_start(&reporter->worker, "reporter");

        if (r == 0)
                log_set_sink(tell_line, reporter);
        return r;
}

void reporter_stop(Reporter *reporter) {
        log_defer();
        worker_stop(&reporter->worker, STOP_TIMEOUT_USEC);
}
