/* SPDX-License-Identifier: MIT */

/* An incident step by step: the evidence in words, among the journal's own sentences. */

#include <string.h>

#include "common/protocol/sentence.h"
#include "tools/reliefctl/history/history.h"

#define TIME_COLUMNS 10

static json_t *add_entry(json_t *timeline, json_int_t offset_usec, const char *stage, const char *message) {
        json_t *entry =
                json_pack("{sI ss ss}", "offset_usec", offset_usec, "stage", stage, "message", message);

        json_array_append_new(timeline, entry);
        return entry;
}

static void add_trigger(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const Condition *when = &evidence->condition;
        const char *rule = ESCAPED(log->incident->rule);

        add_entry(timeline, 0, "trigger",
                  when->is_headroom ? FORMAT("Rule %s woke: under %s of memory was left.", rule,
                                             BYTES(amount_bytes(when->headroom, evidence->ram_bytes)))
                                    : FORMAT("Rule %s woke. It allows %s of waiting for %s in %s.", rule,
                                             DURATION(when->threshold_usec), resource_words[when->resource],
                                             DURATION(when->window_usec)));
}

static void add_confirmation(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const double *shares = evidence->pressure_shares;
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        text_add(
                &text,
                "By the kernel's counters, %s waited for memory %.0f%% of the time, for the disk %.0f%% and for the CPUs %.0f%%. ",
                WORKLOAD(log->incident->sufferer, &log->incident->sufferer_names),
                percent(shares[RESOURCE_MEMORY]), percent(shares[RESOURCE_IO]),
                percent(shares[RESOURCE_CPU]));
        if (!evidence->has_probes)
                text_add(&text, "The probes were not loaded.");
        else if (evidence->condition.resource == RESOURCE_CPU)
                text_add(&text, "The probes do not see waits for a CPU.");
        else
                text_add(
                        &text,
                        "On average the probes saw %.2f of its tasks stalled on memory and %.2f waiting for I/O.",
                        evidence->memstall_share, evidence->iowait_share);

        json_t *entry =
                add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "confirmation", buffer);
        json_object_set_new(entry, "pressure",
                            json_pack("{sf sf sf}", "memory", shares[RESOURCE_MEMORY], "io",
                                      shares[RESOURCE_IO], "cpu", shares[RESOURCE_CPU]));
        if (evidence->has_probes)
                json_object_set_new(entry, "probes",
                                    json_pack("{sf sf}", "memstall", evidence->memstall_share, "iowait",
                                              evidence->iowait_share));
}

static void add_diagnosis(json_t *timeline, const IncidentLog *log) {
        const Evidence *evidence = &log->evidence[0];
        const char *sufferer = WORKLOAD(log->incident->sufferer, &log->incident->sufferer_names);
        char buffer[SENTENCE_MAX];
        Text text = TEXT_IN(buffer);

        if (evidence->sufferer == SLOT_NONE) {
                text_add(&text, "The cause is memory: %s of %s could still be had.",
                         BYTES(evidence->headroom_bytes), BYTES(evidence->ram_bytes));
        } else if (log->incident->cause == RESOURCE_MEMORY) {
                text_add(&text, "The cause is memory: %s, and the kernel was taking pages back",
                         evidence->host_reclaims ? "RAM was full" : "a limit that it shares was reached");
                if (evidence->refault_bytes_per_sec >= KIB(1))
                        text_add(&text, ". %s had to read %s of its own again each second", sufferer,
                                 BYTES((uint64_t)evidence->refault_bytes_per_sec));
                text_add(&text, ".");
        } else if (log->incident->cause == RESOURCE_IO) {
                text_add(
                        &text,
                        "The cause is the disk: %u:%u was busy %.0f%% of the time, and %s got as little as %.0f%% of its operations or bytes.",
                        DEVICE_MAJOR(evidence->disk), DEVICE_MINOR(evidence->disk),
                        percent(evidence->disk_busy_share), sufferer, percent(evidence->own_disk_share));
        } else {
                text_add(&text,
                         "The cause is the CPUs: %s was ready to run, and no quota of its own held it back.",
                         sufferer);
        }
        json_object_set_new(
                add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "diagnosis", buffer),
                "cause", json_string(resource_names[log->incident->cause]));
}

static json_t *candidate_json(const Candidate *candidate, Resource cause) {
        json_t *object = json_pack("{so sb sf}", "cgroup", json_name(candidate->cgroup), "is_target",
                                   candidate->is_target, cause == RESOURCE_MEMORY ? "score" : "share",
                                   candidate->score);

        if (cause == RESOURCE_MEMORY)
                json_object_update_new(
                        object,
                        json_pack("{sI sI sI sI}", "own_bytes", (json_int_t)pinned_bytes(&candidate->memory),
                                  "cache_bytes", (json_int_t)candidate->memory.cache_bytes,
                                  "growth_bytes_per_sec", (json_int_t)candidate->growth_bytes_per_sec,
                                  "turnover_bytes_per_sec", (json_int_t)candidate->turnover_bytes_per_sec));
        return object;
}

static void add_blame(json_t *timeline, const IncidentLog *log, const Evidence *evidence) {
        Resource cause = log->incident->cause;
        json_t *candidates = json_array();
        const char *measure = cause == RESOURCE_IO
                                      ? "their share of its operations or bytes, whichever is more"
                              : cause == RESOURCE_CPU ? "their share of its CPUs"
                              : evidence->by_growth   ? "how fast they grew"
                                                      : "the memory that they held and took in";

        for (unsigned i = 0; i < CANDIDATES_MAX && evidence->candidates[i].cgroup[0]; i++)
                json_array_append_new(candidates, candidate_json(&evidence->candidates[i], cause));
        json_t *entry = add_entry(timeline, incident_log_offset_usec(log, evidence->at_usec), "blame",
                                  json_array_size(candidates) > 0 ? FORMAT("The candidates, by %s:", measure)
                                                                  : "No workload was using it.");
        json_object_set_new(entry, "candidates", candidates);
}

json_t *timeline_build(const IncidentLog *log) {
        json_t *timeline = json_array();
        size_t n_blames = 0;

        add_trigger(timeline, log);
        if (log->evidence[0].sufferer != SLOT_NONE)
                add_confirmation(timeline, log);
        add_diagnosis(timeline, log);
        FOREACH_EVENT(dated, log) {
                const Event *event = &dated->event;
                json_int_t offset_usec = incident_log_offset_usec(log, dated->at_usec);

                while (n_blames < log->n_evidence && log->evidence[n_blames].at_usec <= dated->at_usec)
                        add_blame(timeline, log, &log->evidence[n_blames++]);
                if (event->type != EVENT_INCIDENT)
                        json_object_update_new(add_entry(timeline, offset_usec, "event", ""),
                                               event_json(event));
                else if (event->reason != REASON_OK)
                        add_entry(timeline, offset_usec, "verdict",
                                  FORMAT("No action: %s.", reason_clauses[event->reason]));
        }
        return timeline;
}

static void print_candidates(const json_t *candidates) {
        bool is_memory = json_object_get(json_array_get(candidates, 0), "score");
        Table *table =
                table_new(is_memory ? CELLS(">OWN", ">CACHE", ">GROWTH/S", ">CHURN/S", "TARGET", "~CGROUP")
                                    : CELLS(">SHARE", "TARGET", "~CGROUP"));
        const json_t *item;
        size_t i;

        json_array_foreach(candidates, i, item) {
                const char *is_target = flag_at(item, "is_target") ? "yes" : "no",
                           *cgroup = string_at(item, "cgroup");
                json_int_t growth = integer_at(item, "growth_bytes_per_sec");

                if (is_memory)
                        table_add(table, CELLS(BYTES(integer_at(item, "own_bytes")),
                                               BYTES(integer_at(item, "cache_bytes")),
                                               BYTES(growth > 0 ? growth : 0),
                                               BYTES(integer_at(item, "turnover_bytes_per_sec")), is_target,
                                               short_name(cgroup)));
                else if (i == 0 || real_at(item, "share") >= 0.005)
                        table_add(table, CELLS(FORMAT("%.0f%%", percent(real_at(item, "share"))), is_target,
                                               cgroup));
        }
        table_print(table, TIME_COLUMNS + 2);
}

void timeline_print(const json_t *timeline) {
        const json_t *entry;
        size_t i;

        json_array_foreach(timeline, i, entry) {
                double seconds = real_at(entry, "offset_usec") / SEC(1);
                bool is_step = strcmp(string_at(entry, "event"), "action") == 0 &&
                               strcmp(string_at(entry, "result"), "ok") == 0;

                print_styled(is_step ? STYLE_WARNING : STYLE_PLAIN,
                             FORMAT("%*.*f s  ", TIME_COLUMNS - 4, seconds < 10 ? 2 : 0, seconds),
                             string_at(entry, "message"));
                if (json_array_size(json_object_get(entry, "candidates")) > 0)
                        print_candidates(json_object_get(entry, "candidates"));
        }
}
